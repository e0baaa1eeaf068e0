"""Resamples contacts, and keeps planted feet from sliding in a resampled motion."""

from collections.abc import Sequence

import numpy as np

from ..animation.inertialization import with_ends_met
from ..animation.kinematics import forward_kinematics, posed, rotation_of
from ..animation.limb import Limb
from ..animation.motion import Motion
from ..animation.resampling import Timing, resampled, resampled_axes
from ..ik.two_bone import EndEffector, solve_two_bone_ik
from ..maths import rotations, signals
from ..maths.vectors import Flags, Floats, compose
from . import Contacts

RELEASE_SECONDS = 0.03  # How soon a correction is gone once the foot has lifted.


def resampled_contacts(contacts: Contacts, timing: Timing) -> Contacts:
    """Resamples contacts: a point is planted where both neighbouring old frames are. Plants never merge."""
    before, after = (side(timing.places.round(4)).astype(int) for side in (np.floor, np.ceil))
    planted = contacts.planted[before] & contacts.planted[after]
    for limb in dict.fromkeys(point.limb for point in contacts.points):
        is_down, own = contacts.of(limb), [point.limb == limb for point in contacts.points]
        lifts = np.cumsum(~is_down)
        has_hopped = planted[:-1, own].any(axis=1) & (lifts[before[1:]] > lifts[after[:-1]])
        planted[1:] &= ~np.outer(has_hopped, own)
    return Contacts(contacts.points, planted)


def with_feet_kept(
    new: Motion, old: Motion, legs: Sequence[Limb], contacts: Contacts, timing: Timing
) -> Motion:
    """Returns `new` with planted feet solved back to where `old` has them. `contacts` are on `new`'s frames.

    Filtering each joint on its own lets a foot creep, since only their sum was still.
    """
    was, now, goals = forward_kinematics(old), forward_kinematics(new), {}
    toes: dict[int, Floats] = {}
    for leg in legs:
        if (planted := contacts.of(leg.name)).any():
            ends = [old.skeleton.index(name) for name in leg.bones[2:]]
            wanted = {end: resampled_axes(was.axes[:, end], timing, filtered=False) for end in ends}
            axes = [_eased_axes(now.axes[:, end], wanted[end], planted, timing) for end in ends]
            ankles = now.heads[:, ends[0]]
            misses = resampled(was.heads[:, ends[0]], timing, filtered=False) - ankles
            goals[leg] = EndEffector(ankles + _eased(misses, planted, timing), axes[0])
            toes |= dict(zip(ends[1:], axes[1:], strict=True))
    if not goals:
        return new
    kept = posed(solve_two_bone_ik(new, goals), axes=toes)
    return with_ends_met(kept) if timing.repeats else kept


def _eased(corrections: Floats, planted: Flags, timing: Timing) -> Floats:
    return signals.bridge(corrections, planted, RELEASE_SECONDS * timing.rate)


def _eased_axes(axes: Floats, wanted: Floats, planted: Flags, timing: Timing) -> Floats:
    misses = rotations.multiply(rotation_of(wanted), rotations.conjugate(rotation_of(axes)))
    offsets = rotations.from_rotation_vector(_eased(rotations.to_rotation_vector(misses), planted, timing))
    return compose(rotations.to_matrix(offsets), axes)
