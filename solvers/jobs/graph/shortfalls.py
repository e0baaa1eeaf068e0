"""Says how far a followed path is from what was asked, and what kind of clip would close the gap."""

from collections.abc import Iterator

import numpy as np

from ...animation import HUMAN_LEG
from ...animation.clip_database import GAITS, SAMPLE_RATE, TRAVELLING
from ...maths import signals
from ...maths.vectors import Floats
from .path import Path
from .planning import CRAWL, MAX_RETIMING, Plan
from .pruning import PrunedGraph
from .settings import FollowSettings
from .warp import Warped

NOTABLE_STRAY = 0.12  # leg lengths
NOTABLE_TURN, TURN_LENGTH = np.radians(45), 2.0  # Bent in over so many leg lengths.
NOTABLE_SPEED = 0.2  # Of the wanted speed's peak.
NOTABLE_CLIMB = 0.3  # leg lengths
STEP_LENGTH, HIGHEST_STEP = 0.7, 0.55  # Leg lengths. The ground may rise by the second within the first.
CHANGE_OF_GAIT = 3.0  # Leg lengths of another tag's clips that are allowed, at each end of a range.


def shortfalls(
    pruned: PrunedGraph, path: Path, settings: FollowSettings, plan: Plan, warped: Warped
) -> tuple[str, ...]:
    """A warning for each way in which the planned and warped route is not what was asked for."""
    return (
        *_shape(path, warped),
        *_rest(settings, plan),
        *_tags(pruned, plan, is_timed=bool(settings.duration or plan.schedule)),
        *_gaits(pruned, path, plan),
        *_speed(path, plan),
    )


def climbs(path: Path, heights: Floats, has_ground: bool) -> Iterator[str]:
    """Warns of a curve that climbs without a ground, or of a ground that is too steep.

    `heights` are at even steps along the path, in leg lengths: the ground's, or else the curve's own.
    """
    along = np.linspace(0, path.length, len(heights))
    rises = np.abs(np.interp(along + STEP_LENGTH, along, heights) - heights)
    if not has_ground and np.ptp(heights) > NOTABLE_CLIMB:
        yield "The curve rises and falls, but the floor is level: choose a ground mesh to walk on"
    elif has_ground and rises.max() > HIGHEST_STEP:
        where = path.percent(along[rises.argmax()])
        yield f"The ground at {where} is too steep for these steps: lead the curve around it"


def _shape(path: Path, warped: Warped) -> Iterator[str]:
    along = np.maximum.accumulate(warped.along)
    before, after = (np.interp(along + side * TURN_LENGTH / 2, along, warped.yaws) for side in (-1, 1))
    bent = after - before
    if abs(bent[worst := np.abs(bent).argmax()]) > NOTABLE_TURN:
        side = "left" if bent[worst] > 0 else "right"
        yield (
            f"{np.degrees(abs(bent[worst])):.0f}° of the turn at {path.percent(along[worst])} "
            f"had to be bent in: add a clip that turns {side} as sharply, or mirror one"
        )
    if warped.stray[worst := warped.stray.argmax()] > NOTABLE_STRAY:
        yield (
            f"It strays {1000 * HUMAN_LEG * warped.stray[worst]:.0f} mm from the curve at "
            f"{path.percent(along[worst])}: round that corner, or add a clip that turns on the spot"
        )


def _rest(settings: FollowSettings, plan: Plan) -> Iterator[str]:
    database = plan.route.database
    for wanted, sample, verb, clip in (
        (settings.start_at_rest, plan.route.start, "starts", "sets off from standing"),
        (settings.end_at_rest, plan.route.end, "ends", "comes to a stop"),
    ):
        if wanted and not database.at_rest[round(sample)]:
            speed = _speed_text(database.speed[round(sample)])
            yield f"It {verb} at {speed}, not at rest: add a clip that {clip}, in this gait"


