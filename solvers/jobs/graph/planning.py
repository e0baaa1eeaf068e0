"""Chooses the route, and its timing, for a path."""

from dataclasses import dataclass, replace

import numpy as np

from ...animation.clip_database import SAMPLE_RATE, SWAY, TRAVELLING
from ...animation.limb import HUMAN_LEG
from ...errors import GraphError
from ...maths.vectors import Floats, Indices
from ...progress import Steps, stage
from .lattice import STEP, Lattice
from .pace import Schedule, retimed
from .path import Path
from .pruning import Pruned, speed_range
from .route import Route
from .search import Course, Found, search
from .settings import FollowSettings

FREE_LEEWAY, TIMED_LEEWAY = 1.2, 1.1  # For `Course.leeway`: with no timing asked for, and with some.
BEYOND_RANGE = 1.2  # By this factor a duration may ask for more or less than the clips' speeds.
SEARCHES, NEAR_ENOUGH = 3, 1.08  # Tries at a duration, and the factor by which it may then be off.


@dataclass(frozen=True, eq=False)
class Plan:
    """A timed route: at `times` its clock reads `clock`, and the character is `along` the `guide`.

    The guide is the path, smoothed as the clips' own are. `schedule` is None unless its speeds must be kept.
    """

    route: Route
    guide: Path
    course: Course
    schedule: Schedule | None
    clock: Floats
    times: Floats
    along: Floats


def plan(
    pruned: Pruned,
    path: Path,
    travel: FollowSettings,
    speeds: tuple[Floats, float] | None,
    start: float | None,
) -> Steps[Plan]:
    """Finds and times a route. `speeds` are a speed curve's values and rate; `start` is a sample."""
    tags, shares = ["", *(stretch.tag for stretch in travel.tags)], np.linspace(0, 1, 1000)
    usual = np.array([_usual_speed(pruned, tag) for tag in tags])
    schedule = Schedule.at_speeds(shares * path.length, usual[_tags_at(shares, travel)])
    if speeds:
        schedule = Schedule.by_speed_curve(*speeds, path.length)
    schedule = schedule.adjusted(travel)
    _check_duration(pruned, path, travel)
    is_shaped = bool(speeds or travel.ease_in or travel.ease_out)

    guide = _guide(pruned, path, schedule)
    along = np.linspace(0, guide.length, max(round(guide.length / STEP), 2) + 1)
    on_path = np.interp(along, guide.distances, path.distances)
    curvature = np.gradient(guide.heading_at(along), along)
    leeway = TIMED_LEEWAY if is_shaped or travel.duration else FREE_LEEWAY
    course = Course(
        curvature, schedule.speed_at(on_path), leeway, tags, _tags_at(on_path / path.length, travel)
    )

    lattice, aim = Lattice(pruned, travel, changes_gait=bool(travel.tags or is_shaped)), course
    plans: list[Plan] = []
    for _ in range(SEARCHES if travel.duration else 1):
        searching = search(lattice, aim, travel, start)
        found = yield from stage(searching, 1 - 0.5 ** len(plans), 1 - 0.5 ** (len(plans) + 1))
        plans.append(_timed(lattice, found, guide, course))
        # The clips' speeds come in jumps, so the best fit at each step may be too slow or fast in all.
        slowness = plans[-1].times[-1] / schedule.seconds
        if 1 / NEAR_ENOUGH < slowness < NEAR_ENOUGH:
            break
        aim = replace(aim, speed=aim.speed * slowness)
    best = min(plans, key=lambda plan: abs(np.log(plan.times[-1] / schedule.seconds)))
    if is_shaped:
        on_path = np.interp(best.along, guide.distances, path.distances)
        best = replace(best, schedule=schedule, times=retimed(on_path, best.clock, schedule))
    return replace(best, times=best.times * travel.duration / best.times[-1]) if travel.duration else best


def _usual_speed(pruned: Pruned, tag: str) -> float:
    speeds = pruned.graph.database.speed[pruned.core_of(tag)]
    if not (speeds > TRAVELLING).any():
        subject = f'tagged "{tag}"' if tag else "that connect"
        raise GraphError(f"The clips {subject} stay on the spot: add clips that walk or run")
    return float(np.median(speeds[speeds > TRAVELLING]))


def _tags_at(shares: Floats, travel: FollowSettings) -> Indices:
    """The tag range at each share of the path: 0 for none, or else the number of the last that covers it."""
    numbers = np.zeros(len(shares), int)
    for number, stretch in enumerate(travel.tags, 1):
        if stretch.start >= stretch.end:
            raise GraphError(f'The range of the tag "{stretch.tag}" is empty: put its start before its end')
        numbers[(shares >= stretch.start) & (shares <= stretch.end + 1e-9)] = number
    return numbers


def _guide(pruned: Pruned, path: Path, schedule: Schedule) -> Path:
    database = pruned.graph.database
    # The clips near the wanted speed are those that will be used.
    likely = np.argsort(np.abs(database.speed - path.length / schedule.seconds) + 1e3 * ~pruned.endless)
    likely = likely[: max(pruned.endless.sum() // 10, 1)]
    sways = np.array([SWAY * strip.stride for strip in database.strips])[database.strip_of[likely]]
    return path.smoothed(min(float(np.median(sways * database.speed[likely])), path.length / 6))


def _timed(lattice: Lattice, found: Found, guide: Path, course: Course) -> Plan:
    """A plan that plays the route at its recorded pace."""
    route = found.route
    clock = np.linspace(0, route.times[-1], max(round(route.times[-1]), 2) + 1)
    pieces, samples = route.track(clock)
    enters, leaves = lattice.place_of(route.enters), lattice.place_of(route.leaves)
    shares = (lattice.place_of(samples) - enters[pieces]) / np.maximum(leaves - enters, 1e-9)[pieces]
    steps = found.steps[pieces] + shares * np.diff(found.steps)[pieces]
    return Plan(
        route, guide, course, None, clock, clock / SAMPLE_RATE, steps * guide.length / found.steps[-1]
    )


def _check_duration(pruned: Pruned, path: Path, travel: FollowSettings) -> None:
    slowest, fastest = speed_range(pruned)
    easing = (travel.ease_in + travel.ease_out) / 2
    least, most = (
        round(path.length / speed + easing, 1) for speed in (fastest * BEYOND_RANGE, slowest / BEYOND_RANGE)
    )
    if travel.duration and not least - 0.01 <= travel.duration <= most + 0.01:
        raise GraphError(
            f"These clips take {least:g} to {most:g} s along this curve, not {travel.duration:g} s: "
            f"change the duration, or add {'faster' if travel.duration < least else 'slower'} clips, "
            f"of about {HUMAN_LEG * path.length / travel.duration:.2g} m/s"
        )
