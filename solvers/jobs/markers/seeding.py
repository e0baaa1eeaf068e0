"""Initial poses from the markers alone, close enough that least squares ends in the right minimum."""

from collections.abc import Sequence

import numpy as np

from ...character import anatomy
from ...character.anatomy import NAMES, SIDES
from ...ik.articulation import Articulation
from ...ik.per_frame import batches
from ...ik.tree import Poses
from ...maths import rotations
from ...maths.vectors import TINY, Floats, dot
from ...progress import Steps, stage
from .body import HUMAN, Body, natural_poses
from .fitting import CAUCHY_SCALE, Observations, refine

HINGE_BENDS = np.radians([10, 45, 85, 125])
LIMBS = [(side + a, side + b) for side in SIDES for a, b in (("Arm", "ForeArm"), ("UpLeg", "Leg"))]
CLOSING_IN = (0.2, 0.08, *[CAUCHY_SCALE] * 5)
HINT = 1e-3  # The weight of what counts only where a segment's own markers are missing.


def poses_from_nothing(
    body: Body, goal: Observations, cauchy_scales: Sequence[float] = CLOSING_IN
) -> Steps[Poses]:
    """Solves each of the goal's frames on its own, with no prior pose. `refine` explains the scales."""
    poses = natural_poses(len(goal.points))
    for part in batches(len(poses)):
        yield 0.2 * part.start / len(poses)
        poses.values[part] = _first_guess(body, goal[part]).values
    return (yield from stage(refine(body, poses, goal, cauchy_scales, settled=0.08), 0.2, 1))


def _first_guess(body: Body, goal: Observations) -> Poses:
    """Fits the pelvis, the chest, the head and then each limb to its markers, each as a rigid piece."""
    points, weights = np.nan_to_num(goal.points), goal.weights
    templates = body.posed(_TEMPLATES, np.float32)
    poses = _fit_hips(body, templates.positions(body.points)[..., 0].T, points, weights)
    points = points - poses.origins[:, None]
    for chain, segments in ((("Spine", "Spine1", "Spine2"), _CHEST), (("Neck", "Head"), ("Head",))):
        posed = body.posed(poses, np.float32)
        _bend_chain(body, poses, posed, points, weights * _on_segments(body, *segments), chain)
    _aim_limbs(body, poses, posed, templates, points, weights)  # The neck has not moved them.
    return poses


def _templates() -> Poses:
    """The natural pose, then one with the limbs straight out for each bend of their hinges."""
    poses = natural_poses(1 + len(HINGE_BENDS))
    for upper, lower in LIMBS:
        hinge = anatomy.angles_of(lower)
        poses.angles[1:, anatomy.angles_of(upper)] = 0
        poses.angles[1:, hinge] = np.copysign(HINGE_BENDS[:, None], anatomy.NATURAL[hinge])
    return poses


_TEMPLATES = _templates()
_CHEST = ("Spine1", "Spine2", "LeftShoulder", "RightShoulder")


def _on_segments(body: Body, *joints: str) -> Floats:
    return np.isin(body.marker_joints, [NAMES.index(joint) for joint in joints]).astype(float)


def _fit_hips(body: Body, standing: Floats, points: Floats, weights: Floats) -> Poses:
    weights = weights * (_on_segments(body, "Hips") + 0.03 * _on_segments(body, *_CHEST) + HINT)
    shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), TINY)
    centres, standing_centres = np.einsum("fm,fmi->fi", shares, points), shares @ standing
    moments = np.einsum("fm,fmi,mj->fij", shares, points - centres[:, None], standing)
    poses = natural_poses(len(points))
    poses.values[:, 3:7] = quaternions = rotations.best_fit(moments + 1e-9 * np.eye(3))
    poses.values[:, :3] = centres - rotations.rotate(quaternions, standing_centres)
    return poses


def _bend_chain(
    body: Body, poses: Poses, posed: Articulation, points: Floats, weights: Floats, chain: tuple[str, ...]
) -> None:
    """Shares among a chain's joints the rotation that best fits its markers, about their centre."""
    joints = [joint for joint in chain if NAMES.index(joint) not in body.locked]
    if not joints or not weights.any():
        return
    first = NAMES.index(joints[0])
    local = _seen_from(posed.axes[anatomy.PARENTS[first]], posed.heads[first], points)
    template = body.markers - body.joints[first]
    # The joint itself counts as a light marker, so that one or two markers still give a direction.
    centres = (weights @ template) / (weights.sum(axis=1, keepdims=True) + 0.3)
    moments = np.einsum("fm,fmi,fmj->fij", weights, local, template - centres[:, None])
    rotation = rotations.to_rotation_vector(rotations.best_fit(moments + HINT * np.eye(3)))
    for joint in joints:
        poses.angles[:, anatomy.angles_of(joint)] = rotation / len(joints)


def _aim_limbs(
    body: Body, poses: Poses, posed: Articulation, templates: Articulation, points: Floats, weights: Floats
) -> None:
    """Tries each limb at a few bends of its hinge, and keeps the one that fits best within the limits."""
    for upper, lower in LIMBS:
        joint, ball, hinge = NAMES.index(upper), anatomy.angles_of(upper), anatomy.angles_of(lower)
        on_limb = HUMAN.is_ancestor[joint, body.marker_joints]
        pulls = weights[:, on_limb]
        local = _seen_from(posed.axes[anatomy.PARENTS[joint]], posed.heads[joint], points[:, on_limb])
        template = (templates.positions(body.points)[:, on_limb].T - templates.heads[joint].T[:, None])[1:]
        natural = rotations.to_matrix(rotations.from_rotation_vector(anatomy.NATURAL[ball]))
        moments = np.tensordot(pulls[..., None] * local, template, (1, 1)).swapaxes(1, 2) + HINT / 5 * natural
        quaternions = rotations.best_fit(moments)
        angles = rotations.to_rotation_vector(quaternions)
        beyond = angles - np.clip(angles, anatomy.LOWEST[ball], anatomy.HIGHEST[ball])
        matched = np.einsum("fbij,fbij->fb", rotations.to_matrix(quaternions), moments)
        costs = pulls @ dot(template, template).T - 2 * matched + 0.02 * dot(beyond, beyond)
        best = costs.argmin(axis=1)
        poses.angles[:, ball] = (angles - beyond)[np.arange(len(best)), best]
        poses.angles[:, hinge] = _TEMPLATES.angles[1 + best][:, hinge]


def _seen_from(axes: Floats, origins: Floats, points: Floats) -> Floats:
    """`points` (frames, markers, 3) in a segment's `axes` (3, 3, frames), from `origins` (3, frames)."""
    return np.asarray((points - origins.T[:, None]) @ axes.transpose(2, 0, 1))