def _tags(pruned: PrunedGraph, plan: Plan, is_timed: bool) -> Iterator[str]:
    course, along = plan.course, np.linspace(0, plan.guide.length, len(plan.course.tag_of))
    samples = np.rint(plan.route.track(np.interp(along, plan.along, plan.clock)).samples).astype(int)
    for number, tag in enumerate(course.tags[1:], 1):
        wanted = course.tag_of == number
        if tag and wanted.any():
            wrong = ~pruned.tagged[tag][samples[wanted]]
            if wrong.mean() > 0.5 or wrong.sum() * along[1] > 2 * CHANGE_OF_GAIT:
                why = _why_not(pruned, plan, number, is_timed)
                yield f'{wrong.mean():.0%} of the range for "{tag}" is in other clips, {why}'


def _why_not(pruned: PrunedGraph, plan: Plan, number: int, is_timed: bool) -> str:
    """Why the course's range of this number did not get the clips of its tag, and what would help."""
    course, database = plan.course, pruned.database
    tag, wanted = course.tags[number], course.tag_of == number
    for step in np.flatnonzero(np.diff(wanted)):
        old, new = (course.tags[it] for it in course.tag_of[step : step + 2])
        if not pruned.leads(pruned.component_of(old), pruned.component_of(new)):
            old, new = (f'"{it}"' if it else "the other clips" for it in (old, new))
            return (
                f"since no transition leads from {old} to {new}: add a clip that does, or raise the threshold"
            )
    speeds = database.speed[pruned.component_of(tag)]
    own, asked = np.median(speeds[speeds > TRAVELLING]), np.median(course.speed[wanted])
    if is_timed and max(own / asked, asked / own) > MAX_RETIMING:
        return f"since its own go {_speed_text(own)}, and {_speed_text(asked)} is wanted: change the timing"
    metres = HUMAN_LEG * wanted.mean() * plan.guide.length
    return f"since there is too little room to change clips in its {metres:.1f} m: lengthen it"


def _gaits(pruned: PrunedGraph, path: Path, plan: Plan) -> Iterator[str]:
    route, database = plan.route, plan.route.database
    names = {gait: f"a {name}" for name, gait in GAITS.items()} | {0: "its steps"}
    for index in np.flatnonzero(route.transitions.roughness > pruned.graph.threshold):
        blend, along = route.transitions[index], np.interp(route.times[index + 1], plan.clock, plan.along)
        old, new = (
            "standing" if database.standing[end] else names[database.gaits[end].item()]
            for end in (blend.source, blend.target)
        )
        yield (
            f"It changes from {old} to {new} at {path.percent(along)} across a gap of "
            f"{1000 * HUMAN_LEG * blend.distance:.0f} mm: add a clip in which the performer does that"
        )


def _speed(path: Path, plan: Plan) -> Iterator[str]:
    hurry = plan.clock[-1] / SAMPLE_RATE / plan.times[-1]
    if max(hurry, 1 / hurry) > 1.01 * MAX_RETIMING:
        yield (
            f"The clips play at {hurry:.0%} of their own speed: add some of about "
            f"{_speed_text(path.length / plan.times[-1])}"
        )
    if plan.schedule is None:
        return
    along = plan.along * path.length / plan.guide.length
    made = _steady(np.gradient(along, plan.times), plan)
    wanted = _steady(plan.schedule.speed_at(along), plan)
    worst = np.abs(made - wanted).argmax()
    if abs(made[worst] - wanted[worst]) > NOTABLE_SPEED * wanted.max():
        is_pause = plan.schedule.speed_at(np.linspace(-0.5, 0.5, 21) + along[worst]).min() < 1.1 * CRAWL
        asked = "a standstill" if is_pause else _speed_text(wanted[worst])
        yield (
            f"It goes {_speed_text(made[worst])} at {path.percent(along[worst])}, where {asked} is wanted: "
            f"add {'faster' if wanted[worst] > made[worst] else 'slower'} clips"
        )
    elif abs(late := plan.times[-1] - plan.schedule.seconds) > 0.03 * plan.schedule.seconds:
        yield f"It arrives {abs(late):.1f} s {'late: add faster' if late > 0 else 'early: add slower'} clips"


def _steady(speeds: Floats, plan: Plan) -> Floats:
    return signals.smooth(speeds, 0.3 * len(speeds) / plan.times[-1])


def _speed_text(leg_lengths: float) -> str:
    return f"{max(leg_lengths, 0) * HUMAN_LEG:.1f} m/s"
