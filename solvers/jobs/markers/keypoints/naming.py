"""Tells a take of keypoints from one of markers, and gives the keypoints their sites."""

import re
from collections.abc import Sequence

import numpy as np

from ....character.anatomy import SIDES
from ....character.keypoints import keypoint_name
from ....maths.vectors import length
from ..catalogue import sites
from ..layout import Assignment, Layout, MarkerSet, match_marker_set
from ..take import Take, is_unlabelled

KEYPOINTS = "Keypoints"  # The name of their marker set.
# By keypoint, without its side. Those that move on their segments, or are hard to see, weigh less.
MIDDLE = {
    "Head": ("top of the head", 0.5),
    "Nose": ("nose", 0.5),
    "Jaw": ("jaw", 0.5),
    "Skull": ("skull", 1),
    "Neck": ("neck", 0.3),
    "Spine3": ("upper spine", 0.3),
    "Spine2": ("middle spine", 0.3),
    "Spine1": ("lower spine", 0.3),
    "Pelvis": ("pelvis", 1),
    "Hip": ("between the hips", 0.3),
}
SIDED = {
    **{joint: (joint.lower(), 1) for joint in ("Shoulder", "Elbow", "Wrist", "Hip", "Knee", "Ankle", "Ball")},
    **dict.fromkeys(("Eye", "EyeInner", "EyeOuter"), ("eye", 0.3)),
    "Ear": ("ear", 0.5),
    "Mouth": ("mouth", 0.3),
    "Collar": ("collarbone", 0.3),
    "Palm": ("palm", 0.3),
    "HandEnd": ("end of the hand", 0.1),
    "Thumb": ("thumb", 0.1),
    "ThumbEnd": ("end of the thumb", 0.1),
    **dict.fromkeys(("Index", "Index1"), ("index knuckle", 0.3)),
    "Middle1": ("middle knuckle", 0.3),
    "Ring1": ("ring knuckle", 0.3),
    **dict.fromkeys(("Pinky", "Pinky1"), ("little knuckle", 0.3)),
    "Heel": ("heel", 0.5),
    "BigToe": ("big toe", 0.5),
    "SmallToe": ("small toe", 0.5),
}
ON_THE_FACE = re.compile(r"(?i)eye|brow|nose|lip|mouth|chin|jaw|face")
LIMBS = ("Shoulder", "Elbow", "Wrist"), ("Hip", "Knee", "Ankle")
MOST = 0.75
ONLY_ESTIMATED = frozenset(("Nose", "LEye", "LCollar"))  # No laboratory has markers of these names.
# Hip joints are under 0.65 of a thigh apart, and markers on the trochanters over 0.75.
WIDEST_HIPS = 0.72


def keypoint_set(labels: Sequence[str]) -> MarkerSet:
    """The sites of those labels that name keypoints. Fingers have none, but for their knuckles."""
    layout = {}
    for label in labels:
        name = keypoint_name(label)
        side = next((it for it in SIDES if name[:1] == it[0] and name[1:] in SIDED), "")
        if side or name in MIDDLE:
            part, weight = SIDED[name[1:]] if side else MIDDLE[name]
            site = f"{side} keypoint, {part}" if side else f"Keypoint, {part}"
            layout[label] = Assignment(sites()[site], weight)
        elif ON_THE_FACE.search(label):
            layout[label] = Assignment(sites()["Head, anywhere"], 0.1)
    return MarkerSet(KEYPOINTS, layout)


def are_keypoints(take: Take) -> bool:
    """Whether most labels name keypoints, those of both arms or legs among them, and the hips are joints.

    Some laboratories call the markers on one side of each joint by the same names.
    """
    columns = {keypoint_name(label): column for column, label in enumerate(take.labels)}
    named = [label for label in take.labels if not is_unlabelled(label)]
    known = [label for label in named if keypoint_name(label) or ON_THE_FACE.search(label)]
    has_limbs = [all(side + joint in columns for side in "LR" for joint in limb) for limb in LIMBS]
    if len(known) < MOST * len(named) or not any(has_limbs):
        return False
    if not has_limbs[1] or not ONLY_ESTIMATED.isdisjoint(columns):
        return True
    left, right, knee = (take.points[:, columns[it]] for it in ("LHip", "RHip", "LKnee"))
    widths, thighs = length(left - right), length(left - knee)
    return bool(np.sum(widths > WIDEST_HIPS * thighs) <= np.sum(widths <= WIDEST_HIPS * thighs))


def layout_for(take: Take, sets: Sequence[MarkerSet]) -> Layout:
    """The sites that a take's labels mean: as keypoints, or else by the marker sets."""
    return keypoint_set(take.labels).layout if are_keypoints(take) else match_marker_set(take.labels, sets)[1]
