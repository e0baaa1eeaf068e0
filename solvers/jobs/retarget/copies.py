"""A clip on a copy of its own character needs no retargeting: its channels fit as they are."""

from collections.abc import Sequence

import numpy as np

from ...animation import Limb, Motion, Skeleton, forward_kinematics, limb_length, posed
from ...contacts.skin import Skin
from ...maths.vectors import LEVEL, column_lengths, length

SAME = 1e-3  # A share of a skeleton's size, and an angle in radians.


def size_as_a_copy(source: Skeleton, target: Skeleton) -> float | None:
    """The target's size over the source's, if it has all of its bones, joined and resting alike."""
    if not set(source.names) <= set(target.names):
        return None
    bones = [target.index(name) for name in source.names]
    parents = [bones[it] if it >= 0 else -1 for it in source.parents]
    heads = source.rest_heads, target.rest_heads[bones]
    size = float(length(heads[1]).max() / length(heads[0]).max())
    is_alike = (
        parents == [target.parents[it] for it in bones]
        and source.inheritance == tuple(target.inheritance[it] for it in bones)
        and length(heads[1] / size - heads[0]).max() < SAME * source.radius
        and np.abs(target.rest_axes[bones] - source.rest_axes).max() < SAME
    )
    return size if is_alike else None


def is_same_skin(source: Skin | None, target: Skin | None, size: float) -> bool:
    """Whether the target has no skin, or the source's at this `size`."""
    if not target or not source or source.points.shape != target.points.shape:
        return not target
    return bool(np.abs(target.points / size - source.points).max() < SAME * np.ptp(source.points))


def copied(motion: Motion, whole: Motion, legs: Sequence[Limb], size: float) -> Motion | None:
    """The motion on a copy of this `size`, of which `whole` is one frame at rest. It faces as the source.

    None if the two objects are mirrored or squashed differently.
    """
    rest = whole.only(map(whole.skeleton.index, motion.skeleton.names))
    axes = rest.placement[0, :3, :3], motion.placement[0, :3, :3]
    scales = column_lengths(axes[0]) / column_lengths(axes[1])
    if np.ptp(scales) > SAME * scales[0] or np.linalg.det(axes[0] @ axes[1]) < 0:
        return None
    order = [motion.skeleton.index(name) for name in rest.skeleton.names]
    result = Motion(
        rest.skeleton,
        motion.rate,
        size * motion.locations[:, order],
        motion.rotations[:, order],
        np.where(rest.scales != 1, rest.scales, motion.scales[:, order]),  # Those are the target's size.
        np.broadcast_to(rest.placement, motion.placement.shape),
    )
    scale = limb_length(result, legs) / limb_length(motion, legs)
    pose, origin = forward_kinematics(motion), rest.placement[0, :3, 3] * LEVEL
    roots = {bone: order[bone] for bone, parent in enumerate(rest.skeleton.parents) if parent < 0}
    heads = {bone: origin + scale * pose.heads[:, theirs] for bone, theirs in roots.items()}
    return posed(result, heads, {bone: scale * pose.axes[:, theirs] for bone, theirs in roots.items()})
