"""All that a job on the legs reads: the frames, the legs, their motion and its true rate."""

from dataclasses import dataclass, replace

from bpy.types import Object

from ..solvers.errors import ClipError
from ..solvers.feet.soles import FEWEST_FRAMES
from ..solvers.limb import Limb
from ..solvers.motion import Motion
from ..solvers.timing import estimate_rate
from ..solvers.vectors import Floats
from .armature import read_skeleton
from .channels import check_numbers
from .context import scene_fps
from .curves import Curves
from .frames import frame_step, sample_frames
from .influences import check_keys_rule
from .legs import read_legs, with_carriers
from .reading import read_motion

SLOWEST_RATE = 5.0  # Hz. Below this a step falls between two frames.


@dataclass(frozen=True, eq=False)
class Clip:
    """`motion` has the legs' bones and those that carry them, with one pose for each of `frames`.

    `played_rate` is how many of those the scene shows in a second. Unless `rate_is_known`, from
    the user or from the steps, it also stands in for the capture rate.
    """

    frames: Floats
    legs: tuple[Limb, ...]
    motion: Motion
    played_rate: float
    rate_is_known: bool


def read_clip(obj: Object, stated_rate: float = 0, to_rekey: bool = False) -> Clip:
    """The assigned action. A `stated_rate` of 0 Hz means that it is to be estimated.

    With `to_rekey`, a rig on which new keys would not show is refused, before any slow reading.
    """
    curves = Curves(obj)
    frames = sample_frames(curves)
    if len(frames) < FEWEST_FRAMES:
        raise ClipError(f'"{curves.action.name}" is too short: use a clip of {FEWEST_FRAMES} frames or more')
    check_stated_rate(stated_rate)
    check_numbers(curves)
    skeleton = read_skeleton(obj)
    legs = read_legs(obj, skeleton)
    skeleton = with_carriers(skeleton, legs)
    if to_rekey:
        check_keys_rule(obj, skeleton.names)
    played_rate = scene_fps() / frame_step(frames)
    motion = read_motion(obj, skeleton, frames, played_rate)
    rate = stated_rate or estimate_rate(motion, legs)
    return Clip(frames, legs, replace(motion, rate=rate or played_rate), played_rate, rate is not None)


def check_stated_rate(rate: float) -> None:
    if 0 < rate < SLOWEST_RATE:
        raise ClipError(f"A capture rate of {rate:g} Hz is too low: enter the real one, or 0 to estimate it")
