"""Solves a control rig's FK and IK controls from the body's pose, in armature space."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ...animation.kinematics import posed
from ...animation.motion import Motion, concatenate
from ...maths import rotations
from ...maths.vectors import Floats, compose, cross, dot, length, reject, scaled, unit
from .following import BoneTransforms, Follower
from .rig import ControlRig, CopyConstraint, IkLimb, Linkage, Mechanism, Shrinkage
from .stretch import control_scales, knee_error

FRAMES_AT_ONCE = 4096


class _Hinge(NamedTuple):
    """A limb as a hinge: the rotations of its two bones and of the whole, and its IK and skin knees."""

    thigh: Floats
    shin: Floats
    whole: Floats
    knee: Floats
    true_knee: Floats


def pose_controls(
    mechanism: Mechanism,
    body: Motion,
    bones: Collection[str],
    shrinkage: Mapping[IkLimb, Shrinkage],
    tweak: bool = False,
    was: Motion | None = None,
) -> Motion:
    """The mechanism's motion, with both the FK and the IK controls of these `bones` matching the body.

    The torso control positions the hips even if they are not among them. Only controls change, and
    those of knees and elbows only with `tweak`. Given the body as it `was`, the controls that are no
    part of an IK limb rotate by as much as their bones have, and so keep what other controls add.
    """
    parts = (slice(start, start + FRAMES_AT_ONCE) for start in range(0, len(body), FRAMES_AT_ONCE))
    shrinkage = {ik: shrinkage[ik] for ik in mechanism.rig.limbs_among(bones)}
    return concatenate(
        [
            _pose_part(mechanism[it], BoneTransforms(body[it]), bones, shrinkage, tweak, was and was[it])
            for it in parts
        ]
    )


def _pose_part(
    mechanism: Mechanism,
    body: BoneTransforms,
    bones: Collection[str],
    shrinkage: Mapping[IkLimb, Shrinkage],
    tweak: bool,
    was: Motion | None,
) -> Motion:
    rig, now = mechanism.rig, BoneTransforms(mechanism.motion)
    hinges = {ik: _hinged(body, ik, shrinkage[ik].reaches[-1] if tweak else 1) for ik in shrinkage}
    turns, heads = _goals(rig, now, body, bones, hinges)
    if was:
        turns |= _relative_goals(rig, now, body, BoneTransforms(was), bones)
    joints = {ik: [heads[rig.joints[name]] for name in ik.limb.bones] for ik in shrinkage}
    for ik in filter(attrgetter("tweak"), shrinkage) if tweak else ():
        error = scaled(knee_error(joints[ik], shrinkage[ik]), _ik_in_use(mechanism, ik))
        heads[ik.tweak] = hinges[ik].true_knee - error
    # Where the hips end up relative to the torso depends on the spine, so that is posed first.
    hips, trial = rig.joints[rig.hips], Follower(mechanism, now, turns, heads)
    heads[rig.torso] = trial.place(rig.torso).head + body.head(rig.hips) - trial.place(hips).head
    follower, skeleton = Follower(mechanism, now, turns, heads), now.motion.skeleton

    linked = {*turns, *heads, *(link.bone for link in rig.links)}.intersection(skeleton.names)
    targets = {skeleton.index(name): follower.place(name) for name in linked}
    axes = {
        bone: compose(rotations.to_matrix(it.change), now.pose.axes[:, bone]) for bone, it in targets.items()
    }
    result = posed(now.motion, {bone: it.head for bone, it in targets.items()}, axes)

    controls = rig.controls_of(bones)
    is_rotated, is_moved = (
        np.isin(skeleton.names, [*controls.intersection(it)])[:, None] for it in (turns, heads)
    )
    return replace(
        mechanism.motion,
        rotations=np.where(is_rotated, result.rotations, now.motion.rotations),
        locations=np.where(is_moved, result.locations, now.motion.locations),
        scales=control_scales(rig, now, joints, shrinkage),
    )


def _ik_in_use(mechanism: Mechanism, ik: IkLimb) -> Floats:
    rig = mechanism.rig
    return mechanism.weights[
        :, rig.links.index(CopyConstraint(rig.joints[ik.limb.upper], Linkage.CARRIED, ik.upper))
    ]


def _goals(
    rig: ControlRig,
    now: BoneTransforms,
    body: BoneTransforms,
    bones: Collection[str],
    hinges: Mapping[IkLimb, _Hinge],
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The targets by bone name: rotations from rest (frames, 4), and heads (frames, 3) of those that move."""
    wanted = {name: body.turn(name) for name in bones}
    turns, heads = {rig.root: body.turn(rig.root)}, {rig.root: body.head(rig.root)}
    for ik, hinge in hinges.items():
        upper, lower, end = ik.limb.bones
        wanted[upper], wanted[lower], whole, knee, _ = hinge
        for name, head in zip(ik.limb.bones, (body.head(upper), knee, body.head(end)), strict=True):
            turns[rig.joints[name]], heads[rig.joints[name]] = wanted[name], head
        turns[ik.upper] = whole
        heads[ik.pole] = knee + rotations.rotate(whole, now.rest(ik.pole) - body.rest(lower))
        # A foot keeps any roll that other controls give it.
        change = rotations.multiply(wanted[end], rotations.conjugate(now.turn(ik.effector)))
        turns[ik.end] = rotations.multiply(change, now.turn(ik.end))
        heads[ik.end] = body.head(end) + rotations.rotate(change, now.head(ik.end) - now.socket(ik.effector))
    for control, turned in rig.rotation_controls.items():
        if turned[0] in bones and control not in turns:
            first, last = wanted[turned[0]], wanted.get(turned[-1], wanted[turned[0]])
            turns[control] = rotations.slerp(first, last, 0.5) if len(turned) > 1 else first
    if rig.hips in bones:
        turns[rig.torso] = wanted[rig.hips]
    return turns, heads


