"""How large a performer is, from distances between markers that no pose can lengthen by much."""

import numpy as np

from ...character import anatomy
from ...errors import MarkerError
from ...maths.vectors import length
from .proportions import Proportions
from .take import Take

SMALLEST, LARGEST = 0.3, 1.8  # Of the usual adult.


def performer_size(take: Take, family: Proportions) -> float:
    """The performer's size, as a multiple of the usual body with these markers. A few dozen frames do."""
    body = family.usual
    bends = body.angles_between @ anatomy.SPREADS**2
    expected = length(body.markers[:, None] - body.markers)
    measured = length(take.points[:, :, None] - take.points[:, None])
    counts = np.isfinite(measured).sum(axis=0)
    spreads = family.placement_spreads**2
    precision = expected**2 / (spreads[:, None] + spreads + 0.1 * bends * expected**2 + 1e-4)

    pairs = (counts > 0) & (expected > 0.05)
    if not pairs.any():
        raise MarkerError("No two markers are seen together: check their labels, or use another take")
    # The upper quartile, since joints only ever shorten a distance. Gaps sort last.
    ratios = (
        np.sort(measured[:, pairs], axis=0)[counts[pairs] * 3 // 4, np.arange(pairs.sum())] / expected[pairs]
    )
    order = np.argsort(ratios)
    shares = np.cumsum(precision[pairs][order] ** 2)
    size = float(ratios[order[np.searchsorted(shares, shares[-1] / 2)]])
    if not SMALLEST <= size <= LARGEST:
        raise MarkerError(
            f"The markers would make a person {1.75 * size:,.2f} m tall: "
            "import them again with the right units, or reset the take's scale"
        )
    return size
