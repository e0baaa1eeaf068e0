"""Measures on plain arrays of joints, which share no code with the product's own.

Legs are (frames, 2, 4, 3): hip, knee, ankle and ball, in metres on a 0.85 m leg.
"""

import numpy as np
from scipy import ndimage


def norm(vectors):
    return np.linalg.norm(vectors, axis=-1)


def at_human_size(legs):
    return legs * 0.85 / norm(np.diff(legs[-1, :, :3], axis=1)).sum(axis=1).mean()


def runs(mask):
    return [span for (span,) in ndimage.find_objects(ndimage.label(mask)[0])]


def true_plants(contacts):
    """(side, frames) for each stay of a ball in a generated walk."""
    sides = enumerate(("Left", "Right"))
    return [(side, span) for side, name in sides for span in runs(contacts.of(name, "Ball"))]


def evident_plants(legs, rate):
    """Where the ball of a recording is beyond doubt at rest: low and slow for a tenth of a second."""
    balls = ndimage.gaussian_filter1d(legs[:, :, 3], 0.02 * rate, axis=0, mode="nearest")
    body = ndimage.gaussian_filter1d(legs[:, :, 0].mean(axis=1), 0.1 * rate, axis=0, mode="nearest")
    limit = np.maximum(0.15, 0.12 * rate * norm(np.gradient(body, axis=0)))
    still = rate * norm(np.gradient(balls, axis=0)) < limit[:, None]
    still &= balls[..., 2] < legs[..., 2].min(axis=(1, 2))[:, None] + 0.03
    still = ndimage.binary_erosion(still, np.ones((2 * round(0.03 * rate) + 1, 1)))
    plants = [
        (side, span)
        for side in (0, 1)
        for span in runs(still[:, side])
        if span.stop - span.start > 0.04 * rate
    ]
    assert plants
    return plants


def worst_slide(legs, plants):
    return max(norm(np.ptp(legs[span, side, 3, :2], axis=0)) for side, span in plants)


def plant_heights(legs, plants):
    return np.array([legs[span, side, 3, 2].min() for side, span in plants])


def added_jerk(after, before, rate):
    """The largest second difference of any joint beyond half as much again as it had nearby before."""
    old, new = (norm(np.diff(legs, n=2, axis=0)) for legs in (before, after))
    return (new - 1.5 * ndimage.maximum_filter1d(old, 2 * round(0.05 * rate) + 1, axis=0)).max()


def stretch(legs):
    return np.ptp(norm(np.diff(legs, axis=2)), axis=0).max()
