"""A pinned part of a clip as keys in the assigned copy of its action."""

from bpy.types import FCurve, Object

from ....solvers.animation.motion import Motion
from ...clip.clips import write_clip
from ...fcurves.cycles import stop_repeating
from .reading import PinnedClip


def write_pinned(obj: Object, read: PinnedClip, motion: Motion) -> list[FCurve]:
    """Keys the pinned motion, and returns the curves that changed."""
    written = write_clip(obj, read.clip, motion, whole_body=True, every=read.every)
    if read.is_carried:
        stop_repeating(written)
    return written
