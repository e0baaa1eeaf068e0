"""Plans a route along a path: the schedule that is wanted, the search, and the retiming that keeps to it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import integrate

from ...animation import HUMAN_LEG
from ...animation.clip_database import SAMPLE_RATE, SWAY, TRAVELLING
from ...errors import GraphError
from ...maths import signals
from ...maths.vectors import Floats, Indices
from ...progress import Steps, stage
from .lattice import STEP, Lattice
from .path import Path
from .pruning import PrunedGraph, speed_range
from .route import Route
from .search import Course, SearchResult, search
from .settings import FollowSettings

FREE_LEEWAY, TIMED_LEEWAY = 1.2, 1.1  # For `Course.leeway`: with no timing asked for, and with some.
BEYOND_RANGE = 1.2  # By this factor a duration may ask for more or less than the clips' speeds.
SEARCHES, NEAR_ENOUGH = 3, 1.08  # Tries at a duration, and the factor by which it may then be off.
MAX_RETIMING = 1.3  # Played more than this many times too fast or too slowly, a gait looks wrong.
RETIMING_SECONDS = 0.5
CRAWL = 0.15  # Leg lengths a second. No step is slower.


@dataclass(frozen=True, eq=False)
class Schedule:
    """The `distances` along a path, in leg lengths, that are wanted at even times, over `seconds` in all."""

    distances: Floats
    seconds: float

    @classmethod
    def at_speeds(cls, distances: Floats, speeds: Floats) -> "Schedule":
        """A schedule from the speed at each distance."""
        times = integrate.cumulative_trapezoid(1 / speeds, distances, initial=0)
        return cls(np.interp(_even_times(times[-1]), times, distances), float(times[-1]))

    @classmethod
    def by_speed_curve(cls, speeds: Floats, rate: float, length: float) -> "Schedule":
        """A schedule from the speed at each frame. The last speed holds for the rest of the path."""
        speeds = np.maximum(speeds, CRAWL)
        distances = integrate.cumulative_trapezoid(speeds, dx=1 / rate, initial=0)
        times = np.arange(len(speeds)) / rate
        distances = np.append(distances, distances[-1] + length)
        times = np.append(times, times[-1] + length / speeds[-1])
        seconds = float(np.interp(length, distances, times))
        return cls(np.interp(_even_times(seconds), times, distances), seconds)

    def adjusted(self, settings: FollowSettings) -> "Schedule":
        """The schedule eased in and out, then scaled to the duration, if there is one."""
        easing = settings.ease_in + settings.ease_out
        seconds = settings.duration or self.seconds + easing / 2
        if easing > seconds:
            raise GraphError(
                f"Easing takes {easing:g} s, but the whole path only {seconds:.3g} s: shorten it"
            )
        times = _even_times(seconds)
        pace = signals.ease(times, -1e-9, settings.ease_in) * signals.ease(
            times[::-1], -1e-9, settings.ease_out
        )
        shares = integrate.cumulative_trapezoid(pace, initial=0)
        even = np.linspace(0, 1, len(self.distances))
        return Schedule(np.interp(shares / shares[-1], even, self.distances), seconds)

    def speed_at(self, distances: Floats) -> Floats:
        speeds = np.gradient(self.distances) * (len(self.distances) - 1) / self.seconds
        return np.maximum(np.interp(distances, self.distances, speeds), CRAWL)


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
    pruned: PrunedGraph,
    path: Path,
    settings: FollowSettings,
    speeds: tuple[Floats, float] | None,
    start: float | None,
) -> Steps[Plan]:
    """Finds and times a route. `speeds` are a speed curve's values and rate; `start` is a sample."""
    tags, shares = ["", *(tag_range.tag for tag_range in settings.tags)], np.linspace(0, 1, 1000)
    usual = np.array([_usual_speed(pruned, tag) for tag in tags])
    schedule = Schedule.at_speeds(shares * path.length, usual[_tags_at(shares, settings)])
    if speeds:
        schedule = Schedule.by_speed_curve(*speeds, path.length)
    schedule = schedule.adjusted(settings)
    _check_duration(pruned, path, settings)
    is_shaped = bool(speeds or settings.ease_in or settings.ease_out)

    guide = _guide(pruned, path, schedule)
    along = np.linspace(0, guide.length, max(round(guide.length / STEP), 2) + 1)
    on_path = np.interp(along, guide.distances, path.distances)
    curvature = np.gradient(guide.heading_at(along), along)
    leeway = TIMED_LEEWAY if is_shaped or settings.duration else FREE_LEEWAY
    tag_of = _tags_at(on_path / path.length, settings)
    course = Course(curvature, schedule.speed_at(on_path), leeway, tags, tag_of)

    lattice, aim = Lattice(pruned, settings, changes_gait=bool(settings.tags or is_shaped)), course
    plans: list[Plan] = []
    for _ in range(SEARCHES if settings.duration else 1):
        searching = search(lattice, aim, settings, start)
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
    return replace(best, times=best.times * settings.duration / best.times[-1]) if settings.duration else best


