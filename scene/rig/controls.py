"""Reads a control rig's body as a `Motion`, and writes a body's motion as keys on the controls.

Controls are found by probing. Only where `rigify` knows them is there a closed form, which matches FK and IK.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from bpy.types import FCurve, Object

from ...solvers.animation import CHANNELS, Motion, Skeleton, rotation_of
from ...solvers.character import Character
from ...solvers.character.chains import paired_limbs
from ...solvers.character.grafts import on_skeleton, own_skeleton
from ...solvers.character.names import finger_of, is_twist
from ...solvers.ik.controls import ControlRig, MatchedRig, Mechanism, find_misses, pose_controls
from ...solvers.maths import rotations
from ...solvers.maths.vectors import Floats, column_lengths, determinant, length
from ..clip.reading import read_keyed_motion
from ..clip.rekeying import rekey_motion, write_change
from ..clip.sampling import sample_pose, with_matrices
from ..clip.writing import key_motion
from ..fcurves.curves import Curves, set_keys
from . import misses, probed, rigify
from .armature import pose_bones, read_skeleton
from .ik_probe import probe_shrinkage
from .influences import check_keys_rule, driven_bones
from .snapshots import Setup
from .wiring import read_deforming_body

CHECKED_FRAMES = 16  # Of a clip that was solved in closed form.
ROUNDING = 1e-5  # What float32 poses are off by, as a share of the largest value.


def control_rig(obj: Object) -> ControlRig | None:
    """The armature as a control rig, if constraints or drivers move its limbs or what carries those."""
    if rigify.is_generated(obj) and (rig := rigify.read_control_rig(obj)):
        return rig
    if not (driven := driven_bones(obj)):
        return None
    skeleton = read_skeleton(obj)
    body = read_deforming_body(obj, skeleton)
    limbs = [path for path in paired_limbs(body) if len(path) > 1]
    # A twist bone or a finger may end a path, and its constraint makes no control rig.
    names = [body.names[bone] for path in limbs for bone in path] or body.names
    moving = skeleton.only(skeleton.index(it) for it in names if not (is_twist(it) or finger_of(it))).names
    return None if driven.keys().isdisjoint(moving) else ControlRig(skeleton, body)


def rig_for(obj: Object, bones: Iterable[str], character: Character) -> ControlRig | None:
    """The control rig through which these bones are keyed. A plain armature is one if any is constrained."""
    rig = control_rig(obj)
    if rig is None and not driven_bones(obj).keys().isdisjoint(bones):
        rig = ControlRig(*[read_skeleton(obj)] * 2)
    return rig and replace(rig, character=character)


def read_body(obj: Object) -> Skeleton:
    """An armature's skeleton or, for a control rig, its plain body skeleton."""
    rig = control_rig(obj)
    return rig.body if rig else read_skeleton(obj)


def limb_bones(rig: ControlRig) -> set[str]:
    """The body's limb bones: those that both FK and IK controls pose."""
    if not isinstance(rig, MatchedRig):
        limbs = (*rig.character.legs, *rig.character.arms)
        return {name for limb in limbs for name in limb.bones if name in rig.body.names}
    rotated = [bones[0] for bones in rig.rotation_controls.values()]
    in_limbs = {bone for ik in rig.limbs for bone in ik.limb.bones}
    return {name for name in rotated if rotated.count(name) > 1} | in_limbs


def left_to_rig(obj: Object, rig: ControlRig, body: Skeleton) -> set[str]:
    """The bones of a body that the rig poses well without keys of their own, such as its twist bones."""
    if isinstance(rig, MatchedRig):
        return set(body.names)
    own, bones = own_skeleton(body), pose_bones(obj)
    pairs = ((name, own.names[parent]) for name, parent in zip(own.names, own.parents, strict=True))
    return {name for name, parent in pairs if bones[name].parent != bones[parent]}.union(driven_bones(obj))


def size_of(obj: Object, rig: ControlRig) -> Floats:
    """(3,): the scale of the body's root, which is the character's size."""
    if isinstance(rig, MatchedRig):
        return np.array(pose_bones(obj)[rig.root].scale)
    return np.full(3, probed.size_at_rest(obj, rig))


