"""Make Loop: the best cycle of a clip, closed in pose and velocity, with its feet locked across the seam."""

from dataclasses import dataclass

import numpy as np

from .. import seams, signals
from ..contacts import Contacts
from ..errors import ClipError
from ..feet import Settings
from ..feet.slide import Plant
from ..feet.soles import HUMAN_LEG
from ..kinematics import forward_kinematics
from ..motion import Motion
from ..progress import finish
from ..vectors import LEVEL, Floats, Indices, from_plane, length, to_plane
from .cloud import Cloud, choose_cloud
from .distances import Distances, best_alignment
from .footage import as_contacts
from .library import Library, Recording, prepare, strip_motion
from .performance import lock_feet
from .rig import Rig
from .settings import SAMPLE_RATE, Looping, Metric
from .transitions import Phases, local_minima

WIDEST_GAP = 0.15  # Leg lengths, RMS, between the ends of a cycle.
# The gaps that are as bad as a radian of net turn, and as a cycle e times as lively as the clip.
TURNING, UNTYPICAL = 0.05, 0.15
ALREADY_CLOSED = 0.01
SETTLING_SECONDS = 1.5  # Of repeats on each side of the one that is kept.


@dataclass(frozen=True, eq=False)
class Loop:
    """One cycle, whose last pose is its first, moved on. It was cut from the clip's `frames`.

    `gap` is the RMS distance that had to be closed, in metres at human size.
    """

    motion: Motion
    contacts: Contacts
    plants: list[Plant]
    frames: range
    gap: float
    travels: bool


def make_loop(rig: Rig, recording: Recording, settings: Looping, metric: Metric) -> Loop:
    cloud = choose_cloud(rig, metric)
    library = finish(prepare(cloud, [recording], radius=1))
    if library.problems[0]:
        raise ClipError(f"The clip cannot be looped, because {library.problems[0]}")
    index = library.footage.longest_strip(0)
    strip = library.footage.strips[index]
    recorded = strip_motion(rig, recording.motion, strip)
    shifts = signals.resample(strip.shifts, np.arange(len(recorded)) / strip.frame_at(1))
    level = strip.shifts[:, 2].mean()
    motion = rig.shifted(recorded, shifts - (0, 0, level), 0)

    points = forward_kinematics(motion).heads[:, [motion.skeleton.index(bone) for bone in cloud.bones]]
    start, stop, gap = _best_cycle(library, index, cloud, points, settings, metric)
    turn = best_alignment(to_plane(points), cloud.weights, np.array([start]), np.array([stop]), radius=0)[0][
        0
    ]
    cycle, travel = _straightened(rig, motion[start : stop + 1], turn)
    repeats = int(np.ceil(SETTLING_SECONDS * motion.rate / (stop - start)))
    middle = slice(repeats * (stop - start), (repeats + 1) * (stop - start) + 1)
    repeated = rig.attached(
        _repeated(rig, cycle, travel, range(-repeats, repeats + 2)), rig.still_in(recorded)
    )
    contacts = as_contacts(np.tile(strip.planted[start:stop], (2 * repeats + 2, 1, 1)), rig.legs)
    cleanup = lock_feet(rig, repeated, contacts, Settings())

    was_in_place = bool(np.ptp(strip.shifts * LEVEL, axis=0).any())
    travels = not (settings.in_place or was_in_place) and abs(travel) > ALREADY_CLOSED
    loop = _closed_again(rig, cleanup.motion[middle], rig.still_in(recorded), travels)
    plants = [
        plant.later(-middle.start)
        for plant in cleanup.plants
        if middle.start <= plant.frames.start < middle.stop - 1
    ]
    frames = range(strip.start + start, strip.start + stop + 1)
    return Loop(loop, contacts[middle], plants, frames, gap * HUMAN_LEG, travels)


