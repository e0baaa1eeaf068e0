"""Solves a control rig's FK and IK controls from the body's pose, in armature space.

A stretchy IK changes the lengths of a limb's bones, so the controls' scales and the knees make up for that.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ...animation import Motion, concatenate, posed
from ...maths import rotations
from ...maths.vectors import Floats, compose, cross, dot, length, reject, scaled, unit
from .following import BoneTransforms, Follower
from .rig import ConstraintKind, CopyConstraint, IkLimb, MatchedRig, Mechanism, Shrinkage

FRAMES_AT_ONCE = 4096
MIN_GROWTH = 2e-4  # A share of a limb's length. Less is rounding, and no reason to key a scale.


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
    shrinkage, parts = {ik: shrinkage[ik] for ik in mechanism.rig.limbs_among(bones)}, []
    for start in range(0, len(body), FRAMES_AT_ONCE):
        frames = slice(start, start + FRAMES_AT_ONCE)
        part, before = BoneTransforms(body[frames]), was and was[frames]
        parts.append(_pose_part(mechanism[frames], part, bones, shrinkage, tweak, before))
    return concatenate(parts)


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
    orientations, heads = _goals(rig, now, body, bones, hinges)
    if was:
        orientations |= _relative_goals(rig, now, body, BoneTransforms(was), bones)
    joints = {ik: [heads[rig.joints[name]] for name in ik.limb.bones] for ik in shrinkage}
    for ik in filter(attrgetter("tweak"), shrinkage) if tweak else ():
        error = scaled(_knee_error(joints[ik], shrinkage[ik]), _ik_weight(mechanism, ik))
        heads[ik.tweak] = hinges[ik].true_knee - error
    # Where the hips end up relative to the torso depends on the spine, so that is posed first.
    hips, trial = rig.joints[rig.hips], Follower(mechanism, now, orientations, heads)
    heads[rig.torso] = trial.target_of(rig.torso).head + body.head(rig.hips) - trial.target_of(hips).head
    follower = Follower(mechanism, now, orientations, heads)
    result = _posed_by(follower, now, {*orientations, *heads, *(link.bone for link in rig.links)})

    controls, names = rig.controls_of(bones), now.motion.skeleton.names
    is_rotated = np.isin(names, [*controls.intersection(orientations)])[:, None]
    is_moved = np.isin(names, [*controls.intersection(heads)])[:, None]
    return replace(
        mechanism.motion,
        rotations=np.where(is_rotated, result.rotations, now.motion.rotations),
        locations=np.where(is_moved, result.locations, now.motion.locations),
        scales=_control_scales(rig, now, joints, shrinkage),
    )


def _posed_by(follower: Follower, now: BoneTransforms, names: set[str]) -> Motion:
    """The mechanism's motion, with those of these bones that it has at the follower's targets."""
    skeleton, heads, axes = now.motion.skeleton, {}, {}
    for name in names.intersection(skeleton.names):
        bone, target = skeleton.index(name), follower.target_of(name)
        heads[bone] = target.head
        axes[bone] = compose(rotations.to_matrix(target.change), now.pose.axes[:, bone])
    return posed(now.motion, heads, axes)


def _ik_weight(mechanism: Mechanism, ik: IkLimb) -> Floats:
    """(frames,): how far a limb follows its IK controls, and not its FK ones."""
    link = CopyConstraint(mechanism.rig.joints[ik.limb.upper], ConstraintKind.TRANSFORM, ik.upper)
    return mechanism.weights[:, mechanism.rig.links.index(link)]


def _goals(
    rig: MatchedRig,
    now: BoneTransforms,
    body: BoneTransforms,
    bones: Collection[str],
    hinges: Mapping[IkLimb, _Hinge],
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The targets by bone name: rotations from rest (frames, 4), and heads (frames, 3) of those that move."""
    wanted = {name: body.rotation(name) for name in bones}
    orientations, heads = {rig.root: body.rotation(rig.root)}, {rig.root: body.head(rig.root)}
    for ik, hinge in hinges.items():
        upper, lower, end = ik.limb.bones
        wanted[upper], wanted[lower], whole, knee, _ = hinge
        for name, head in zip(ik.limb.bones, (body.head(upper), knee, body.head(end)), strict=True):
            orientations[rig.joints[name]], heads[rig.joints[name]] = wanted[name], head
        orientations[ik.upper] = whole
        heads[ik.pole] = knee + rotations.rotate(whole, now.rest(ik.pole) - body.rest(lower))
        # A foot keeps any roll that other controls give it.
        change = rotations.multiply(wanted[end], rotations.conjugate(now.rotation(ik.effector)))
        orientations[ik.end] = rotations.multiply(change, now.rotation(ik.end))
        heads[ik.end] = body.head(end) + rotations.rotate(change, now.head(ik.end) - now.socket(ik.effector))
    for control, sources in rig.rotation_controls.items():
        if sources[0] in bones and control not in orientations:
            first, last = wanted[sources[0]], wanted.get(sources[-1], wanted[sources[0]])
            orientations[control] = rotations.slerp(first, last, 0.5) if len(sources) > 1 else first
    if rig.hips in bones:
        orientations[rig.torso] = wanted[rig.hips]
    return orientations, heads


