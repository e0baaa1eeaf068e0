"""All that a job on the legs reads: the frames, the legs, their motion and its true rate."""

from dataclasses import dataclass
from typing import NamedTuple

from bpy.types import FCurve, Object

from ..solvers.controls import ControlRig, Mechanism
from ..solvers.errors import ClipError
from ..solvers.feet.soles import FEWEST_FRAMES
from ..solvers.kinematics import at_rate
from ..solvers.limb import Limb
from ..solvers.motion import Motion
from ..solvers.timing import estimate_rate
from ..solvers.vectors import Floats
from .armature import read_skeleton
from .channels import check_numbers
from .context import scene_fps
from .controls import check_controls_rule, control_rig, limb_bones, read_controlled, write_limbs
from .curves import Curves, FixedCurves
from .frames import frame_step, sample_frames
from .influences import check_keys_rule
from .legs import read_legs, with_carriers
from .reading import read_motion
from .stored import record_of
from .writing import write_motion

SLOWEST_RATE = 5.0  # Hz. Below this a step falls between two frames.


class Controls(NamedTuple):
    """`body` has every limb, since a hand that is held by IK does not follow the pelvis on its own."""

    body: Motion
    mechanism: Mechanism


@dataclass(frozen=True, eq=False)
class Clip:
    """`motion` has the legs' bones and those that carry them, with one pose for each of `frames`.

    `played_rate` is how many of those the scene shows in a second. Unless `rate_is_known`, from
    the user or from the steps, it also stands in for the capture rate.
    A control rig's `motion` is that of the body that it stands for, and it has `controls`.
    """

    frames: Floats
    legs: tuple[Limb, ...]
    motion: Motion
    played_rate: float
    rate_is_known: bool
    controls: Controls | None = None


def read_clip(obj: Object, stated_rate: float = 0, to_rekey: bool = False) -> Clip:
    """The assigned action. A `stated_rate` of 0 Hz means that it is to be estimated.

    With `to_rekey`, a rig on which new keys would not show is refused, before any slow reading.
    """
    curves = FixedCurves(obj)
    frames = clip_frames(curves)
    check_stated_rate(stated_rate)
    rig, played_rate = controlled_legs(obj), scene_fps() / frame_step(frames)
    skeleton, controls = rig.body if rig else read_skeleton(obj), None
    legs = read_legs(obj, skeleton)
    if rig:
        if to_rekey:
            check_controls_rule(obj, rig, limb_bones(rig))
        limbs = skeleton.only(map(skeleton.index, [*limb_bones(rig), *(leg.bones[-1] for leg in legs)]))
        controls = Controls(*read_controlled(obj, rig, limbs, frames, played_rate))
        motion = controls.body.only(limbs.index(leg.bones[-1]) for leg in legs)
    else:
        skeleton = with_carriers(skeleton, legs)
        if to_rekey:
            check_keys_rule(obj, skeleton.names)
        motion = read_motion(obj, skeleton, frames, played_rate, curves)
    rate = stated_rate or estimate_rate(motion, legs)
    return Clip(frames, legs, at_rate(motion, rate or played_rate), played_rate, rate is not None, controls)


def write_clip(obj: Object, clip: Clip, motion: Motion, span: range | None) -> list[FCurve]:
    """Keys what a job has made of the clip's motion in `span`, and returns the curves that changed."""
    if clip.controls:
        body, mechanism = clip.controls
        return write_limbs(obj, mechanism, body.including(motion), clip.frames, span)
    return write_motion(obj, motion, clip.frames, read_as=clip.motion)


def clip_frames(curves: Curves) -> Floats:
    """The frames to sample, of an action that is long enough and has no broken key."""
    frames = sample_frames(curves)
    if len(frames) < FEWEST_FRAMES:
        raise ClipError(f'"{curves.action.name}" is too short: use a clip of {FEWEST_FRAMES} frames or more')
    check_numbers(curves)
    return frames


def controlled_legs(obj: Object) -> ControlRig | None:
    """Its control rig, unless the user has chosen legs that are no part of that one's body."""
    rig = control_rig(obj)
    return rig if rig and all(leg.end in rig.body.names for leg in record_of(obj).legs) else None


def check_stated_rate(rate: float) -> None:
    if 0 < rate < SLOWEST_RATE:
        raise ClipError(f"A capture rate of {rate:g} Hz is too low: enter the real one, or 0 to estimate it")
