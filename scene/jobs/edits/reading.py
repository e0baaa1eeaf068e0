"""The clip that an edit works on, and its flaws. Trim and Retime need no legs."""

from contextlib import suppress

from bpy.types import Object

from ....solvers.character import Character
from ....solvers.contacts import Contacts
from ....solvers.contacts.metrics import Flaws, measure
from ....solvers.contacts.soles import MIN_FRAMES
from ....solvers.errors import ClipError, RigError
from ....solvers.jobs.footskate import find_contacts
from ....solvers.maths.vectors import Floats
from ...clip.analysis import read_analysed_clip
from ...clip.clips import Clip, read_clip
from ...clip.reading import read_motion
from ...context import scene_fps
from ...fcurves.channels import check_numbers
from ...fcurves.contact_curves import has_contacts
from ...fcurves.curves import Curves
from ...fcurves.frames import frame_step, sample_frames
from ...rig.armature import read_skeleton
from ...rig.character import read_rigged


def read_any_clip(obj: Object, rate: float) -> Clip:
    """`read_clip`, or else a clip with no legs, for an armature without them or an action of a few frames."""
    curves = Curves(obj)
    frames = sample_frames(curves)
    check_numbers(curves)
    with suppress(RigError):
        if len(frames) >= MIN_FRAMES and read_rigged(obj)[2].legs:
            return read_clip(obj, rate)
    return bare_clip(obj, frames, rate, rate > 0)


def bare_clip(obj: Object, frames: Floats, rate: float, rate_is_known: bool) -> Clip:
    """A clip with no bones: only the armature's world transform on these frames."""
    played = scene_fps() / frame_step(frames)
    motion = read_motion(obj, read_skeleton(obj).only([]), frames, rate or played)
    return Clip(frames, Character(()), motion, played, rate_is_known)


def read_flaws(obj: Object, rate: float, frames: Floats) -> tuple[Flaws | None, Contacts | None]:
    """Measures the assigned action's flaws, and detects contacts on `frames` if it has none of its own.

    Both are None where there are no feet to measure.
    """
    try:
        clip, analysis = read_analysed_clip(obj, rate)
    except (RigError, ClipError):
        return None, None
    is_needed = len(clip.frames) == len(frames) and not has_contacts(obj, Curves(obj).action)
    return measure(analysis.motion, analysis.geometry), find_contacts(analysis) if is_needed else None
