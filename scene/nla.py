"""What an armature plays: its assigned action, its NLA strips, and the layers over them."""

from bpy.types import Object

from ..solvers.vectors import Floats
from .curves import Curves
from .frames import sample_frames


def played_frames(obj: Object) -> Floats:
    """Evenly spaced frames over all that it plays, on its keys where those are regular."""
    return sample_frames(Curves(obj))
