"""The report of Retarget, from the shared measure on the target character."""

from collections.abc import Sequence
from typing import NamedTuple

from ...scene.jobs.retarget.sources import RetargetClip
from ...solvers.contacts.comparison import WORSE_HOVER, WORSE_PENETRATION
from ...solvers.jobs.retarget import Retargeted
from ...solvers.maths import signals
from ..feet.reports import NOTABLE_SLIDE
from ..framework import measures
from ..framework.words import counted, millimetres, rate_in_doubt, that_apply

MAX_PENETRATION = 2 * WORSE_PENETRATION
MAX_MISSES = 3
POPS = 3  # Times the kink at which a cleaning job would back off. Other proportions need larger ones.


class Transfer(NamedTuple):
    """One source clip with its retargeted result. It `had_ground` if it was to keep to a ground mesh."""

    clip: RetargetClip
    result: Retargeted
    had_ground: bool


def summary(transfers: Sequence[Transfer]) -> str:
    """One line on all the clips: the figures of the one that slides most, and the faults of each."""
    done, is_one = [it.result for it in transfers], len(transfers) == 1
    plants = [plant for result in done for plant in result.cleanup.plants]
    worst = max(transfers, key=lambda it: it.result.cleanup.comparison.after.slide)
    comparison, locked = worst.result.cleanup.comparison, sum(not plant.miss for plant in plants)
    figures = "; ".join(measures.describe(comparison, worst.clip.frames))
    figures = figures if is_one or not figures else f'in "{worst.clip.action.name}", {figures}'
    touches = sum(len(signals.spans(it)) for each in done if each.touches for it in each.touches.planted.T)
    remarks = {
        f"{counted(max(len(result.cleanup.motion.skeleton) for result in done), 'bone')} posed": True,
        "it is the source's own skeleton, so the keys are as they were": all(it.is_copy for it in done),
        f"travel scaled by {done[0].scale:.3g}": is_one and not done[0].is_on_ground,
        "it keeps to the source's path and ground": all(it.is_on_ground for it in done),
        ", ".join(filter(None, [f"{counted(locked, 'plant')} locked", figures])): bool(plants)
        and not done[0].is_copy,
        f"{counted(touches, 'other contact')} kept": touches > 0 and not done[0].is_copy,
        "no foot is ever planted": not plants,
        "its last pose no longer meets its first": is_one and done[0].cleanup.opens_loop,
    }
    doubts = (rate_in_doubt(it.clip.motion.rate) for it in transfers if plants and not it.clip.rate_is_known)
    lines = [*that_apply(remarks), *dict.fromkeys(doubts)]
    for it in transfers:
        lines += [fault if is_one else f'"{it.clip.action.name}": {fault}' for fault in faults(it)]
    return "; ".join(lines)


def faults(transfer: Transfer) -> list[str]:
    """The warnings on one retargeted clip."""
    result, frames = transfer.result, transfer.clip.frames
    after, given_up = result.cleanup.comparison.after, [harm.frames for harm in result.cleanup.left_out]
    sliding = [it.frames for it in after.stays if it.slide > NOTABLE_SLIDE and it.frames not in given_up]
    missed, deepest = sum(plant.miss > 0 for plant in result.cleanup.plants), frames[after.depths.argmax()]
    comparison = result.cleanup.comparison
    pop = comparison.pop
    is_off = transfer.had_ground and not result.is_on_ground
    sinks = after.penetration > MAX_PENETRATION and not result.is_on_ground
    remarks = {
        "the source is of another size, so its ground is left: scale it to the character first": is_off,
        "the source lies on its side: rotate it, or import it with another up axis": result.lies_down,
        f"a joint pops (frame {frames[pop.frame]:g})": pop.size > POPS * comparison.pop_limit,
        f"it hovers by {millimetres(after.hover)}": after.hover > 2 * WORSE_HOVER and not result.is_copy,
        f"{missed} out of reach": missed > 0,
        f"it goes {millimetres(after.penetration)} into the floor (frame {deepest:g})": sinks,
    }
    stretches = {"not locked, which would do harm,": given_up, "slide is left": sliding}
    listed = [f"{what} in {measures.stretches(spans, frames)}" for what, spans in stretches.items() if spans]
    short = [
        f"{' on '.join(touch)} misses by {millimetres(gap)} (frame {frames[frame]:g})"
        for touch, gap, frame in result.misses[:MAX_MISSES]
    ]
    return [*that_apply(remarks), *listed, *short]
