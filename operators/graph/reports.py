"""The one line in which each job on clips and graphs says what it did."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import Action

from ...scene.fcurves.curves import key_range
from ...scene.jobs.graph.stored import route_record
from ...solvers.contacts.comparison import WORSE_SLIDE
from ...solvers.contacts.metrics import Flaws
from ...solvers.jobs.graph.generated import GeneratedMotion
from ...solvers.jobs.graph.locking import LockReport
from ...solvers.jobs.graph.loop import Loop
from ...solvers.maths.vectors import Floats
from ..framework import measures
from ..framework.words import counted, millimetres


def built(record: Any) -> str:
    """The summary of Build Graph, from an armature's graph record."""
    clips = f"{sum(clip.kept > 0 for clip in record.clips)} of {counted(len(record.clips), 'clip')}"
    transitions = counted(record.usable, "transition")
    return f"{clips} connect, by {transitions}; {record.kept:.0%} of {record.seconds:.0f} s is kept"


def left_out(names: Sequence[str], problems: Sequence[str]) -> list[str]:
    """A warning for each cause for which clips were left out, with their names."""
    causes: dict[str, list[str]] = {}
    for name, problem in zip(names, problems, strict=True):
        causes.setdefault(problem, []).append(f'"{name}"')
    return [f"Left out {', '.join(clips)}: {problem}" for problem, clips in causes.items() if problem]


def generated(result: GeneratedMotion, action: Action) -> tuple[str, list[str]]:
    """The summary and the warnings for generated motion. The figures are of its new frames only."""
    stretches, (first, last) = route_record(action).stretches, key_range(action)
    clips, lock = counted(len({stretch.source.action for stretch in stretches}), "clip"), result.lock
    frames: Floats = last + np.arange(1 - len(result.motion), 1, dtype=float)
    seconds, transitions = (last - first) / result.motion.rate, counted(len(stretches) - 1, "transition")
    made = f"{seconds:.1f} s on frames {first:g} to {last:g}, from {clips} with {transitions}"
    figures = _figures(lock.comparison.before, result.flaws, lock, frames)
    return "; ".join([made, *figures]), [*result.shortfalls, *_left_unlocked(lock, frames)]


def looped(loop: Loop, source_frames: Floats, frames: Floats) -> tuple[str, list[str]]:
    """The summary and the warnings of Make Loop. `frames` are the scene's for the loop."""
    first, last = source_frames[[loop.frames[0], loop.frames.max()]]
    made = (
        f"Frames {first:.5g} to {last:.5g} loop {'as they travel' if loop.travels else 'in place'}, in "
        f"{loop.motion.seconds[-1]:.2f} s at {loop.motion.rate:.4g} Hz; "
        f"a gap of {millimetres(loop.gap)} closed"
    )
    warnings = _left_unlocked(loop.lock, frames)
    if loop.flaws.slide > loop.recorded.slide + WORSE_SLIDE:
        warnings.append("A foot slides more than in the frames that were cut: ask for another length")
    return "; ".join([made, *_figures(loop.recorded, loop.flaws, loop.lock, frames)]), warnings


def _figures(before: Flaws, after: Flaws, lock: LockReport, frames: Floats) -> list[str]:
    costs = measures.costs(lock.comparison, frames)
    return [*measures.gains(before, after), *[f"by the foot lock, {', '.join(costs)}"] * bool(costs)]


def _left_unlocked(lock: LockReport, frames: Floats) -> list[str]:
    if not lock.left_out:
        return []
    where = measures.stretches([harm.frames for harm in lock.left_out], frames)
    return [f"The feet were left unlocked in {where}, where holding them would do more harm"]
