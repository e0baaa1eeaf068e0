"""Preserves contacts through an edit: limb IK puts planted ends back where they belong."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..animation.kinematics import forward_kinematics, posed, rotation_of
from ..animation.limb import Limb
from ..animation.motion import Motion
from ..ik.two_bone import EndEffector, solve_two_bone_ik
from ..maths import rotations, signals
from ..maths.vectors import Flags, Floats, compose, inverse, scaled


@dataclass(frozen=True, eq=False)
class Hold:
    """Where a limb's end belongs while it is `planted` (frames,): its world `position` and `axes`.

    Those are (frames, 3) and (frames, 3, 3), as are the `digit_axes` of a toe that is to be held too. With a
    `release`, in seconds, they are read only in the plants, and the correction dies away in the swings. The
    correction is scaled by `weights` (frames,).
    """

    position: Floats
    axes: Floats
    planted: Flags
    release: float | None = None
    weights: Floats | float = 1
    digit_axes: Floats | None = None


def preserve_contacts(motion: Motion, holds: Mapping[Limb, Hold]) -> Motion:
    """Solves each limb of an edited motion to its hold. Nothing else changes."""
    pose, goals, digits = forward_kinematics(motion), {}, {}
    for limb, hold in holds.items():
        end = motion.skeleton.index(limb.end)
        position = pose.heads[:, end] + _share(hold.position - pose.heads[:, end], hold, motion.rate)
        axes = _rotated_towards(pose.axes[:, end], hold.axes, hold, motion.rate)
        goals[limb] = EndEffector(position, axes, exact=hold.planted)
        if limb.digit and hold.digit_axes is not None:
            digit = motion.skeleton.index(limb.digit)
            digits[digit] = _rotated_towards(pose.axes[:, digit], hold.digit_axes, hold, motion.rate)
    return posed(solve_two_bone_ik(motion, goals), axes=digits) if goals else motion


def _share(corrections: Floats, hold: Hold, rate: float) -> Floats:
    if hold.release is not None:
        corrections = signals.bridge(corrections, hold.planted, hold.release * rate)
    return scaled(corrections, hold.weights)


def _rotated_towards(axes: Floats, wanted: Floats, hold: Hold, rate: float) -> Floats:
    vectors = rotations.to_rotation_vector(rotation_of(compose(wanted, inverse(axes))))
    return compose(rotations.to_matrix(rotations.from_rotation_vector(_share(vectors, hold, rate))), axes)
