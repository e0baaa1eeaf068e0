"""Detects the fingers, and a hand's orientation from their joints."""

import numpy as np

from ..animation import Limb, Skeleton
from ..maths.vectors import Flags, Floats, dot, length, reject, unit
from .names import FINGER_WORDS, finger_of, is_helper

# From the wrist, in forearms. Knuckles are at about 0.4, and the bones of the palm start nearer.
MIN_KNUCKLE_DISTANCE = 0.25
MIN_FINGERS = 4  # With the thumb.
THUMB_GAP = 1.3  # The least ratio of the thumb's distance from its neighbour to any finger's.
FINGER_BONES = 3


def find_fingers(skeleton: Skeleton, arm: Limb) -> dict[str, tuple[str, ...]]:
    """Each finger's two or three bones, from its knuckle out. Goes by names, or else by shape.

    A finger of one bone is a placeholder, as in captures that have no fingers.
    """
    hand = skeleton.subtrees([skeleton.index(arm.end)])[1:]
    chains = {
        finger: [bone for bone in hand if finger_of(skeleton.names[bone]) == finger]
        for finger in FINGER_WORDS
    }
    chains = chains if any(chains.values()) else _fingers_by_shape(skeleton, arm)
    away, fingers = _beyond_palm(skeleton, arm), {}
    for finger, chain in chains.items():
        # A thumb starts at the wrist. Any other bone that does is a part of the palm.
        bones = [bone for bone in chain if chain[0] in skeleton.ancestry(bone)]
        bones = bones if finger == "Thumb" else [bone for bone in bones if away[bone]] or bones
        if len(bones) > 1:
            fingers[finger] = tuple(skeleton.names[bone] for bone in bones[:FINGER_BONES])
    return fingers


def _fingers_by_shape(skeleton: Skeleton, arm: Limb) -> dict[str, list[int]]:
    knuckles, directions = _knuckles(skeleton, arm), hand_directions(skeleton, arm)
    if directions is None:
        return {}
    from_the_thumb = sorted(knuckles, key=lambda bone: -float(dot(skeleton.rest_heads[bone], directions[1])))
    pairs = [(knuckles[0], it) for it in knuckles[1:]] + [(knuckles[-1], it) for it in knuckles[:-1]]
    shared = {bone for pair in pairs for bone in skeleton.common_ancestors(pair)}
    fingers = (skeleton.subtrees([bone]) for bone in from_the_thumb)
    tips = (max(finger, key=lambda bone: len(skeleton.ancestry(bone))) for finger in fingers)
    chains = ([bone for bone in skeleton.ancestry(tip) if bone not in shared] for tip in tips)
    return dict(zip(FINGER_WORDS, chains, strict=False))


def hand_directions(skeleton: Skeleton, arm: Limb) -> tuple[Floats, Floats] | None:
    """Two unit vectors (3,) at rest: towards the knuckles, and across them towards the thumb.

    None if the fingers are too few, or none stands apart as a thumb does.
    """
    offsets = skeleton.rest_heads[_knuckles(skeleton, arm)] - skeleton.rest_heads[skeleton.index(arm.end)]
    if len(offsets) < MIN_FINGERS:
        return None
    gaps = np.sort(length(offsets[:, None] - offsets), axis=1)[:, 1]
    thumb = int(gaps.argmax())
    if gaps[thumb] <= THUMB_GAP * np.delete(gaps, thumb).max():
        return None
    fingers = np.delete(offsets, thumb, axis=0)
    along = unit(fingers.mean(axis=0))
    across = np.linalg.svd(reject(fingers, along))[2][0]
    return along, across if dot(across, offsets[thumb]) > 0 else -across


def _beyond_palm(skeleton: Skeleton, arm: Limb) -> Flags:
    """(bones,): whether each bone's head is far enough from the wrist to be a knuckle."""
    _, elbow, wrist = arm.joints(skeleton)
    distances = length(skeleton.rest_heads - skeleton.rest_heads[wrist])
    return np.asarray(distances > MIN_KNUCKLE_DISTANCE * distances[elbow])


def _knuckles(skeleton: Skeleton, arm: Limb) -> list[int]:
    """The first joint of each finger that is well away from the wrist."""
    wrist, away = skeleton.index(arm.end), _beyond_palm(skeleton, arm)
    hand = skeleton.subtrees([wrist])
    joints = {bone for bone in hand if away[bone] and not is_helper(skeleton.names[bone])}
    firsts = [bone for bone in sorted(joints) if joints.isdisjoint(skeleton.ancestry(bone)[:-1])]
    # A bone on its own is a prop or a socket.
    return [bone for bone in firsts if bone in skeleton.parents or skeleton.parents[bone] != wrist]
