"""Gives a rig a body with mass. It goes by the clip's poses, since the rest pose may not stand."""

from collections.abc import Sequence

import numpy as np

from ...animation.kinematics import forward_kinematics
from ...animation.motion import Motion
from ...animation.skeleton import Skeleton
from ...character import Character
from ...character.pelvis import pelvis_bone
from ...contacts.soles import Sole, track_feet
from ...errors import ClipError
from ...maths.vectors import length
from .body import MassModel
from .segments import creature, person

MAX_LOOKS = 100  # frames


def massive_bones(skeleton: Skeleton, character: Character) -> list[str]:
    """The bones that `fit_body` needs, besides the legs and all their ancestors."""
    if character.is_humanoid:
        return [
            *(arm.end for arm in character.arms),
            *character.neck,
            *([character.head] if character.head else []),
        ]
    hips = pelvis_bone(skeleton, character.legs)
    return [skeleton.names[bone] for bone in skeleton.subtrees([hips])]


def fit_body(
    motion: Motion, soles: Sequence[Sole], character: Character, mass: float, metres: float
) -> MassModel:
    """Fits a person's or creature's segments of `mass` kg in all, in a world whose unit is `metres`."""
    if not mass > 0:
        raise ClipError(f"A body of {mass:g} kg needs no force: enter its Mass, in kilograms")
    some, skeleton = motion[:: len(motion) // MAX_LOOKS + 1], motion.skeleton
    pose, feet = forward_kinematics(some), track_feet(some, soles)
    if character.is_humanoid:
        tops = [character.head] if character.head else [arm.upper for arm in character.arms]
        top = pose.heads[:, [skeleton.index(bone) for bone in tops]].mean(axis=1)
        frame = int(length(top - feet.pelvis).argmax())
        balls = {foot.leg: foot.ball[frame] for foot in feet.each}
        segments = person(skeleton, pose.heads[frame], character, [balls[leg] for leg in character.legs])
    else:
        frame = len(some) // 2
        segments = creature(skeleton, pose.heads[frame], [sole.leg for sole in soles], feet.leg_length)
    names, masses, centres, spreads = zip(*segments, strict=True)
    bones = [skeleton.index(name) for name in names]
    to_bones = np.linalg.pinv(pose.axes[frame, bones])  # A limb may be hidden by a scale of zero.
    offsets = np.einsum("sij,sj->si", to_bones, centres - pose.heads[frame, bones])
    return MassModel(
        names, mass * np.array(masses) / sum(masses), offsets, to_bones @ np.array(spreads), metres
    )
