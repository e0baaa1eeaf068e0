"""Preserves contacts through an edit or a resampling: limb IK puts planted ends back where they belong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..animation import Limb, Motion, excerpt, forward_kinematics, limb_length, posed, rotation_of
from ..animation.cycles import Cycle
from ..animation.inertialization import with_ends_met
from ..animation.resampling import Timing, resampled, resampled_axes
from ..ik.two_bone import NEAR_ENOUGH, EndEffector, solve_two_bone_ik
from ..maths import rotations, signals
from ..maths.vectors import Flags, Floats, compose, inverse, length, scaled
from . import Contacts
from .curves import SOLE

RELEASE_SECONDS = 0.03  # How soon a correction is gone once the foot has lifted.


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


def cropped_with_ends_kept(cycle: Cycle, padded: Motion, original: Motion, limbs: Sequence[Limb]) -> Motion:
    """`cycle.cropped`, with these limbs' ends where the `padded` result has them.

    Two repeats may put a hand in one place by different poses, and spreading that gap would move the hand.
    """
    result, goals = cycle.cropped(padded, original), {}
    pose, solved = forward_kinematics(result), forward_kinematics(excerpt(padded, cycle.middle))
    for limb in limbs:
        end = result.skeleton.index(limb.end)
        errors = solved.heads[:, end] - pose.heads[:, end]
        errors = errors - np.linspace(errors[0], errors[-1], len(errors))
        if length(errors).max() > NEAR_ENOUGH * limb_length(result, [limb]):
            goals[limb] = EndEffector(pose.heads[:, end] + errors, pose.axes[:, end])
    return cycle.closed(solve_two_bone_ik(result, goals)) if goals else result


def resampled_contacts(contacts: Contacts, timing: Timing) -> Contacts:
    """Resamples contacts: a point is planted where both neighbouring old frames are. Plants never merge."""
    before, after = (side(timing.samples.round(4)).astype(int) for side in (np.floor, np.ceil))
    planted = contacts.planted[before] & contacts.planted[after]
    # A heel and a ball make one plant. A hand or a knee has its own.
    groups = [(point.limb, point.part in SOLE or point.part) for point in contacts.points]
    for group in set(groups):
        own = [it == group for it in groups]
        lifts = np.cumsum(~contacts.planted[:, own].any(axis=1))
        has_hopped = planted[:-1, own].any(axis=1) & (lifts[before[1:]] > lifts[after[:-1]])
        planted[1:] &= ~np.outer(has_hopped, own)
    return Contacts(contacts.points, planted)


def with_feet_kept(
    new: Motion, old: Motion, legs: Sequence[Limb], contacts: Contacts, timing: Timing
) -> Motion:
    """Returns `new` with planted feet solved back to where `old` has them. `contacts` are on `new`'s frames.

    Filtering each joint on its own lets a foot creep, since only their sum was still.
    """
    was, holds = forward_kinematics(old), {}
    for leg in legs:
        if (planted := contacts.of(leg.name)).any():
            ankle, toe = old.skeleton.index(leg.end), old.skeleton.index(leg.bones[-1])
            axes, toe_axes = (resampled_axes(was.axes[:, it], timing, filtered=False) for it in (ankle, toe))
            position = resampled(was.heads[:, ankle], timing, filtered=False)
            holds[leg] = Hold(position, axes, planted, RELEASE_SECONDS, digit_axes=toe_axes)
    kept = preserve_contacts(new, holds)
    return with_ends_met(kept) if holds and timing.repeats else kept


def _share(corrections: Floats, hold: Hold, rate: float) -> Floats:
    """The part of the `corrections` (frames, 3) that a hold applies, by its release and its weights."""
    if hold.release is not None:
        corrections = signals.bridge(corrections, hold.planted, hold.release * rate)
    return scaled(corrections, hold.weights)


def _rotated_towards(axes: Floats, wanted: Floats, hold: Hold, rate: float) -> Floats:
    vectors = rotations.to_rotation_vector(rotation_of(compose(wanted, inverse(axes))))
    return compose(rotations.to_matrix(rotations.from_rotation_vector(_share(vectors, hold, rate))), axes)
