"""Reads a generated Rigify rig's body as a `Motion`, and writes a body's motion as keys on the controls."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import FCurve, Object

from ...solvers.animation import CHANNELS, Motion, Skeleton, rotation_of
from ...solvers.ik.controls import ControlRig, Mechanism, pose_controls
from ...solvers.maths import rotations
from ...solvers.maths.vectors import Floats, column_lengths, length
from ..clip.reading import read_keyed_motion
from ..clip.rekeying import rekey_motion, write_change
from ..clip.sampling import sample_pose, with_matrices
from ..clip.writing import key_motion
from ..fcurves.curves import Curves, set_keys
from . import rigify
from .armature import pose_bones, read_skeleton
from .ik_probe import probe_shrinkage
from .influences import check_keys_rule
from .snapshots import Setup

ROUNDING = 1e-5  # What float32 poses are off by, as a share of the largest value.


def control_rig(obj: Object) -> ControlRig | None:
    return rigify.read_control_rig(obj) if rigify.is_generated(obj) else None


def read_body(obj: Object) -> Skeleton:
    """An armature's skeleton or, for a control rig, its plain body skeleton."""
    rig = control_rig(obj)
    return rig.body if rig else read_skeleton(obj)


def limb_bones(rig: ControlRig) -> set[str]:
    """The body's limb bones: those that both FK and IK controls pose."""
    rotated = [bones[0] for bones in rig.rotation_controls.values()]
    in_limbs = {bone for ik in rig.limbs for bone in ik.limb.bones}
    return {name for name in rotated if rotated.count(name) > 1} | in_limbs


def check_controls_rule(obj: Object, rig: ControlRig, bones: Collection[str]) -> None:
    """Raises unless new keys on the controls of these bones would show."""
    check_keys_rule(obj, rig.controls_of(bones) - {ik.upper for ik in rig.limbs})


def read_controlled(
    obj: Object, rig: ControlRig, body: Skeleton, frames: Floats, rate: float
) -> tuple[Motion, Mechanism]:
    """Samples the motion of `body`, and the mechanism behind it and the limbs, in one pass over the scene."""
    skeleton = rig.mechanism_of({*limb_bones(rig), *body.names})
    shown = [rigify.shown_bone(obj, rig, name) for name in body.names]
    sample = sample_pose(obj, [*shown, *skeleton.names], frames, [it[1:] for it in rigify.links_of(obj)])
    joints, inner = np.split(sample.matrices, [len(body)], axis=1)
    # A stretched bone only moves the next joint, so that nothing below it is sheared.
    size = column_lengths(joints[:, :1, :3, :3])[:, :, None]
    joints[..., :3, :3] = rotations.to_matrix(rotation_of(joints[..., :3, :3])) * size
    motion, mechanism = (
        with_matrices(replace(Motion.at_rest(bones, len(frames), rate), placement=sample.placement), matrices)
        for bones, matrices in ((body, joints), (skeleton, inner))
    )
    return motion, Mechanism(rig, mechanism, sample.values)


def write_limbs(
    obj: Object, mechanism: Mechanism, body: Motion, frames: Floats, span: range | None
) -> list[FCurve]:
    """Rekeys the limb controls, and those that position the body, to match `body` in `span`."""
    rig, before = mechanism.rig, mechanism.motion
    bones = limb_bones(rig).intersection(body.skeleton.names)
    after = pose_controls(mechanism, body, bones, probe_shrinkage(obj, rig))
    # The mechanism's channels include what constraints do, so only those that were posed are keys.
    keyed = read_keyed_motion(Setup.of(obj).only(before.skeleton.names), Curves(obj), frames, body.rate)
    in_span = np.isin(range(len(frames)), span or range(len(frames)))[:, None, None]
    channels: dict[str, Any] = {}
    for name in CHANNELS:
        new, old = getattr(after, name), getattr(before, name)
        change = np.minimum(length(new - old), length(new + old) if name == "rotations" else np.inf)
        is_posed = change.max(axis=0)[:, None] > ROUNDING * (1 + np.abs(old).max())
        channels[name] = np.where(in_span & is_posed, new, getattr(keyed, name))
    return rekey_motion(obj, keyed, replace(keyed, **channels), frames).written


def write_body(
    obj: Object, mechanism: Mechanism, was: Motion, part: Motion, frames: Floats, every: Floats
) -> list[FCurve]:
    """Rekeys the controls so that the body, read as `was`, takes on the channels of `part`.

    All three motions are at `frames`, a subset of the clip's frames `every`. The torso, the spine and the
    head rotate too. Only the change is added, so that a control that did not match the body does not jump.
    """
    bones, shrinkage = was.skeleton.names, probe_shrinkage(obj, mechanism.rig)
    before = pose_controls(mechanism, was, bones, shrinkage, was=was)
    after = pose_controls(mechanism, was.including(part), bones, shrinkage, was=was)
    return write_change(obj, before, after, frames, every)


def controls_for(obj: Object, rig: ControlRig, body: Motion) -> Motion:
    """The mechanism's motion that gives the body's, with every other control at rest."""
    weights = [getattr(owner, name) for _, owner, name in rigify.links_of(obj)]
    rest = Motion.at_rest(rig.mechanism_of(body.skeleton.names), len(body), body.rate)
    mechanism = Mechanism(rig, rest, np.broadcast_to(weights, (len(body), len(weights))))
    # The root's scale is the character's size, which all controls share.
    unscaled = replace(body, scales=np.broadcast_to(1.0, body.scales.shape))
    controls = pose_controls(mechanism, unscaled, body.skeleton.names, probe_shrinkage(obj, rig), tweak=True)
    scales = controls.scales.copy("F")
    scales[:, controls.skeleton.index(rig.root)] = body.scales[0, 0]
    return replace(controls, scales=scales)


def key_controls(
    obj: Object, rig: ControlRig, controls: Motion, bones: Collection[str], frames: Floats
) -> None:
    """Keys an empty action with the result of `controls_for`, and these bones' other controls at rest."""
    posing = rig.controls_of(bones)
    resting = rigify.controls_behind(obj, bones) - posing
    key_motion(obj, Motion.at_rest(rig.skeleton, 1, controls.rate), frames[:1], resting)
    key_motion(obj, controls, frames, posing)
    curves = Curves(obj)
    for bone in pose_bones(obj):
        for name in sorted(set(rigify.SPACES).intersection(bone.keys())):
            curve = curves.new(f'{bone.path_from_id()}["{name}"]', 0, bone.name)
            set_keys(curve, frames[:1], np.array([float(bone[name])]), "CONSTANT")
