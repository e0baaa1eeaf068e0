"""How high a foot's markers are when it stands flat, which tells calibration where its sole is."""

from collections.abc import Iterator

import numpy as np

from ...character.anatomy import IS_ANCESTOR, NAMES, SIDES
from ...maths.vectors import Floats, Indices, length
from .body import Body
from .take import Take

STILL_SPEED = 0.12  # Metres a second.
STILL_SECONDS = 0.06
# Of the markers from their sites. A foot that is always beyond that is on its toes, or lying.
MAX_TILT = 0.35


def flat_heights(take: Take, usual: Body) -> Iterator[tuple[Indices, Floats]]:
    """For each foot that is seen standing: its markers, and their heights in metres above their mean."""
    lag = max(1, round(STILL_SECONDS * take.rate))
    for side in SIDES:
        markers = np.flatnonzero(IS_ANCESTOR[NAMES.index(side + "Foot"), usual.carriers])
        if len(markers) < 2:
            continue
        points, sites = take.points[:, markers], usual.markers[markers] - usual.markers[markers].mean(axis=0)
        is_still = (length(points[lag:] - points[:-lag]) < STILL_SPEED * lag / take.rate).all(axis=1)
        heights = (points[lag:][is_still, :, 2] + points[:-lag][is_still, :, 2]) / 2
        if len(heights) < lag:
            continue
        heights -= heights.mean(axis=1, keepdims=True)
        # A still foot may have its heel raised, but hardly its toes. So the heel is down in the lower half.
        heel_raises = heights @ sites[:, 1]
        flat = np.median(heights[heel_raises <= np.median(heel_raises)], axis=0)
        if length(flat - sites[:, 2]) < MAX_TILT * length(sites[:, :2].ravel()):
            yield markers, flat