def _relative_goals(
    rig: ControlRig, now: BoneTransforms, body: BoneTransforms, was: BoneTransforms, bones: Collection[str]
) -> dict[str, Floats]:
    """Rotations for the controls outside IK limbs: each changes as its bone has since the pose `was`."""
    in_limbs = {name for ik in rig.limbs for name in ik.limb.bones}
    leaders = {control: turned[0] for control, turned in rig.rotation_controls.items()} | {
        rig.torso: rig.hips
    }
    return {
        control: rotations.multiply(
            rotations.multiply(body.turn(name), rotations.conjugate(was.turn(name))), now.turn(control)
        )
        for control, name in leaders.items()
        if name in bones and name not in in_limbs
    }


def _hinged(body: BoneTransforms, ik: IkLimb, most_reach: float) -> _Hinge:
    """Fits the limb to its IK's model: a hinge that bends one way, with both ends kept in position.

    Rather than extend beyond `most_reach` of its length, the IK stays bent and stretches.
    """
    hip, knee, ankle = map(body.head, ik.limb.bones)
    rest_thigh, rest_shin = np.diff([body.rest(name) for name in ik.limb.bones], axis=0)
    skeleton = body.motion.skeleton
    rest_axis = unit(
        cross(unit(rest_thigh), unit(rest_shin))
        + 1e-6 * skeleton.rest_axes[skeleton.index(ik.limb.lower), :, 0]
    )
    line = unit(ankle - hip)
    axis = unit(reject(rotations.rotate(body.turn(ik.limb.upper), rest_axis), line))
    base, out = hip + scaled(line, dot(knee - hip, line)), length(reject(knee - hip, line))
    least = (
        1 / (1 / length(knee - hip) + 1 / length(ankle - knee)) * np.sin(2 * np.arccos(min(most_reach, 1)))
    )
    true_knee, knee = (base + scaled(cross(line, axis), it) for it in (out, np.maximum(out, least)))
    thigh, shin, whole = (
        rotations.from_matrix(rotations.aligning(rest, rest_axis, goal, axis))
        for rest, goal in (
            (rest_thigh, knee - hip),
            (rest_shin, ankle - knee),
            (rest_thigh + rest_shin, line),
        )
    )
    return _Hinge(thigh, shin, whole, knee, true_knee)
