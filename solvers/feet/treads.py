"""Soles from the skin: where a boot or a paw really meets the ground."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..kinematics import forward_kinematics
from ..limb import limb_length
from ..motion import Motion
from ..skeleton import Skeleton
from ..vectors import Floats, angle_between, column_lengths, cross, length, reject, unit
from .soles import Sole

# In leg lengths.
RADIUS, LONGEST_TOES, DEEPEST = 0.13, 0.12, 0.3  # How far a foot's skin reaches: around it, ahead, and down.
WELT = 0.012  # The skin this near to the lowest of it is the sole.
MOST_LEAN = np.radians(25)  # A rest pose whose feet are nearer than this to flat is taken to stand.
TILTS = np.radians([0, 4, 10, 20, 35])
BEARINGS = np.linspace(0, 2 * np.pi, 12, endpoint=False)


def with_treads(motion: Motion, soles: Sequence[Sole], skin: Floats) -> list[Sole]:
    """The soles, taken from `skin` (n, 3), in armature space at rest, wherever that covers the foot."""
    if not len(skin):
        return list(soles)
    skeleton, pose = motion.skeleton, forward_kinematics(motion)
    size = limb_length(skeleton, pose, [sole.leg for sole in soles])
    scales = [float(column_lengths(pose.axes[0, skeleton.index(it.leg.end)]).mean()) for it in soles]
    distances = [
        _distances(skeleton, it, skin, size / scale) for it, scale in zip(soles, scales, strict=True)
    ]
    nearest = np.min(distances, axis=0)
    return [
        _with_tread(
            skeleton, sole, skin[(own == nearest) & (own < RADIUS * size / scale)], size / scale, scale
        )
        for sole, own, scale in zip(soles, distances, scales, strict=True)
    ]


def _at_rest(skeleton: Skeleton, sole: Sole) -> tuple[Floats, Floats, Floats]:
    """The ankle, the ball, and the way up, in armature space."""
    foot, toe = skeleton.index(sole.leg.end), skeleton.index(sole.leg.bones[-1])
    learnt = unit(skeleton.rest_axes[foot] @ sole.up)
    plumb = unit(np.where(np.abs(learnt) == np.abs(learnt).max(), learnt, 0))
    ball = skeleton.rest_heads[toe] + skeleton.rest_axes[toe] @ sole.ball
    return skeleton.rest_heads[foot], ball, plumb if angle_between(learnt, plumb) < MOST_LEAN else learnt


def _distances(skeleton: Skeleton, sole: Sole, skin: Floats, size: float) -> Floats:
    """(n,): from a foot's middle line, seen from above. Skin that is too high or too low is far away."""
    ankle, ball, up = _at_rest(skeleton, sole)
    ahead, points = reject(ball - ankle, up), reject(skin - ankle, up)
    along = np.clip(points @ unit(ahead), 0, length(ahead) + LONGEST_TOES * size)
    is_level = ((skin - ankle) @ up < 0) & ((skin - ball) @ up > -DEEPEST * size)
    return np.where(is_level, length(points - np.outer(along, unit(ahead))), np.inf)


def _with_tread(skeleton: Skeleton, sole: Sole, skin: Floats, size: float, scale: float) -> Sole:
    """`size` is the leg's length in armature space, and `scale` takes that to the world."""
    ankle, ball, up = _at_rest(skeleton, sole)
    forward = unit(reject(ball - ankle, up))
    heights, along = (skin - ball) @ up, (skin - ball) @ forward
    if len(skin) < 3 or not forward.any() or heights.min() > WELT * size:
        return sole
    foot, toe = skeleton.index(sole.leg.end), skeleton.index(sole.leg.bones[-1])
    bottom, underside = ball + heights.min() * up, along[heights < heights.min() + WELT * size]
    heel = bottom + np.minimum(underside.min(), (ankle - ball) @ forward) * forward
    tip = bottom + max(underside.max(), 0) * forward
    # Only the vertices that are lowest at some tilt matter. Those ahead of the ball bend with the toes.
    rigid = np.vstack([skin[along <= 0] if sole.leg.digit else skin, bottom])
    level = np.outer(np.cos(BEARINGS), forward) + np.outer(np.sin(BEARINGS), cross(up, forward))
    downs = np.concatenate([np.sin(tilt) * level - np.cos(tilt) * up for tilt in TILTS])
    tread = rigid[np.unique((rigid @ downs.T).argmax(axis=0))]
    to_foot = skeleton.rest_inverses[foot]
    return replace(
        sole,
        up=to_foot @ up / scale,
        heel=to_foot @ (heel - ankle),
        tip=skeleton.rest_inverses[toe] @ (tip - skeleton.rest_heads[toe]),
        thickness=float(-heights.min() * scale),
        tread=(tread - ankle) @ to_foot.T,
    )