def _best_cycle(
    library: Library, index: int, cloud: Cloud, points: Floats, settings: Looping, metric: Metric
) -> tuple[int, int, float]:
    """The first and last frame within the strip, and the distance between them."""
    footage, strip = library.footage, library.footage.strips[index]
    whole = _gaps(points, cloud, np.array([0]), np.array([len(points) - 1]))[0]
    is_long_enough = len(points) - 1 >= settings.shortest * strip.rate
    if whole < ALREADY_CLOSED and is_long_enough:
        return 0, len(points) - 1, whole

    # A short clip has no room for the whole window beside its cycle.
    for radius in range(metric.radius(strip.stride), 0, -1):
        firsts, lasts, costs = _candidates(library, index, cloud, radius, settings.shortest)
        if len(costs):
            first, last = (
                round(strip.frame_at(it[costs.argmin()] - footage.starts[index])) for it in (firsts, lasts)
            )
            near = np.arange(-round(strip.frame_at(1)), round(strip.frame_at(1)) + 1)
            ends = np.minimum(last + near, len(points) - 1)
            gaps = _gaps(points, cloud, np.full(len(ends), first), ends)
            return first, int(ends[gaps.argmin()]), gaps.min()
    if whole < WIDEST_GAP and is_long_enough:
        return 0, len(points) - 1, whole
    raise ClipError(
        f"The clip never comes back to a pose after {settings.shortest:g} s or more: "
        "use one with a whole cycle, or allow a shorter loop"
    )


def _candidates(
    library: Library, index: int, cloud: Cloud, radius: int, shortest: float
) -> tuple[Floats, Floats, Floats]:
    """Samples that are alike and in step. The best are close, go straight, and are typical of the clip."""
    footage = library.footage
    inside = footage.whole_windows(radius) & (footage.strip_of == index)
    distances, phases = Distances(library.points, cloud.weights, inside, radius), Phases(footage, radius)
    # Else the best loop of a walk would be the moment of standing before it.
    liveliness = np.cumsum(np.append(0, length(np.diff(library.points, axis=0)) @ cloud.weights + 1e-4))
    usual = np.quantile(np.diff(liveliness)[inside[1:]], 0.6) if inside[1:].any() else 1
    best = []
    for tile in distances.tiles():
        first, last, squared = local_minima(tile, WIDEST_GAP**2)
        fit = (last - first >= max(shortest * SAMPLE_RATE, 3)) & phases.agree(first, last)
        first, last, squared = first[fit], last[fit], np.maximum(squared[fit], 0)
        turn = np.abs(np.angle(footage.facing[last] / footage.facing[first]))
        untypical = np.abs(np.log((liveliness[last] - liveliness[first]) / (last - first) / usual))
        costs = np.sqrt(squared) + TURNING * turn + UNTYPICAL * untypical
        best += [(first[it], last[it], costs[it]) for it in np.argsort(costs)[:1]]
    firsts, lasts, costs = np.reshape(best, (-1, 3)).T
    return firsts, lasts, costs


def _gaps(points: Floats, cloud: Cloud, firsts: Indices, lasts: Indices) -> Floats:
    """The RMS distances between single frames."""
    turns, shifts = best_alignment(to_plane(points), cloud.weights, firsts, lasts, radius=0)
    level = to_plane(points[lasts]) * np.exp(1j * turns)[:, None] + shifts[:, None] - to_plane(points[firsts])
    return np.asarray(
        np.sqrt((np.abs(level) ** 2 + (points[lasts, :, 2] - points[firsts, :, 2]) ** 2) @ cloud.weights)
    )


def _straightened(rig: Rig, cycle: Motion, turn: float) -> tuple[Motion, complex]:
    """Without its net turn, and closed. Also returns how far it travels."""
    turns, centre = turn * np.linspace(-0.5, 0.5, len(cycle)), rig.centre(cycle)
    path = centre[0] + np.append(0, np.cumsum(np.diff(centre) * np.exp(1j * (turns[1:] + turns[:-1]) / 2)))
    cycle, travel = rig.moved(cycle, turns, path - np.exp(1j * turns) * centre), complex(path[-1] - path[0])
    return seams.closed(cycle, _travel(rig, travel)), travel


def _travel(rig: Rig, travel: complex) -> Floats:
    return np.outer(np.isin(range(len(rig.skeleton)), rig.anchors), from_plane(np.array(travel)))


def _repeated(rig: Rig, cycle: Motion, travel: complex, repeats: range) -> Motion:
    count = len(cycle) - 1
    shifts = np.repeat(travel * np.array(repeats), count)
    return rig.moved(cycle[np.tile(np.arange(count), len(repeats))], np.zeros(len(shifts)), shifts)


def _closed_again(rig: Rig, locked: Motion, still: set[int], travels: bool) -> Motion:
    """The lock leaves the ends a fraction of a millimetre apart."""
    loose = rig.loosened(locked)
    travel = complex(np.diff(rig.centre(loose)[[0, -1]])[0])
    loose = seams.closed(loose, _travel(rig, travel))
    if not travels:
        loose = rig.moved(loose, np.zeros(len(loose)), np.linspace(0, -travel, len(loose), dtype=complex))
    return rig.attached(loose, still)
