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
DIRECTIONS = unit(np.array([it for it in product(range(-2, 3), repeat=3) if 2 in np.abs(it)]))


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
    """A skin's outermost vertices, for linear blend skinning.

    `blend` (vertices, bones, 4) has each one in each bone's local space, homogeneous and weighted.
    """

    bones: tuple[str, ...]
    blend: Floats

    def lowest(self, motion: Motion) -> Floats:
        """(frames,): the height in the world of the lowest vertex."""
        pose, bones = forward_kinematics(motion), [motion.skeleton.index(name) for name in self.bones]
        blend, heights = self.blend.reshape(len(self.blend), -1), []
        for start in range(0, len(motion), CHUNK_FRAMES):
            frames = slice(start, start + CHUNK_FRAMES)
            rows = np.concatenate([pose.axes[frames, bones, 2], pose.heads[frames, bones, 2:]], axis=2)
            heights.append((rows.reshape(len(rows), -1) @ blend.T).min(axis=1))
        return np.concatenate(heights)


def outer_hull(skin: Skin, skeleton: Skeleton) -> Hull | None:
    """Returns each bone's extreme vertices in 98 directions, or None if no bone has any."""
    sample = np.unique(np.linspace(0, len(skin.points) - 1, min(len(skin.points), MAX_VERTICES)).astype(int))
    if not len(sample):
        return None
    # Skin that bones outside the skeleton move is left out.
    names = [*skeleton.names, *(name for name in skin.bones if name not in skeleton.names)]
    points, weights = skin.points[sample], skin.weights(sample, names)[:, : len(skeleton)]
    owners = np.where(weights.sum(axis=1) > 0.99, weights.argmax(axis=1), -1)
    extents, outermost = points @ DIRECTIONS.T, set()
    for bone in set(owners.tolist()) - {-1}:
        own = np.flatnonzero(owners == bone)
        outermost.update(own[extents[own].argmax(axis=0)].tolist())
    if not outermost:
        return None
    points, weights = points[sorted(outermost)], weights[sorted(outermost)]
    bones = np.flatnonzero(weights.any(axis=0))
    from_heads = points[:, None] - skeleton.rest_heads[bones]
    local = np.einsum("bij,vbj->vbi", skeleton.rest_inverses[bones], from_heads)
    blend = np.insert(local, 3, 1, axis=2) * weights[:, bones, None]
    return Hull(tuple(skeleton.names[bone] for bone in bones), blend)