def _usual_speed(pruned: PrunedGraph, tag: str) -> float:
    speeds = pruned.database.speed[pruned.component_of(tag)]
    if not (speeds > TRAVELLING).any():
        subject = f'tagged "{tag}"' if tag else "that connect"
        raise GraphError(f"The clips {subject} stay on the spot: add clips that walk or run")
    return float(np.median(speeds[speeds > TRAVELLING]))


def _tags_at(shares: Floats, settings: FollowSettings) -> Indices:
    """The tag range at each share of the path: 0 for none, or else the number of the last that covers it."""
    numbers = np.zeros(len(shares), int)
    for number, tag_range in enumerate(settings.tags, 1):
        if tag_range.start >= tag_range.end:
            raise GraphError(f'The range of the tag "{tag_range.tag}" is empty: put its start before its end')
        numbers[(shares >= tag_range.start) & (shares <= tag_range.end + 1e-9)] = number
    return numbers


def _guide(pruned: PrunedGraph, path: Path, schedule: Schedule) -> Path:
    """The path, smoothed over the distance by which the likely clips' own paths are."""
    database = pruned.database
    # The clips near the wanted speed are those that will be used.
    likely = np.argsort(np.abs(database.speed - path.length / schedule.seconds) + 1e3 * ~pruned.endless)
    likely = likely[: max(pruned.endless.sum() // 10, 1)]
    sways = np.array([SWAY * segment.stride for segment in database.segments])[database.segment_of[likely]]
    return path.smoothed(min(float(np.median(sways * database.speed[likely])), path.length / 6))


def _timed(lattice: Lattice, found: SearchResult, guide: Path, course: Course) -> Plan:
    """A plan that plays the route at its recorded pace."""
    route = found.route
    clock = np.linspace(0, route.times[-1], max(round(route.times[-1]), 2) + 1)
    pieces, samples = route.track(clock)
    enters, leaves = lattice.position_of(route.enters), lattice.position_of(route.leaves)
    shares = (lattice.position_of(samples) - enters[pieces]) / np.maximum(leaves - enters, 1e-9)[pieces]
    steps = found.steps[pieces] + shares * np.diff(found.steps)[pieces]
    along = steps * guide.length / found.steps[-1]
    return Plan(route, guide, course, None, clock, clock / SAMPLE_RATE, along)


def _check_duration(pruned: PrunedGraph, path: Path, settings: FollowSettings) -> None:
    slowest, fastest = speed_range(pruned)
    easing = (settings.ease_in + settings.ease_out) / 2
    shortest = round(path.length / (fastest * BEYOND_RANGE) + easing, 1)
    longest = round(path.length / (slowest / BEYOND_RANGE) + easing, 1)
    if settings.duration and not shortest - 0.01 <= settings.duration <= longest + 0.01:
        raise GraphError(
            f"These clips take {shortest:g} to {longest:g} s along this curve, not {settings.duration:g} s: "
            f"change the duration, or add {'faster' if settings.duration < shortest else 'slower'} clips, "
            f"of about {HUMAN_LEG * path.length / settings.duration:.2g} m/s"
        )


def retimed(distances: Floats, clock: Floats, schedule: Schedule) -> Floats:
    """The times at which to reach the even readings of a route's `clock`, which is at `distances` then.

    They follow the schedule's speeds as far as a gait can be hurried or held back.
    """
    step = (clock[1] - clock[0]) / SAMPLE_RATE
    wanted = schedule.speed_at((distances[1:] + distances[:-1]) / 2)
    factors = np.clip(wanted / np.maximum(np.diff(distances) / step, CRAWL), 1 / MAX_RETIMING, MAX_RETIMING)
    factors = np.clip(signals.smooth(factors, RETIMING_SECONDS / step), 1 / MAX_RETIMING, MAX_RETIMING)
    return np.cumsum(np.append(0, step / factors))


def _even_times(seconds: float) -> Floats:
    return np.linspace(0, seconds, int(np.clip(seconds * SAMPLE_RATE, 100, 100_000)))
