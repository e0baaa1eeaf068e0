"""From a calibration's axes and unit to a take's: metres, Z up, and the floor at zero."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...character.keypoints import LINKS, likeliest_unit
from ...character.posture import both_sides, rising
from ...maths import rotations, signals
from ...maths.vectors import LEVEL, UP, Floats, cross, length, mean_of_seen, nearest_axis, reject, unit
from ..markers import UP_AXES, body_size, glimpse, up_axis, upright_rotation
from .camera import Camera
from .people import limb_lengths
from .rays import centres_of

USUAL_SIZE = 1.4
UPRIGHT = np.cos(np.radians(25))
NEAR_FLOOR = -0.15, 0.3  # Metres.
# The usual heights of a standing adult's joints in metres, from the lowest.
HEIGHTS = {"Heel": 0.03, "BigToe": 0.02, "Ankle": 0.08, "Knee": 0.5, "Hip": 0.92, "Shoulder": 1.42}
ON_FEET = 3  # The first of those.
ROLL, SOLE_NOISE = np.radians(3), 0.015  # Standard deviations: of a camera's roll, and of a sole's height.
PLANTS = 30  # As how many independent samples the planted feet count.
SAMPLED_FRAMES = 2000


class Placement(NamedTuple):
    """A calibration's point p is at `scale` * `rotation` @ p + `offset`. `up` is its axis, or "" for none."""

    rotation: Floats
    scale: float
    offset: Floats
    up: str

    def of(self, points: Floats) -> Floats:
        return np.asarray(points @ (self.scale * self.rotation.T) + self.offset)


def place(
    points: Floats, labels: Sequence[str], cameras: Sequence[Camera], rate: float, scale: float | None
) -> Placement:
    """Stands the main performer's points (frames, labels, 3) up. `scale` is their unit, if known."""
    frames = np.flatnonzero(np.isfinite(points[..., 0]).any(axis=1))
    some = points[frames[:: len(frames) // SAMPLED_FRAMES + 1]]
    stature = float(mean_of_seen(limb_lengths(some, labels) / list(LINKS.values())))
    is_human = stature > 0
    stature = stature if is_human else body_size(glimpse(points, rate)) / USUAL_SIZE or 1
    scale = scale or likeliest_unit(stature, is_human)
    some, centres = scale * some, scale * centres_of(cameras)

    def has_floor(axis: Floats) -> bool:
        lowest = np.median(np.fmin.reduce(some @ axis, axis=1))
        return bool(NEAR_FLOOR[0] < lowest < NEAR_FLOOR[1] and (centres @ axis > 0.1).all())

    # A performer may lie or crawl throughout, and cameras may be on their sides, but hardly both.
    are_upright = -np.mean([camera.rotation[1] @ UP for camera in cameras]) > 0.7
    if (upward := rising(some, labels)) is None:
        up = "Z" if are_upright else up_axis([glimpse(points, rate)])[0]
    elif unit(upward) @ (axis := nearest_axis(upward)) > UPRIGHT and (
        axis @ UP > 0 or (has_floor(axis) and not are_upright)
    ):
        up = next(it for it in UP_AXES if upright_rotation(it)[2] @ axis > 0)
    elif has_floor(UP) or are_upright:
        up = "Z"
    else:
        return _stood_up(some, labels, cameras, upward, scale)
    return Placement(upright_rotation(up), scale, np.zeros(3), up)


def _stood_up(
    points: Floats, labels: Sequence[str], cameras: Sequence[Camera], upward: Floats, scale: float
) -> Placement:
    """Levels the floor under the feet, puts the origin under the performer, and turns them to face -Y."""
    rotation = rotations.shortest_arc_matrix(unit(upward), UP)
    joints = np.stack([both_sides(points, labels, joint) for joint in HEIGHTS], axis=1)
    # A camera may be on its side, so either edge of its image may be the level one.
    edges = np.array([min(it.rotation[:2] @ rotation.T, key=lambda edge: abs(edge[2])) for it in cameras])
    normal = _floor_normal(joints[:, :ON_FEET] @ rotation.T, edges, 1 / float(length(upward)))
    rotation = rotations.shortest_arc_matrix(normal, UP) @ rotation
    across = np.nansum(joints[:, -1, 0] - joints[:, -1, 1], axis=0) @ rotation.T
    left = unit(reject(across, UP)) if length(across * LEVEL) > 0 else np.array([1.0, 0, 0])
    rotation = np.array([left, cross(UP, left), UP]) @ rotation

    heights = np.fmin.reduce(joints @ rotation[2], axis=2) - list(HEIGHTS.values())
    floors = signals.quantiles(heights, 0.3)
    floor = (
        mean_of_seen(floors[:ON_FEET])
        if np.isfinite(floors[:ON_FEET]).any()
        else floors[np.isfinite(floors)][0]
    )
    middle = signals.quantiles(points.reshape(-1, 3) @ rotation.T, 0.5)
    return Placement(rotation, scale, -middle * LEVEL - floor * UP, "")


def _floor_normal(feet: Floats, edges: Floats, lean: float) -> Floats:
    """The normal of the floor, in axes whose Z is within about `lean` radians of it.

    It is a robust fit of a plane to the lower of the `feet` (frames, keypoints, sides, 3), with a height for
    each keypoint, and to `edges` (cameras, 3) that are roughly level. A performer on one spot shows no slope.
    """
    lower = np.take_along_axis(feet, np.nan_to_num(feet[..., 2:], nan=np.inf).argmin(axis=2)[..., None], 2)
    frames, keypoints = np.nonzero(np.isfinite(lower[:, :, 0, 0]))
    rows, counts = np.concatenate([lower[frames, keypoints, 0], edges]), (len(frames), len(edges))
    design = np.column_stack(
        [rows[:, :2], np.pad(np.eye(feet.shape[1])[keypoints], ((0, len(edges)), (0, 0)))]
    )
    shares, noise = (
        np.repeat([PLANTS / max(len(frames), PLANTS), 1], counts),
        np.repeat([SOLE_NOISE, ROLL], counts),
    )
    prior, errors = np.diag([lean**-2] * 2 + [1e-6] * feet.shape[1]), np.zeros(len(rows))
    for _ in range(20):
        weighted = design.T * shares / (noise**2 + errors**2)
        solution = np.linalg.solve(weighted @ design + prior, weighted @ rows[:, 2])
        errors = rows[:, 2] - design @ solution
    return unit(np.append(-solution[:2], 1))
