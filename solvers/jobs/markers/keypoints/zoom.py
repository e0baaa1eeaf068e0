"""Undoes the zoom and the stretch in keypoints that are in an image's units, as one camera's often are."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import least_squares

from ....character.keypoints import SAMPLED_FRAMES, disproportions, sizes_of
from ....character.posture import both_sides
from ....maths import signals
from ....maths.vectors import Floats, mean_of_seen

ZOOMED = 1.1  # The upper quartile of a body's size over the lower. Noise alone gives up to about 1.06.
BRIEF, SLOW = 1.0, 10.0  # Frames over which the size is smoothed, for the body's shape and for its place.
AT_THE_HIPS = 0.02  # Of the image's width: how far from zero MediaPipe has the depth of the hips.
# Standard deviations in logarithms: of a limb's length from the usual one, and of an axis's stretch.
LIMB_NOISE, STRETCH = 0.1, 1.0


def are_image_shares(points: Floats, labels: Sequence[str]) -> bool:
    """Whether points (frames, labels, 3) are as MediaPipe's landmarks in an image.

    Those are shares of its width and its height, from the top left, with a depth from the hips.
    """
    x, y, z = mean_of_seen(np.abs(both_sides(points, labels, "Hip").mean(axis=1)).T)
    is_inside = ((points[..., :2] > 0) & (points[..., :2] < 1)).all(axis=2)
    return bool(z < AT_THE_HIPS < min(x, y) and is_inside.sum() > np.isfinite(points[..., 0]).sum() / 2)


def in_proportion(points: Floats, labels: Sequence[str]) -> Floats:
    """Stretches X and Z against Y, so that the limbs are most like a person's in each frame."""
    some = points[:: len(points) // SAMPLED_FRAMES + 1]

    def errors(stretches: Floats) -> Floats:
        misfits = (
            np.nan_to_num(disproportions(some * np.exp(np.insert(stretches, 1, 0)), labels)) / LIMB_NOISE
        )
        # Cauchy's loss. All frames together count as one, as it is one body.
        return np.append(np.sign(misfits) * np.sqrt(np.log1p(misfits**2) / len(some)), stretches / STRETCH)

    return np.asarray(points * np.exp(np.insert(least_squares(errors, np.zeros(2)).x, 1, 0)))


def is_zoomed(points: Floats, labels: Sequence[str]) -> bool:
    """Whether the body in `points` (frames, labels, 3) grows and shrinks."""
    sizes = sizes_of(points, labels)[:, None]
    low, high = (signals.quantiles(sizes, share)[0] for share in (0.25, 0.75))
    return bool(high > ZOOMED * low)


def at_one_size(points: Floats, labels: Sequence[str]) -> Floats:
    """Each frame scaled to the usual adult in metres: the body about its hips, and those about the origin.

    The hips' mean is then put there. An image's edge would pass for a floor.
    """
    sizes = sizes_of(points, labels)
    is_known = np.isfinite(sizes)
    logarithms = np.log(np.where(is_known, sizes, 1))[:, None]
    brief, slow = (
        np.exp(signals.fit_curve(logarithms, 1.0 * is_known, it, it))[..., None] for it in (BRIEF, SLOW)
    )
    hips = both_sides(points, labels, "Hip").mean(axis=1)
    if (has_hips := np.isfinite(hips).all(axis=1)).any():
        hips = signals.fit_curve(np.nan_to_num(hips), np.asarray(has_hips, float), 0.01)
    middles = np.nan_to_num(hips)[:, None]
    return np.asarray((points - middles) / brief + middles / slow - (middles / slow).mean(axis=0))
