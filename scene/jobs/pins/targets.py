"""Converts stored pins to the solver's `Pin`s: their body bones, and their targets' paths."""

from typing import Any

import numpy as np
from bpy.types import Object

from ....solvers.animation import rotation_of
from ....solvers.errors import ClipError, RigError
from ....solvers.ik.controls import ControlRig, MatchedRig
from ....solvers.jobs.pins import Pin
from ....solvers.maths import rotations
from ....solvers.maths.vectors import Floats, transform
from ...clip.reading import read_placement
from ...clip.sampling import check_placement, sample_pose
from ...context import is_evaluated, is_in_scene
from ...rig.armature import pose_bones
from ...rig.controls import limb_bones
from ...rig.influences import is_driven
from ...rig.probed import driven_by_controls

SAME_FRAME = 0.01


def body_bone(obj: Object, rig: ControlRig | None, name: str) -> str:
    """The bone itself or, on a control rig, the bone of the body that it poses or stands for."""
    if name not in pose_bones(obj):
        raise RigError(f'There is no bone "{name}": choose one of this armature\'s bones')
    if rig is None:
        return name
    if not isinstance(rig, MatchedRig):
        return name if name in rig.body.names else _posed_by(obj, rig, name)
    bones = {control: rotated[0] for control, rotated in rig.rotation_controls.items()}
    bones[rig.torso] = rig.hips
    bones |= {ik.end: ik.limb.end for ik in rig.limbs}
    bones |= {alias: bone for bone, joint in rig.joints.items() for alias in (bone, joint)}
    if bones.get(name, rig.root) == rig.root:
        raise RigError(f'"{name}" is no part of the body: choose a DEF bone, or an FK, hand or foot control')
    return bones[name]


def _posed_by(obj: Object, rig: ControlRig, control: str) -> str:
    known = {*limb_bones(rig), *rig.character.roles.values()}.intersection(rig.body.names)
    if found := driven_by_controls(obj, rig, known).get(control):
        return found[0]
    raise RigError(f'"{control}" is no part of the body: choose a deforming bone, or a hand or foot control')


def check_pin(obj: Object, pin: Any, frames: Floats) -> None:
    """Raises if it cannot be solved on a clip with these frames."""
    if not pin.bone:
        raise RigError(f'The pin "{pin.name}" has no bone: choose one, or remove the pin')
    if pin.bone not in pose_bones(obj):
        raise RigError(
            f'The bone "{pin.bone}" of the pin "{pin.name}" is gone: choose another, or remove the pin'
        )
    if (pin.has_target or pin.target) and not is_in_scene(pin.target):
        raise RigError(f'The target of the pin "{pin.name}" is gone: choose another, or remove the pin')
    if not (any(pin.axes) or pin.use_rotation):
        raise ClipError(f'The pin "{pin.name}" holds nothing: turn on an axis or Hold Rotation')
    if not np.isfinite([*pin.location, *pin.rotation]).all():
        raise ClipError(f'The place of the pin "{pin.name}" is not a number: correct it')
    if pin.frame_start > pin.frame_end:
        raise ClipError(f'The pin "{pin.name}" ends before it starts: put its start before its end')
    if pin.frame_end < frames[0] - 0.5 or pin.frame_start > frames[-1] + 0.5:
        raise ClipError(
            f'The pin "{pin.name}" is outside the clip: put its frames within {frames[0]:g} to {frames[-1]:g}'
        )


def frames_of(pin: Any, frames: Floats) -> range:
    """A pin's range of indices into `frames`. An end that falls between two keys includes both."""
    first = np.searchsorted(frames, pin.frame_start + SAME_FRAME) - 1
    last = np.searchsorted(frames, pin.frame_end - SAME_FRAME)
    return range(max(int(first), 0), min(int(last) + 1, len(frames)))


def read_pin(obj: Object, rig: ControlRig | None, pin: Any, frames: Floats) -> Pin:
    own, bone = frames_of(pin, frames), body_bone(obj, rig, pin.bone)
    space = _read_space(pin.target, frames[own.start : own.stop])
    orientations = rotation_of(space[:, :3, :3])
    wanted = rotations.multiply(orientations, rotations.from_euler(np.array(pin.rotation), "XYZ"))
    return Pin(
        pin.name,
        bone,
        own,
        positions=space[:, :3, 3] + transform(space[:, :3, :3], np.array(pin.location)),
        directions=rotations.to_matrix(orientations).swapaxes(1, 2) * np.array(pin.axes)[:, None],
        orientations=wanted if pin.use_rotation else None,
        offset=offset_on(obj, bone, pin.head_tail),
        parent=attachment_bone(obj, rig, pin.target),
    )


def offset_on(obj: Object, bone: str, head_tail: float) -> Floats:
    return np.array([0, head_tail * pose_bones(obj)[bone].bone.length, 0])


def attachment_bone(obj: Object, rig: ControlRig | None, target: Object | None) -> str | None:
    """The bone of this armature that a target is attached to, as a prop in the other hand is."""
    while target and target != obj:
        names = [target.parent_bone] if target.parent == obj and target.parent_type == "BONE" else []
        constraint: Any
        for constraint in target.constraints:
            if constraint.type in ("CHILD_OF", "COPY_TRANSFORMS") and constraint.target == obj:
                names += [constraint.subtarget] * bool(constraint.enabled and constraint.influence > 0.5)
        for name in names:
            if name in pose_bones(obj) and not (rig and _is_root(rig, name)):
                return body_bone(obj, rig, name)
        target = target.parent
    return None


def _is_root(rig: ControlRig, name: str) -> bool:
    """Whether a bone carries the whole rig, and is no part of the body."""
    if isinstance(rig, MatchedRig):
        return name == rig.root
    return name not in rig.body.names and 2 * len(rig.skeleton.subtrees([rig.skeleton.index(name)])) > len(
        rig.skeleton
    )


def _read_space(target: Object | None, frames: Floats) -> Floats:
    """(frames, 4, 4): a target's world matrix, or the world's own."""
    if target is None:
        return np.broadcast_to(np.eye(4), (len(frames), 4, 4))
    if is_driven(target) and not is_evaluated(target):
        raise RigError(f'"{target.name}" is disabled in viewports, so it rests: enable it in the Outliner')
    space = sample_pose(target, [], frames).placement if target.rigid_body else read_placement(target, frames)
    check_placement(target.name, space, frames)
    return space
