"""Make Loop: the best cycle of a clip, closed in pose and velocity, with its feet locked across the seam."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .. import seams
from ..contacts import Contacts
from ..errors import ClipError
from ..feet import Settings
from ..feet.slide import Plant
from ..feet.soles import HUMAN_LEG
from ..glitches import without_glitches
from ..kinematics import forward_kinematics
from ..motion import Motion, concatenate
from ..progress import finish
from ..vectors import LEVEL, Flags, Floats, Indices, from_plane, to_plane
from .cloud import choose_cloud
from .cycles import best_cycle, gaps, own_period
from .distances import best_alignment
from .footage import as_contacts
from .library import Recording, prepare
from .performance import lock_feet
from .rig import Rig
from .settings import Looping, Metric

LEAST_TRAVEL = 0.05  # Leg lengths in a cycle. Less is a body that sways on the spot.
SETTLING_SECONDS = 1.5  # Of repeats on each side of the one that is kept.


@dataclass(frozen=True, eq=False)
class Loop:
    """One cycle, whose last pose is its first, moved on. It was cut from the clip's `frames`.

    `gap` is the RMS distance that had to be closed, in metres at human size.
    """

    motion: Motion
    contacts: Contacts
    plants: list[Plant]
    frames: Indices
    gap: float
    travels: bool


def make_loop(rig: Rig, recording: Recording, settings: Looping, metric: Metric) -> Loop:
    cut = _cut(rig, recording, settings, metric)
    cycle, travel = _straightened(rig, cut.motion, cut.turn)
    period, margin = len(cycle) - 1, int(np.ceil(SETTLING_SECONDS / cycle.seconds[-1]))
    repeats, middle = range(-margin, margin + 2), slice(margin * period, (margin + 1) * period + 1)
    contacts = as_contacts(np.tile(cut.planted[:-1], (len(repeats), 1, 1)), rig.legs)
    cleanup = lock_feet(
        rig, rig.attached(_repeated(rig, cycle, travel, repeats), cut.still), contacts, Settings()
    )

    travels = not (settings.in_place or cut.is_in_place) and abs(travel) > LEAST_TRAVEL
    loop = _closed_again(rig, cleanup.motion[middle], cut.still, travels)
    plants = [plant for plant in cleanup.plants if middle.start <= plant.frames.start < middle.stop - 1]
    return Loop(loop, contacts[middle], plants, cut.frames, cut.gap * HUMAN_LEG, travels)


class _Cut(NamedTuple):
    """A cycle as it was recorded, in the loose form and over still ground. `turn` would undo its own."""

    motion: Motion
    planted: Flags
    frames: Indices
    gap: float
    turn: float
    still: set[int]
    is_in_place: bool


def _cut(rig: Rig, recording: Recording, settings: Looping, metric: Metric) -> _Cut:
    cloud = choose_cloud(rig, metric)
    library = finish(prepare(cloud, [recording], radius=1))
    if library.problems[0]:
        raise ClipError(f"The clip cannot be looped, because {library.problems[0]}")
    index = library.footage.longest_strip(0)
    strip, bones = library.footage.strips[index], [rig.skeleton.index(bone) for bone in cloud.bones]
    # A cycle that was made as one is used as it is: filters would change its ends.
    motion = replace(rig.loosened(recording.motion[strip.frames]), rate=strip.rate)
    period = own_period(forward_kinematics(motion).heads[:, bones], cloud.weights)
    if period and period >= settings.shortest * strip.rate:
        places = np.arange(period + 1)
        motion = _with_closing_frame(rig, motion) if period == len(motion) else motion
    else:
        motion = without_glitches(motion)
        points = forward_kinematics(motion).heads[:, bones]
        first, last = best_cycle(
            library, index, points, cloud.weights, metric.radius(strip.stride), settings.shortest
        )
        places = np.arange(first, last + 1)

    belt = (strip.shifts[-1] - strip.shifts[0]) * LEVEL / strip.frame_at(len(strip) - 1)
    cycle = rig.shifted(motion[places], np.outer(places - places[0], belt), 0)
    ends = forward_kinematics(cycle[np.array([0, -1])]).heads[:, bones]
    pair = np.array([0]), np.array([1])
    gap, turn = (
        gaps(ends, cloud.weights, *pair)[0],
        best_alignment(to_plane(ends), cloud.weights, *pair, 0)[0][0],
    )
    places %= len(strip.planted)
    return _Cut(
        cycle, strip.planted[places], strip.start + places, gap, turn, rig.still_in(motion), bool(belt.any())
    )


def _with_closing_frame(rig: Rig, cycle: Motion) -> Motion:
    """The first pose again, a step on from the last."""
    centre = rig.centre(cycle)
    step = (centre[1] - centre[0] + centre[-1] - centre[-2]) / 2
    return concatenate([cycle, rig.moved(cycle[:1], np.zeros(1), centre[-1:] + step - centre[0])])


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
