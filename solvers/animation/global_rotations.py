"""Kinematics of rotations alone, at a fifth of the cost of whole poses. It takes no notice of scales.

A bone's bearing is its rotation (frames, 4) in the world. `facing` is the armature's, or (4,) if still.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from ..maths import rotations
from ..maths.vectors import Floats, once_if_still
from .motion import Motion
from .skeleton import Skeleton


def bearings_of(motion: Motion, bones: Iterable[int], facing: Floats) -> dict[int, Floats]:
    """Bone -> its bearing, for these bones and those that carry them. Under -1 is the `facing`."""
    found = {-1: facing}
    for bone, parent, offset in _links(motion.skeleton, bones):
        found[bone] = rotations.multiply(rotations.multiply(found[parent], offset), motion.rotations[:, bone])
    return found


def rotations_for(motion: Motion, bearings: Mapping[int, Floats], facing: Floats) -> Floats:
    """The motion's rotations, changed to give some bones these bearings. Others follow their parents."""
    found, turns = {-1: facing, **bearings}, motion.rotations.copy("F")
    for bone, parent, offset in _links(motion.skeleton, bearings):
        socket = rotations.multiply(found[parent], offset)
        if bone in bearings:
            turns[:, bone] = rotations.multiply(rotations.conjugate(socket), bearings[bone])
        else:
            found[bone] = rotations.multiply(socket, once_if_still(motion.rotations[:, bone]))
    return turns


def _links(skeleton: Skeleton, bones: Iterable[int]) -> list[tuple[int, int, Floats]]:
    """From the root down: a bone, the one that turns it or else -1, and its rest (4,) relative to that."""
    parents = np.where([rule.rotation for rule in skeleton.inheritance], skeleton.parents, -1)
    rest = np.vstack([rotations.from_matrix(skeleton.rest_axes), rotations.IDENTITY])
    offsets = rotations.multiply(rotations.conjugate(rest[parents]), rest[:-1])
    walk = sorted({link for bone in bones for link in skeleton.lineage(bone)})
    return [(bone, int(parents[bone]), offsets[bone]) for bone in walk]
