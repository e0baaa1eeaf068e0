"""A pinned part of a clip as keys in the assigned copy of its action."""

from bpy.types import FCurve, Object

from ...solvers.motion import Motion
from ..clip import write_whole_body
from ..cycles import stop_repeating
from .reading import PinnedClip


def write_pinned(obj: Object, read: PinnedClip, motion: Motion) -> list[FCurve]:
    """Returns the curves that changed."""
    written = write_whole_body(obj, read.clip, motion, read.every)
    for curve in written if read.is_carried else ():
        stop_repeating(curve)  # Its keys now span the whole way, which does not come round again.
    return written
