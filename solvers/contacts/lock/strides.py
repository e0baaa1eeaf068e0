"""Stride warping: fits stride length to the speed at which a path constraint or a parent moves the body."""

from dataclasses import replace

import numpy as np

from ...maths.vectors import LEVEL, dot, length, scaled, unit
from .. import Contacts
from ..drift import fit_drift, known_support
from ..soles import Feet, Foot

PACE_SECONDS, MIN_PACE = 0.15, 0.3  # The second is in leg lengths a second.
LONG_STRIDES_DROP = 0.2  # Leg lengths. Eased keys peak at one and a half times their mean speed.


def warp_strides(feet: Feet, contacts: Contacts) -> list[Foot]:
    """Returns the feet with their strides scaled by the ratio of the body's speed to the gait's own.

    That leaves the lock little to blend into the swings. Where the body stops, the feet step in place.
    """
    excess = feet.smooth(fit_drift(feet, known_support(feet, contacts), PACE_SECONDS), PACE_SECONDS) * LEVEL
    own = feet.velocity(feet.pelvis, PACE_SECONDS) * LEVEL / feet.leg_length - excess
    paced = []
    for foot in feet.each:
        ahead = dot(foot.ankle - foot.hip, unit(own))
        lead = scaled(excess, (ahead - ahead.mean()) / np.maximum(length(own), MIN_PACE))
        paced.append(
            replace(foot, **{name: getattr(foot, name) + lead for name in ("ankle", "heel", "ball", "tip")})
        )
    return paced