def check_controls_rule(obj: Object, rig: ControlRig, bones: Collection[str]) -> None:
    """Raises unless new keys on the controls of these bones would show."""
    known = rig.controls_of(bones) - {ik.upper for ik in rig.limbs} if isinstance(rig, MatchedRig) else ()
    check_keys_rule(obj, known)


def read_controlled(
    obj: Object, rig: ControlRig, body: Skeleton, frames: Floats, rate: float
) -> tuple[Motion, Mechanism | ControlRig]:
    """Samples the motion of `body` and, where that is known, of the mechanism behind it and the limbs."""
    if not isinstance(rig, MatchedRig):
        own = own_skeleton(body)
        sample = sample_pose(obj, own.names, frames)
        size = np.cbrt(determinant(sample.matrices[:, :1, :3, :3]))[..., None, None]
        sample.matrices[..., :3, :3] = rotations.to_matrix(rotation_of(sample.matrices[..., :3, :3])) * size
        rest = replace(Motion.at_rest(own, len(frames), rate), placement=sample.placement)
        return on_skeleton(with_matrices(rest, sample.matrices), body), rig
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
    obj: Object, mechanism: Mechanism | ControlRig, body: Motion, frames: Floats, span: range | None
) -> list[FCurve]:
    """Rekeys the limb controls, and those that position the body, to match `body` in `span`."""
    if isinstance(mechanism, ControlRig):
        part = slice(span.start, span.stop) if span else slice(None)
        return probed.rekey_body(obj, mechanism, body[part], frames[part], frames)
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
    obj: Object, mechanism: Mechanism | ControlRig, was: Motion, part: Motion, frames: Floats, every: Floats
) -> list[FCurve]:
    """Rekeys the controls so that the body, read as `was`, takes on the channels of `part`.

    All three motions are at `frames`, a subset of the clip's frames `every`. The torso, the spine and the
    head rotate too. Only the change is added, so that a control that did not match the body does not jump.
    """
    if isinstance(mechanism, ControlRig):
        return probed.rekey_body(
            obj, mechanism, replace(was.including(part), placement=was.placement), frames, every
        )
    bones, shrinkage = was.skeleton.names, probe_shrinkage(obj, mechanism.rig)
    before = pose_controls(mechanism, was, bones, shrinkage, was=was)
    after = pose_controls(mechanism, was.including(part), bones, shrinkage, was=was)
    return write_change(obj, before, after, frames, every)


def plan_keys(
    obj: Object, rig: ControlRig, body: Motion, frames: Floats, keeps_curves: bool = False
) -> Callable[[], None]:
    """Solves the controls for a body's whole motion. The function that it returns keys the assigned action.

    With `keeps_curves`, the rig's switches will be as the action that is now assigned has them.
    """
    if isinstance(rig, MatchedRig):
        return partial(_key_matched, obj, rig, _matched_controls(obj, rig, body), body, frames)
    return partial(probed.key_posed, obj, probed.posed_anew(obj, rig, body, frames, keeps_curves), frames)


def _matched_controls(obj: Object, rig: MatchedRig, body: Motion) -> Motion:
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


def _key_matched(obj: Object, rig: MatchedRig, controls: Motion, body: Motion, frames: Floats) -> None:
    """Keys the result of `_matched_controls`, and the body's other controls at rest, and checks the pose."""
    bones = body.skeleton.names
    posing = rig.controls_of(bones)
    resting = rigify.controls_behind(obj, bones) - posing
    key_motion(obj, Motion.at_rest(rig.skeleton, 1, controls.rate), frames[:1], resting)
    key_motion(obj, controls, frames, posing)
    curves = Curves(obj)
    for bone in pose_bones(obj):
        for name in sorted(set(rigify.SPACES).intersection(bone.keys())):
            curve = curves.new(f'{bone.path_from_id()}["{name}"]', 0, bone.name)
            set_keys(curve, frames[:1], np.array([float(bone[name])]), "CONSTANT")
    checked = np.unique(np.linspace(0, len(frames) - 1, CHECKED_FRAMES).astype(int))
    shown = read_controlled(obj, rig, body.skeleton, frames[checked], body.rate)[0]
    wanted, got = map(probed.in_armature, (body[checked], shown))
    misses.remark(find_misses(body.skeleton, rig.character, (wanted, wanted, got), frames[checked], bones))
