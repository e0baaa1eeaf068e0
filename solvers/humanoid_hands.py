"""Finds which way a hand lies from the joints of its fingers, whatever they are called."""

import numpy as np

from .humanoid_names import is_helper
from .limb import Limb
from .skeleton import Skeleton
from .vectors import Floats, dot, length, reject, unit

# From the wrist, in forearms. Knuckles are at about 0.4, and the bones of the palm start nearer.
NEAREST_KNUCKLE = 0.25
FEWEST_FINGERS = 4  # With the thumb.
THUMB_GAP = 1.3  # The least ratio of the thumb's distance from its neighbour to any finger's.


def hand_directions(skeleton: Skeleton, arm: Limb) -> tuple[Floats, Floats] | None:
    """Two unit vectors (3,) at rest: towards the knuckles, and across them towards the thumb.

    None if the fingers are too few, or none stands apart as a thumb does.
    """
    offsets = _knuckles(skeleton, arm)
    if len(offsets) < FEWEST_FINGERS:
        return None
    gaps = np.sort(length(offsets[:, None] - offsets), axis=1)[:, 1]
    thumb = int(gaps.argmax())
    if gaps[thumb] <= THUMB_GAP * np.delete(gaps, thumb).max():
        return None
    fingers = np.delete(offsets, thumb, axis=0)
    along = unit(fingers.mean(axis=0))
    across = np.linalg.svd(reject(fingers, along))[2][0]
    return along, across if dot(across, offsets[thumb]) > 0 else -across


def _knuckles(skeleton: Skeleton, arm: Limb) -> Floats:
    """(fingers, 3), from the wrist: the first joint of each finger that is well away from it."""
    _, elbow, wrist = arm.joints(skeleton)
    offsets = skeleton.rest_heads - skeleton.rest_heads[wrist]
    away = length(offsets) > NEAREST_KNUCKLE * length(offsets[elbow])
    joints = {
        bone for bone in skeleton.carried_by([wrist]) if away[bone] and not is_helper(skeleton.names[bone])
    }
    firsts = [bone for bone in sorted(joints) if joints.isdisjoint(skeleton.lineage(bone)[:-1])]
    # A bone on its own is a prop or a socket.
    knuckles = [bone for bone in firsts if bone in skeleton.parents or skeleton.parents[bone] != wrist]
    return np.asarray(offsets[knuckles])
