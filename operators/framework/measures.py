"""Puts a comparison of two motions into words, so that every job reports the same figures alike."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...solvers.contacts.comparison import Comparison
from ...solvers.contacts.metrics import VISIBLE_HOVER, Flaws
from ...solvers.maths.vectors import Floats
from .words import millimetres, that_apply

NOTABLE = 0.0005  # Metres at human size. Less is not worth a word.
MAX_STRETCHES_NAMED = 4
_FRAME = r"-?\d+(?:\.\d+)?"
_STRETCH = rf"({_FRAME})(?: to ({_FRAME}))?"
# "On frames" and "over frames" give the extent of a whole result, which is nothing to look at.
_STRETCHES = rf"(?<!\bon )(?<!\bover )\bframes? {_STRETCH}(?:(?:, | and )(?!\d+ more){_STRETCH})*"


class FrameSpan(NamedTuple):
    """Some of the scene's frames, with both ends included."""

    first: float
    last: float


def gains(before: Flaws, after: Flaws) -> list[str]:
    """Remarks on the slide before and after, and on hover and penetration if they visibly changed."""
    remarks = [f"worst slide {_change(before.slide, after.slide)}"] if before.stays or after.stays else []
    for title, was, now in (
        ("hover", before.hover, after.hover),
        ("floor penetration", before.penetration, after.penetration),
    ):
        if max(was, now) > VISIBLE_HOVER and abs(now - was) > VISIBLE_HOVER / 3:
            remarks.append(f"{title} {_change(was, now)}")
    return remarks


def costs(comparison: Comparison, frames: Floats, with_root: bool = True) -> list[str]:
    """Remarks on the largest moves of a joint and the root, and any pop. `frames` are the poses' own."""
    joint, root, pop = comparison.joint_move, comparison.root_move, comparison.pop
    joint_move = f'"{joint.bone}" moved by up to {millimetres(joint.size)} (frame {frames[joint.frame]:g})'
    remarks = {
        joint_move: joint.size > NOTABLE,
        f"root moved by up to {millimetres(root.size)}": with_root and root.size > NOTABLE,
        f"a pop of {millimetres(pop.size)} (frame {frames[pop.frame]:g})": pop.size > comparison.pop_limit,
    }
    return that_apply(remarks)


def describe(comparison: Comparison, frames: Floats, with_root: bool = True) -> list[str]:
    """Remarks on what got better, and on what that cost."""
    return [*gains(comparison.before, comparison.after), *costs(comparison, frames, with_root)]


def stretches(spans: Sequence[range], frames: Floats) -> str:
    """Names spans of poses by their frames, as "frames 3 to 20 and 41 to 50". Touching spans are joined."""
    joined: list[range] = []
    for span in sorted(spans, key=lambda span: span.start):
        if joined and span.start <= joined[-1].stop:
            span = range(joined[-1].start, max(joined.pop().stop, span.stop))
        joined.append(span)
    names = [f"{frames[it[0]]:g}" + f" to {frames[it[-1]]:g}" * (len(it) > 1) for it in joined]
    if len(names) > MAX_STRETCHES_NAMED:
        names[MAX_STRETCHES_NAMED - 1 :] = [f"{len(names) - MAX_STRETCHES_NAMED + 1} more stretches"]
    noun = "frame" if len(joined) == len(joined[0]) == 1 else "frames"
    return f"{noun} {' and '.join(filter(None, (', '.join(names[:-1]), names[-1])))}"


def named_stretches(report: str) -> list[FrameSpan]:
    """Returns the frames that a report names, as `stretches` and `costs` word them."""
    without_names = re.sub(r'"[^"]*"', "", report)
    return [
        FrameSpan(float(first), float(last or first))
        for listing in re.finditer(_STRETCHES, without_names)
        for first, last in re.findall(_STRETCH, listing[0])
    ]


def _change(before: float, after: float) -> str:
    return f"{millimetres(before)} -> {millimetres(after)}"
