"""Identifies the pelvis bone, by one rule for all jobs."""

from collections.abc import Iterable, Sequence

from ..animation import Limb, Skeleton, rest_joints
from ..errors import RigError
from ..maths.vectors import length
from .names import role_of


def pelvis_bone(skeleton: Skeleton, legs: Sequence[Limb]) -> int:
    """The index of the pelvis that the legs name, or else of a detected one. The skeleton may be partial."""
    pelvis = stated_pelvis(skeleton, legs)
    pelvis = find_pelvis(skeleton, legs) if pelvis is None else pelvis
    if pelvis is None:
        raise RigError("The legs hang from no common bone: parent them to a pelvis")
    return pelvis


def stated_pelvis(skeleton: Skeleton, legs: Sequence[Limb]) -> int | None:
    """The bone that the legs name as their pelvis, if it is their common ancestor in this skeleton."""
    return next((bone for bone in _ancestors(skeleton, legs) if skeleton.names[bone] == legs[0].pelvis), None)


def find_pelvis(skeleton: Skeleton, legs: Sequence[Limb], others: Iterable[str] = ()) -> int | None:
    """The lowest common ancestor of the legs and `others`, or its parent if that is between the hip joints.

    A 3ds Max Biped parents its thighs to the spine, and moving that would leave the pelvis behind.
    """
    ancestors = _ancestors(skeleton, legs)
    for name in others:
        ancestors = [bone for bone in ancestors if bone in skeleton.ancestry(skeleton.index(name))]
    if len(ancestors) < 2 or len(legs) < 2 or role_of(skeleton.names[ancestors[-1]]) in ("hip", "pelvis"):
        return ancestors[-1] if ancestors else None
    hips = rest_joints(skeleton, legs[:2])[0]
    above, below = length(skeleton.rest_heads[ancestors[-2:]] - hips.mean(axis=0))
    margin = 0.1 * length(hips[0] - hips[1])
    return ancestors[-2] if above < margin < below - margin else ancestors[-1]


def has_loose_trunk(skeleton: Skeleton, legs: Sequence[Limb]) -> bool:
    """Whether the rig has a spine that shares no ancestor with the legs, as some baked game rigs do."""
    spine = [name for name in skeleton.names if "spine" in name.lower()]
    return bool(spine) and all(find_pelvis(skeleton, legs, [name]) is None for name in spine)


def _ancestors(skeleton: Skeleton, legs: Sequence[Limb]) -> list[int]:
    return skeleton.common_ancestors(skeleton.parents[skeleton.index(leg.upper)] for leg in legs)
