"""A character's skinned vertices, and the height of the lowest in each pose."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from ..animation import Motion, Skeleton, forward_kinematics
from ..maths.vectors import Floats, Indices, unit

MAX_VERTICES = 12_000  # Weights are slow to read, so a denser skin is sampled.
CHUNK_FRAMES = 2048
_GRID = [it for it in product(range(-2, 3), repeat=3) if 2 in np.abs(it)]
# (98, 3), all round. So are the first `COARSE` alone.
DIRECTIONS, COARSE = unit(np.array(sorted(_GRID, key=lambda it: 1 in np.abs(it)))), 26


class Skin(NamedTuple):
    """Vertices (n, 3) at rest in armature space, and a reader of their `weights` (vertices, bones).

    Each of the bones that it is asked for also gets the weights of the unnamed ones below it.
    `bones` are all that move it.
    """

    points: Floats
    weights: Callable[[Indices, Sequence[str]], Floats]
    bones: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Hull:
    """Some vertices of a skin, for linear blend skinning.

    `blend` (vertices, bones, 4) has each one in each bone's local space, homogeneous and weighted.
    """

    bones: tuple[str, ...]
    blend: Floats

    @classmethod
    def of(cls, skeleton: Skeleton, points: Floats, weights: Floats) -> "Hull":
        """From `points` (vertices, 3) at rest, and their `weights` (vertices, bones)."""
        bones = np.flatnonzero(weights.any(axis=0))
        local = (points - skeleton.rest_heads[bones, None]) @ skeleton.rest_inverses[bones].swapaxes(1, 2)
        blend = np.insert(local.swapaxes(0, 1), 3, 1, axis=2) * weights[:, bones, None]
        return cls(tuple(skeleton.names[bone] for bone in bones), blend)

    def only(self, vertices: Indices) -> "Hull":
        return Hull(self.bones, self.blend[vertices])

    def points(self, motion: Motion, frames: slice | Indices, axes: slice = slice(None)) -> Floats:
        """(frames, axes, vertices): the coordinates in the world."""
        pose, bones = forward_kinematics(motion), [motion.skeleton.index(name) for name in self.bones]
        linear, heads = pose.axes[:, :, axes][frames][:, bones], pose.heads[:, :, axes][frames][:, bones]
        rows = np.concatenate([linear, heads[..., None]], axis=3).swapaxes(1, 2)
        skinned = rows.reshape(-1, 4 * len(bones)) @ self.blend.reshape(len(self.blend), -1).T
        return np.reshape(skinned, (*rows.shape[:2], -1))

    def lowest(self, motion: Motion) -> Floats:
        """(frames,): the height in the world of the lowest vertex."""
        chunks = (slice(start, start + CHUNK_FRAMES) for start in range(0, len(motion), CHUNK_FRAMES))
        return np.concatenate([self.points(motion, it, slice(2, 3))[:, 0].min(axis=1) for it in chunks])


def weighted_vertices(skin: Skin, skeleton: Skeleton) -> tuple[Floats, Floats]:
    """Up to `MAX_VERTICES` points (n, 3) that only this skeleton moves, and their weights (n, bones)."""
    sample = np.unique(np.linspace(0, len(skin.points) - 1, min(len(skin.points), MAX_VERTICES)).astype(int))
    names = [*skeleton.names, *(name for name in skin.bones if name not in skeleton.names)]
    weights = skin.weights(sample, names)[:, : len(skeleton)]
    is_own = weights.sum(axis=1) > 0.99
    return skin.points[sample[is_own]], weights[is_own]


def outer_hull(skin: Skin, skeleton: Skeleton) -> Hull | None:
    """Returns each bone's extreme vertices in 98 directions, or None if no bone has any."""
    points, weights = weighted_vertices(skin, skeleton)
    owners, extents, outermost = weights.argmax(axis=1), points @ DIRECTIONS.T, set()
    for bone in set(owners.tolist()):
        own = np.flatnonzero(owners == bone)
        outermost.update(own[extents[own].argmax(axis=0)].tolist())
    return Hull.of(skeleton, points[sorted(outermost)], weights[sorted(outermost)]) if outermost else None
