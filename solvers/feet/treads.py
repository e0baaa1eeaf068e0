"""Soles from the skin: where a boot or a paw really meets the ground."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import ConvexHull

from ..kinematics import forward_kinematics
from ..limb import limb_length
from ..motion import Motion
from ..skeleton import Skeleton
from ..vectors import Floats, column_lengths, cross, length, nearest_axis, reject, unit
from .soles import Sole

# In leg lengths.
RADIUS, LONGEST_TOES, DEEPEST = 0.13, 0.12, 0.3  # How far a foot's skin reaches: around it, ahead, and down.
WELT = 0.012  # The skin this near to the lowest of it is the sole.
MOST_DROOP, ONE_SIDE = np.radians(50), np.radians(5)
MOST_FACES = 200
TILTS, BEARINGS = np.radians([0, 4, 10, 20, 35]), np.linspace(0, 2 * np.pi, 12, endpoint=False)


def with_treads(motion: Motion, soles: Sequence[Sole], skin: Floats) -> list[Sole]:
    """The soles, taken from `skin` (n, 3), in armature space at rest, wherever that covers the foot."""
    if not len(skin):
        return list(soles)
    skeleton, pose, legs = motion.skeleton, forward_kinematics(motion), [sole.leg for sole in soles]
    scale = float(column_lengths(pose.axes[0, skeleton.index(legs[0].end)]).mean())
    size = limb_length(skeleton, pose, legs) / scale
    hips, _, ankles = skeleton.rest_heads[[leg.joints(skeleton) for leg in legs]].mean(axis=0)
    plumb = nearest_axis(hips - ankles)
    distances = [_distances(skeleton, sole, skin, plumb, size) for sole in soles]
    nearest = np.minimum(np.min(distances, axis=0), RADIUS * size)
    return [
        _with_tread(skeleton, sole, mine, _upright(mine, plumb), size, scale) if len(mine) > 3 else sole
        for sole, mine in zip(soles, (skin[own <= nearest] for own in distances), strict=True)
    ]


def _upright(skin: Floats, plumb: Floats) -> Floats:
    """The way up from the broadest side that a foot could stand on, since it may droop in the rest pose."""
    hull = ConvexHull(skin, qhull_options="QJ")
    first, second, third = skin[hull.simplices].swapaxes(0, 1)
    ups, areas = -hull.equations[:, :3], length(cross(second - first, third - first))
    broad = np.argsort(-areas * (ups @ plumb > np.cos(MOST_DROOP)))[:MOST_FACES]
    ups, areas = ups[broad], areas[broad] * (ups[broad] @ plumb > np.cos(MOST_DROOP))
    alike = (ups @ ups.T > np.cos(ONE_SIDE)) * areas
    up = unit(alike[alike.sum(axis=1).argmax()] @ ups)
    return up if up.any() and up @ plumb < np.cos(ONE_SIDE) else plumb


def _at_rest(skeleton: Skeleton, sole: Sole) -> tuple[Floats, Floats]:
    """The ankle and the ball, in armature space."""
    foot, toe = skeleton.index(sole.leg.end), skeleton.index(sole.leg.bones[-1])
    return skeleton.rest_heads[foot], skeleton.rest_heads[toe] + skeleton.rest_axes[toe] @ sole.ball


def _distances(skeleton: Skeleton, sole: Sole, skin: Floats, up: Floats, size: float) -> Floats:
    """(n,): from a foot's middle line, seen from above. Skin that is too high or too low is far away."""
    ankle, ball = _at_rest(skeleton, sole)
    ahead, points = reject(ball - ankle, up), reject(skin - ankle, up)
    along = np.clip(points @ unit(ahead), 0, length(ahead) + LONGEST_TOES * size)
    is_level = ((skin - ankle) @ up < 0) & ((skin - ball) @ up > -DEEPEST * size)
    return np.where(is_level, length(points - np.outer(along, unit(ahead))), np.inf)


def _with_tread(skeleton: Skeleton, sole: Sole, skin: Floats, up: Floats, size: float, scale: float) -> Sole:
    """`size` is the leg's length in armature space, and `scale` takes that to the world."""
    ankle, ball = _at_rest(skeleton, sole)
    forward, depths = unit(reject(ball - ankle, up)), (ball - skin) @ up
    depth = float(depths.max())
    bottom, along = ball - depth * up, (skin[depths > depth - WELT * size] - ball) @ forward
    foot, toe = skeleton.index(sole.leg.end), skeleton.index(sole.leg.bones[-1])
    heel, tip = bottom + min(along.min(), -WELT * size) * forward, bottom + max(along.max(), 0) * forward
    # Only the vertices that are lowest at some tilt matter. Those ahead of the ball bend with the toes.
    rigid = np.vstack([skin[(skin - ball) @ forward <= 0] if sole.leg.digit else skin, bottom])
    level = np.outer(np.cos(BEARINGS), forward) + np.outer(np.sin(BEARINGS), cross(up, forward))
    downs = np.concatenate([np.sin(tilt) * level - np.cos(tilt) * up for tilt in TILTS])
    tread, to_foot = rigid[np.unique((rigid @ downs.T).argmax(axis=0))], skeleton.rest_inverses[foot]
    return replace(
        sole,
        up=to_foot @ up / scale,
        heel=to_foot @ (heel - ankle),
        tip=skeleton.rest_inverses[toe] @ (tip - skeleton.rest_heads[toe]),
        thickness=depth * scale,
        tread=(tread - ankle) @ to_foot.T,
    )
