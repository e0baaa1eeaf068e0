"""Gives depth to keypoints that lie in one plane, as those of Sports2D and other 2D trackers do.

A skeleton that is fitted to those must twist its hips and shoulders into the plane. Instead each side goes to
the depth at which the body has its width, in front or behind by the way that it faces.
"""

from collections.abc import Sequence

import numpy as np

from ....character.keypoints import LINKS, SAMPLED_FRAMES, Part, part_of, sizes_of, twins
from ....character.posture import CLEAR_LEAD, both_sides, forward_leads
from ....maths import signals
from ....maths.vectors import Flags, Floats, length, mean_of_seen

TURNING = 0.2  # Seconds over which the way of facing and the widths are smoothed.
FACE_WIDTH = 0.1  # Metres, between those of the eyes and the ears.
# Each width in metres, the joints that show it, and the parts that are so far apart.
WIDTHS = (
    (LINKS["LShoulder", "RShoulder"], "Shoulder", (Part.SHOULDER, Part.ARM, Part.FINGERS)),
    (LINKS["LHip", "RHip"], "Hip", (Part.HIP, Part.LEG)),
    (FACE_WIDTH, "Ear", (Part.FACE,)),
)


def flat_axes(points: Floats) -> Flags:
    """(3,): the axes along which all of the points (frames, labels, 3) are at one place."""
    points = points[:: len(points) // SAMPLED_FRAMES + 1]
    return np.asarray(np.fmax.reduce(points, axis=(0, 1)) == np.fmin.reduce(points, axis=(0, 1)))


def with_depth(points: Floats, names: Sequence[str], rate: float) -> Floats:
    """Points (frames, names, 3) in metres that have one of `flat_axes`, moved along that."""

    def smoothed(values: Floats) -> Floats:
        is_known = np.isfinite(values)
        if not is_known.any():
            return np.zeros(len(values))
        return signals.fit_curve(np.nan_to_num(values), 1.0 * is_known, TURNING * rate)

    size = np.nan_to_num(mean_of_seen(sizes_of(points, names)), nan=1)
    sides = np.array([1 if it.startswith("L") else -1 for it in names]) * (twins(names) != range(len(names)))
    depths = np.zeros(points.shape[:2])
    for width, joint, parts in WIDTHS:
        left, right = both_sides(points, names, joint).swapaxes(0, 1)
        hidden = np.sqrt(np.maximum((size * width) ** 2 - length(left - right) ** 2, 0))
        depths += np.outer(smoothed(hidden) / 2, sides * [part_of(it) in parts for it in names])
    moves = depths[..., None] * flat_axes(points)
    # The wrong one of the two is a mirror image. From the front they are alike, and neither is taken.
    leads = (forward_leads(points + moves, names) - forward_leads(points - moves, names)) / 2
    return np.asarray(points + np.clip(smoothed(leads) / (size * CLEAR_LEAD), -1, 1)[:, None, None] * moves)