def _relative_goals(
    rig: MatchedRig, now: BoneTransforms, body: BoneTransforms, was: BoneTransforms, bones: Collection[str]
) -> dict[str, Floats]:
    """Rotations for the controls outside IK limbs: each changes as its bone has since the pose `was`."""
    in_limbs = {name for ik in rig.limbs for name in ik.limb.bones}
    leaders = {control: sources[0] for control, sources in rig.rotation_controls.items()}
    orientations = {}
    for control, name in (leaders | {rig.torso: rig.hips}).items():
        if name in bones and name not in in_limbs:
            change = rotations.multiply(body.rotation(name), rotations.conjugate(was.rotation(name)))
            orientations[control] = rotations.multiply(change, now.rotation(control))
    return orientations


def _hinged(body: BoneTransforms, ik: IkLimb, max_reach: float) -> _Hinge:
    """Fits the limb to its IK's model: a hinge that bends one way, with both ends kept in position.

    Rather than extend beyond `max_reach` of its length, the IK stays bent and stretches.
    """
    hip, knee, ankle = map(body.head, ik.limb.bones)
    rest_thigh, rest_shin = np.diff([body.rest(name) for name in ik.limb.bones], axis=0)
    skeleton = body.motion.skeleton
    own_x = skeleton.rest_axes[skeleton.index(ik.limb.lower), :, 0]  # For a limb that rests straight.
    rest_axis = unit(cross(unit(rest_thigh), unit(rest_shin)) + 1e-6 * own_x)
    line = unit(ankle - hip)
    axis = unit(reject(rotations.rotate(body.rotation(ik.limb.upper), rest_axis), line))
    base, out = hip + scaled(line, dot(knee - hip, line)), length(reject(knee - hip, line))
    reduced_length = 1 / (1 / length(knee - hip) + 1 / length(ankle - knee))
    min_out = reduced_length * np.sin(2 * np.arccos(min(max_reach, 1)))
    true_knee, knee = (base + scaled(cross(line, axis), it) for it in (out, np.maximum(out, min_out)))

    def aimed(rest: Floats, goal: Floats) -> Floats:
        return rotations.from_matrix(rotations.aligning(rest, rest_axis, goal, axis))

    thigh, shin = aimed(rest_thigh, knee - hip), aimed(rest_shin, ankle - knee)
    return _Hinge(thigh, shin, aimed(rest_thigh + rest_shin, line), knee, true_knee)


def _control_scales(
    rig: MatchedRig,
    now: BoneTransforms,
    limbs: Mapping[IkLimb, list[Floats]],
    shrinkage: Mapping[IkLimb, Shrinkage],
) -> Floats:
    """Scales (frames, bones, 3) in which each limb's first FK and IK controls give it its length.

    `limbs` has the paths (frames, 3) of each one's three joints.
    """
    scales, index = now.motion.scales.copy("F"), now.motion.skeleton.index
    # A bone's FK control comes before its IK control.
    fk_controls = {sources[0]: control for control, sources in reversed(list(rig.rotation_controls.items()))}
    for ik, (reaches, factors, _) in shrinkage.items():
        joints, chain = limbs[ik], [fk_controls[name] for name in ik.limb.bones]
        size, rest = _chain_length(joints), _chain_length(list(rig.body.rest_heads[ik.limb.joints(rig.body)]))
        shrunk = np.interp(length(joints[2] - joints[0]) / size, reaches, factors)
        unscaled = rest * now.size(now.parent(ik.upper) or rig.root)
        scales[:, index(ik.upper)] = (size / (unscaled * shrunk))[:, None]
        growth = size / _chain_length([now.head(name) for name in chain])
        if np.abs(growth - 1).max() > MIN_GROWTH:
            scales[:, index(chain[0])] *= growth[:, None]
    return scales


def _knee_error(joints: list[Floats], shrinkage: Shrinkage) -> Floats:
    """The IK's knee position error (frames, 3), from shrinking one bone more than the other."""
    hip, knee, ankle = joints
    size, span, line = _chain_length(joints), length(ankle - hip), unit(ankle - hip)
    thigh = size * np.interp(span / size, shrinkage.reaches, shrinkage.upper_shares)
    along = (span**2 + thigh**2 - (size - thigh) ** 2) / (2 * span)
    out = np.sqrt(np.maximum(thigh**2 - along**2, 0))
    return hip + scaled(line, along) + scaled(unit(reject(knee - hip, line)), out) - knee


def _chain_length(joints: list[Floats]) -> Floats:
    return np.asarray(length(np.diff(joints, axis=0)).sum(axis=0))
