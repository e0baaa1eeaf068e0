"""Resamples contacts, and keeps planted feet from sliding in a resampled motion."""

from collections.abc import Sequence

import numpy as np

from ..animation.inertialization import with_ends_met
from ..animation.kinematics import forward_kinematics
from ..animation.limb import Limb
from ..animation.motion import Motion
from ..animation.resampling import Timing, resampled, resampled_axes
from . import Contacts
from .preserving import Hold, preserve_contacts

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
    was, holds = forward_kinematics(old), {}
    for leg in legs:
        if (planted := contacts.of(leg.name)).any():
            ankle, toe = old.skeleton.index(leg.end), old.skeleton.index(leg.bones[-1])
            axes, toe_axes = (resampled_axes(was.axes[:, it], timing, filtered=False) for it in (ankle, toe))
            position = resampled(was.heads[:, ankle], timing, filtered=False)
            holds[leg] = Hold(position, axes, planted, RELEASE_SECONDS, digit_axes=toe_axes)
    kept = preserve_contacts(new, holds)
    return with_ends_met(kept) if holds and timing.repeats else kept
