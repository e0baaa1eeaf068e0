"""Plays a clip's channels on another copy of its skeleton.

Importers give one skeleton different sizes, and either different rest poses or different bone axes.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from ..maths import rotations
from ..maths.vectors import Floats, length, transform
from .limb import Limb, rest_length
from .motion import Motion
from .skeleton import Skeleton

MAX_MISMATCH, SAME_POSITION = 0.02, 0.002  # leg lengths


def mismatch(
    own: Skeleton, other: Skeleton, legs: Sequence[Limb], body: Sequence[int], free: Collection[int]
) -> str:
    """Why the other skeleton's `body` is not this one's, or nothing. `free` bones may be anywhere."""
    shared = shared_bones(own, other, free)
    for bone in body:
        if own.names[bone] not in other.names:
            return f'it has no bone "{own.names[bone]}"'
        if bone not in shared and bone not in free:
            return f'its "{own.names[bone]}" has another parent'
    other = replace(other, rest_axes=other.rest_axes @ _axis_changes(own, other, legs))
    offsets = _offsets(own, list(shared)) / rest_length(own, legs)
    misses = length(offsets - _offsets(other, list(shared.values())) / rest_length(other, legs))
    worst = own.names[list(shared)[misses.argmax()]]
    return f'its "{worst}" is placed differently' if misses.max() > MAX_MISMATCH else ""


def shared_bones(own: Skeleton, other: Skeleton, free: Collection[int]) -> dict[int, int]:
    """Own bone -> the other skeleton's, for those with the same name and parent that are not `free`."""
    theirs = {link: bone for bone, link in _links(other).items()}
    return {bone: theirs[link] for bone, link in _links(own).items() if link in theirs and bone not in free}


def with_axes_of(own: Skeleton, clip: Motion, legs: Sequence[Limb]) -> Motion:
    """The same movement, with the bones' axes that `own` has wherever the two rest alike."""
    changes = _axis_changes(own, clip.skeleton, legs)
    if len(bones := _not_identity(changes)) == 0:
        return clip
    locations, quaternions = clip.locations.copy("F"), clip.rotations.copy("F")
    locations[:, bones] = transform(changes[bones].swapaxes(1, 2), locations[:, bones])
    quaternions[:, bones, 1:] = transform(changes[bones].swapaxes(1, 2), quaternions[:, bones, 1:])
    skeleton = replace(clip.skeleton, rest_axes=clip.skeleton.rest_axes @ changes)
    return replace(clip, skeleton=skeleton, locations=locations, rotations=quaternions)


def from_rest_of(own: Skeleton, clip: Motion, shared: dict[int, int]) -> tuple[Floats, Floats]:
    """Locations and rotations (frames, shared, n) that give the clip's poses from `own`'s rest pose."""
    sources = list(shared.values())
    locations, quaternions = clip.locations[:, sources], clip.rotations[:, sources]
    changes = np.linalg.inv(_in_parent(own, list(shared))) @ _in_parent(clip.skeleton, sources)
    if len(bones := _not_identity(changes)):
        locations[:, bones] = transform(changes[bones], locations[:, bones])
        offsets = rotations.from_matrix(changes[bones])
        quaternions[:, bones] = rotations.multiply(offsets, quaternions[:, bones])
    return locations, quaternions


def _axis_changes(own: Skeleton, other: Skeleton, legs: Sequence[Limb]) -> Floats:
    """(other's bones, 3, 3): local rotations to `own`'s axes, where a bone and its children rest alike."""
    theirs, ours = np.array(
        [(other.index(name), bone) for bone, name in enumerate(own.names) if name in other.names]
    ).T
    changes = np.tile(np.eye(3), (len(other), 1, 1))
    if np.array_equal(other.rest_axes[theirs], own.rest_axes[ours]):  # As for clips from one importer.
        return changes
    (own_heads, own_legs), (other_heads, other_legs) = _normalised(own, legs), _normalised(other, legs)
    fit = linalg.orthogonal_procrustes(own_legs, other_legs, check_finite=False)[0].T
    strays = theirs[length(own_heads[ours] @ fit.T - other_heads[theirs]) > SAME_POSITION]
    alike = ~np.isin(theirs, [*strays, *np.array(other.parents)[strays]])
    changes[theirs[alike]] = other.rest_axes[theirs[alike]].swapaxes(1, 2) @ fit @ own.rest_axes[ours[alike]]
    return changes


def _normalised(skeleton: Skeleton, legs: Sequence[Limb]) -> tuple[Floats, Floats]:
    """All heads at rest, and those of the legs, in leg lengths from the legs' centroid."""
    bones = np.ravel([leg.joints(skeleton) for leg in legs])
    heads = (skeleton.rest_heads - skeleton.rest_heads[bones].mean(axis=0)) / rest_length(skeleton, legs)
    joints = heads[bones]
    # Add a point off their plane, since straight legs are coplanar and might be matched by a mirror.
    return heads, np.vstack([joints, np.cross(joints[2] - joints[0], joints[3] - joints[0])])


def _not_identity(matrices: Floats) -> list[int]:
    return [int(index) for index in np.flatnonzero(np.abs(matrices - np.eye(3)).max(axis=(1, 2)) > 1e-5)]


def _links(skeleton: Skeleton) -> dict[int, tuple[str, str]]:
    return {
        bone: (skeleton.names[bone], skeleton.names[parent])
        for bone, parent in enumerate(skeleton.parents)
        if parent >= 0
    }


def _in_parent(skeleton: Skeleton, bones: list[int]) -> Floats:
    """(bones, 3, 3): the bones' rest axes, in their parents' axes."""
    parents = np.array(skeleton.parents)[bones]
    return np.asarray(np.linalg.inv(skeleton.rest_axes[parents]) @ skeleton.rest_axes[bones])


def _offsets(skeleton: Skeleton, bones: list[int]) -> Floats:
    """(bones, 3): their heads at rest, in their parents' axes. No change of the rest pose alters these."""
    parents = np.array(skeleton.parents)[bones]
    offsets = skeleton.rest_heads[bones] - skeleton.rest_heads[parents]
    return transform(np.linalg.inv(skeleton.rest_axes[parents]), offsets)
