"""Fits soles to the skinned mesh: where a boot or a paw really meets the ground."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import ConvexHull

from ..animation import Motion, Skeleton, forward_kinematics, limb_length
from ..maths.vectors import (
    Floats,
    Indices,
    column_lengths,
    cross,
    length,
    nearest_axis,
    reject,
    transform,
    unit,
)
from .skin import Hull, Skin
from .soles import Sole

FARTHEST = 0.4  # Leg lengths from the middle of a foot. The weights of skin beyond that are not read.
WELT = 0.012  # Leg lengths. The skin this near to the lowest of it is the sole.
MIN_SHARE, MIN_VERTICES = 0.3, 4
MAX_DOUBT, ONE_SIDE = np.radians(45), np.radians(5)
MAX_FACES, BANDS = 200, 4
TILTS, AZIMUTHS = np.radians([0, 4, 10, 20, 40, 70]), np.linspace(0, 2 * np.pi, 12, endpoint=False)


def with_sole_vertices(motion: Motion, soles: Sequence[Sole], skin: Skin) -> list[Sole]:
    """Returns the soles, refitted to the skin's vertices wherever it covers the foot."""
    if not len(skin.points):
        return list(soles)
    skeleton, pose, legs = motion.skeleton, forward_kinematics(motion), [sole.leg for sole in soles]
    scale = float(column_lengths(pose.axes[0, skeleton.index(legs[0].end)]).mean())
    size = limb_length(motion, legs) / scale
    return [_with_vertices(skeleton, sole, skin, size, scale) for sole in soles]


def _with_vertices(skeleton: Skeleton, sole: Sole, skin: Skin, size: float, scale: float) -> Sole:
    """Refits one sole. `size` is the leg's length in armature space, and `scale` takes that to the world."""
    (_, lower, foot), toe = sole.leg.joints(skeleton), skeleton.index(sole.leg.bones[-1])
    ankle, ball = skeleton.rest_heads[foot], skeleton.rest_heads[toe] + skeleton.rest_axes[toe] @ sole.ball
    near = np.flatnonzero(length(skin.points - (ankle + ball) / 2) < FARTHEST * size)
    own = near[skin.weights(near, [sole.leg.end])[:, 0] > MIN_SHARE]
    if len(own) < MIN_VERTICES:
        return sole
    points, weights = skin.points[own], np.zeros((len(own), len(skeleton)))
    weights[:, sorted({foot, toe})] = skin.weights(own, sole.leg.bones[2:])
    weights[:, lower] = 1 - weights.sum(axis=1)  # A thick ankle's skin goes partly with the shin.
    # Neither the rest pose nor the clip need have the foot flat, but they are seldom both far off.
    rough = unit(unit(skeleton.rest_heads[lower] - ankle) + unit(skeleton.rest_axes[foot] @ sole.up))
    up = _upright(points, rough)
    forward, depths = unit(reject(ball - ankle, up)), (ball - points) @ up
    depth = float(depths.max())
    bottom, along = ball - depth * up, (points[depths > depth - WELT * size] - ball) @ forward
    kept = _ever_lowest(points, weights[:, toe] - weights[:, lower], up, forward)

    def in_bone(bone: int, positions: Floats) -> Floats:
        return transform(skeleton.rest_inverses[bone], positions - skeleton.rest_heads[bone])

    return replace(
        sole,
        up=skeleton.rest_inverses[foot] @ up / scale,
        heel=in_bone(foot, bottom + min(along.min(), -WELT * size) * forward),
        tip=in_bone(toe, bottom + max(along.max(), 0) * forward),
        thickness=depth * scale,
        vertices=Hull.of(skeleton, points[kept], weights[kept]),
    )


def _upright(points: Floats, rough: Floats) -> Floats:
    """(3,): a sole's up vector, from the largest side of its convex hull that faces roughly down."""
    hull = ConvexHull(points, qhull_options="QJ")
    first, second, third = points[hull.simplices].swapaxes(0, 1)
    ups = -hull.equations[:, :3]
    areas = length(cross(second - first, third - first)) * (ups @ rough > np.cos(MAX_DOUBT))
    broad = np.argsort(-areas)[:MAX_FACES]
    alike = (ups[broad] @ ups[broad].T > np.cos(ONE_SIDE)) * areas[broad]
    up = unit(alike[alike.sum(axis=1).argmax()] @ ups[broad]) if areas.any() else rough
    # A character that was modelled standing is surer than the faces of a rounded sole.
    return nearest_axis(up) if up @ nearest_axis(up) > np.cos(ONE_SIDE) else up


def _ever_lowest(points: Floats, shares: Floats, up: Floats, forward: Floats) -> Indices:
    """The indices of the vertices that are lowest at some tilt, within each band of `shares` of weight."""
    level = np.outer(np.cos(AZIMUTHS), forward) + np.outer(np.sin(AZIMUTHS), cross(up, forward))
    depths = points @ np.concatenate([np.sin(tilt) * level - np.cos(tilt) * up for tilt in TILTS]).T
    bands = np.rint(BANDS * shares)
    return np.unique([np.where((bands == it)[:, None], depths, -np.inf).argmax(axis=0) for it in set(bands)])
