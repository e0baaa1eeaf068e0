"""Rests a skin on Z = 0 exactly, on every frame and by all its vertices, in closed form."""

import numpy as np

from ...animation import Motion, forward_kinematics, moved
from ...ik.two_bone import EndEffector, solve_two_bone_ik
from ...maths import signals
from ...maths.vectors import UP, Flags, Floats, Indices, length, scaled
from ..lock.root import pelvis_of
from .sections import FEET, HANDS, PATCHES, end_patches
from .surface import SkinnedClip

GIVE = 0.003  # Metres on an adult. Flesh and soles give a little.
NEAR = 0.08  # Metres: a patch whose coarse shape never gets this low is not looked at.
FOLDED = 0.15, 0.4  # From a hip to its ankle, in thighs.
WIDTH, HANDOVER = 0.04, 0.15  # Seconds: of the smoothing of a lift, and from lying to standing.


def rested(clip: SkinnedClip, coarse: Floats, is_lying: Flags, strength: float) -> Motion:
    """Lifts the body, and then each foot and hand, out of the floor. One that `is_lying` is lowered too.

    `coarse` (patches,) is about the least height of each patch, and `is_lying` is (frames,).
    """
    rate, body = clip.motion.rate, clip.body
    limbs = zip((*body.legs, *body.arms), (*FEET, *HANDS), strict=True)
    ends = {limb: end_patches(section) for limb, section in limbs}

    def lowest(patches: Indices) -> Floats:
        near = patches[coarse[patches] < NEAR]
        return clip.lowest(near) if len(near) else np.full(len(clip.motion), NEAR)

    def cover(depths: Floats) -> Floats:
        return signals.envelope(depths, max(WIDTH * rate, 1))

    def raised(motion: Motion, rise: Floats) -> Motion:
        pelvis = pelvis_of(motion, body.legs)
        return moved(motion, pelvis, scaled(UP, clip.size * rise)) if rise.any() else motion

    heights = {limb: lowest(patches) for limb, patches in ends.items()}
    of_body = lowest(np.setdiff1d(range(PATCHES), np.concatenate([*ends.values()])))
    gap = np.maximum(np.min([of_body, *heights.values()], axis=0), 0)
    lying = 1 - signals.envelope(np.where(is_lying, 0.0, 1.0), HANDOVER * rate)
    rise = strength * cover(np.maximum(-of_body - GIVE, -lying * gap))
    motion = raised(clip.motion, rise)

    pose, goals = forward_kinematics(motion), {}
    for limb, own in heights.items():
        hip, knee, ankle = limb.paths(motion.skeleton, pose)
        # A limb that is folded flat would swing right round for the least lift.
        share = strength * signals.ease(length(ankle - hip) / length(knee - hip), *FOLDED)
        if (lift := share * cover(np.maximum(-own - rise - GIVE, 0))).max() > GIVE:
            axes = pose.axes[:, motion.skeleton.index(limb.end)]
            goals[limb] = EndEffector(ankle + scaled(UP, clip.size * lift), axes)
    if not goals:
        return motion
    motion = solve_two_bone_ik(motion, goals)
    heads = forward_kinematics(motion).heads
    misses = (
        goal.position[:, 2] - heads[:, motion.skeleton.index(limb.end), 2] for limb, goal in goals.items()
    )
    left = cover(
        np.maximum(np.max([*misses], axis=0) / clip.size - GIVE, 0)
    )  # A straight limb may fall short.
    return raised(motion, left)
