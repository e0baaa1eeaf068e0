"""A posed surface: its patches as clouds of points, its sections as convex solids, and the gaps between.

Lengths are metres on a body of an adult's size.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...ik.articulation import Array
from ...maths.vectors import TINY, Flags, Floats, Indices
from ..skin import COARSE, DIRECTIONS

THINNEST = 0.004  # The least spread of a cloud in any direction.
# Points and faces within this of the nearest share a contact, so that it rolls and never jumps.
SOFT_POINTS, SOFT_FACES = 0.006, 0.008
CHUNK_ROWS = 512


def single(values: ArrayLike) -> Array:
    """In float32, which is exact enough on a body, and halves the time of the large products."""
    return np.asarray(values, np.float32)


def spreads_of(clouds: Sequence[Floats]) -> Floats:
    """(clouds, 3, 3): the square root of the covariance of each cloud (3, n): a ball in its shape."""
    offsets = (it - it.sum(axis=1, keepdims=True) / it.shape[1] for it in clouds)
    variances, axes = np.linalg.eigh([it @ it.T / it.shape[1] for it in offsets])
    return np.asarray(axes * np.sqrt(variances + THINNEST**2)[:, None] @ axes.swapaxes(1, 2))


class Solids(NamedTuple):
    """A convex polytope for each section, on its first patch's carrier.

    Its faces have `normals` (sections, 98, 3), and are `reaches` (sections, 98) from the carrier's head.
    Its `middles` are (sections, 3), and its `spreads` (sections, 3, 3).
    """

    normals: Floats
    reaches: Floats
    middles: Floats
    spreads: Floats

    @classmethod
    def around(cls, clouds: Sequence[Floats]) -> "Solids":
        """For points (3, n) of each section. The faces are spread to suit its shape."""
        spreads = spreads_of(clouds)
        normals = DIRECTIONS @ np.linalg.inv(spreads)
        normals /= np.linalg.norm(normals, axis=2, keepdims=True)
        reaches = [(own @ points).max(axis=1) for own, points in zip(normals, clouds, strict=True)]
        return cls(single(normals), single(reaches), np.array([it.mean(axis=1) for it in clouds]), spreads)


class Gaps(NamedTuple):
    """The `sizes` (rows,) of gaps, negative for overlaps, with the patches' nearest `points` (rows, 3).

    Those get clear along the `normals` (rows, 3). Both are in the world.
    """

    sizes: Floats
    points: Floats
    normals: Floats


@dataclass(frozen=True, eq=False)
class Shapes:
    """Patches with `axes` (frames, patches, 3, 3) and `heads` (frames, patches, 3), and the `solids`.

    `points` (frames or 1, patches, 3, n) are in those axes. Section s has the patches 2 s and 2 s + 1.
    """

    axes: Floats
    heads: Floats
    points: Floats
    solids: Solids

    def __len__(self) -> int:
        return len(self.heads)

    def beside(self, other: "Shapes", scale: float) -> "Shapes":
        """Adds another body's patches and sections after these, with its lengths times `scale`."""
        normals, *lengths = other.solids
        solids = zip(self.solids, (normals, *(it * scale for it in lengths)), strict=True)
        return Shapes(
            np.hstack([self.axes, other.axes]),
            np.hstack([self.heads, other.heads * scale]),
            np.hstack([self.points, other.points * scale]),
            Solids(*map(np.concatenate, solids)),
        )

    def moved(self, axes: Floats, heads: Floats) -> "Shapes":
        result = replace(self, axes=axes, heads=heads)
        vars(result)["_balls"] = self._balls
        return result

    @cached_property
    def _balls(self) -> tuple[Floats, Floats]:
        """Each patch's centre (frames or 1, patches, 3) in its axes, and its largest radius (patches,)."""
        centres = self.points[..., :COARSE].mean(axis=3)
        offsets = self.points[..., :COARSE] - centres[..., None]
        return centres, np.sqrt((offsets**2).sum(axis=2).max(axis=(0, 2)))

    @cached_property
    def centres(self) -> Floats:
        """(frames, patches, 3): the middle of each patch."""
        return np.asarray(self.heads + np.einsum("...ij,...j->...i", self.axes, self._balls[0]))

    @cached_property
    def middles(self) -> Floats:
        """(frames, sections, 3): the middle of each solid."""
        return np.asarray(
            self.heads[:, ::2] + np.einsum("fsij,sj->fsi", self.axes[:, ::2], self.solids.middles)
        )

    @cached_property
    def lowest(self) -> Floats:
        """(frames, patches): the height of each patch's lowest point."""
        ups = single(self.axes[:, :, 2:])
        return np.asarray((ups @ self.points)[:, :, 0].min(axis=2) + self.heads[..., 2])

    def over_floor(self, frames: Indices, patches: Indices) -> Gaps:
        """The gaps from Z = 0 up to these patches, in these frames. Both are (rows,)."""
        axes, points = self.axes[frames, patches], self._points(frames, patches)
        nearest = _lowest_along(single(axes[:, 2]), points)
        world = self.heads[frames, patches] + np.einsum("rij,rj->ri", axes, nearest)
        return Gaps(self.lowest[frames, patches], world, np.tile([0.0, 0.0, 1.0], (len(frames), 1)))

    def near(self, pairs: Indices, margin: float, where: Flags | bool = True) -> Flags:
        """(frames, pairs): where a patch may be within the margin of a section. `pairs` are (pairs, 2)."""
        (patches, sections), radii = pairs.T, self._balls[1]
        offsets = self.centres[:, patches] - self.middles[:, sections]
        extents = (
            self.solids.reaches - np.einsum("ski,si->sk", self.solids.normals, self.solids.middles)
        ).max(1)
        is_near = (
            np.einsum("fpi,fpi->fp", offsets, offsets) < (radii[patches] + extents[sections] + margin) ** 2
        )
        frames, columns = np.nonzero(is_near := is_near & where)
        patches, sections = pairs[columns].T
        offsets = self.centres[frames, patches] - self.heads[frames, 2 * sections]
        local = single(offsets[:, None] @ self.axes[frames, 2 * sections])
        heights = (local * self.solids.normals[sections, :COARSE]).sum(axis=2)
        clear = (heights - self.solids.reaches[sections, :COARSE]).max(axis=1)
        is_near[frames, columns] = clear < radii[patches] + margin
        return np.asarray(is_near)

    def gaps(self, frames: Indices, patches: Indices, sections: Indices) -> Gaps:
        """From solids to patches, by the separating axis among each solid's faces. All are (rows,)."""
        axes, heads = self.axes[frames, 2 * sections], self.heads[frames, 2 * sections]
        rotations = single(axes.swapaxes(1, 2) @ self.axes[frames, patches])
        offsets = single((self.heads[frames, patches] - heads)[:, None] @ axes).swapaxes(1, 2)
        points = rotations @ self._points(frames, patches)[..., :COARSE] + offsets
        sizes, normals = np.empty(len(frames)), single(np.zeros((len(frames), 3)))
        for section in np.unique(sections):
            faces, every = self.solids.normals[section], np.flatnonzero(sections == section)
            for rows in np.array_split(every, len(every) // CHUNK_ROWS + 1):
                heights = points[rows].transpose(2, 0, 1).reshape(-1, 3) @ faces.T
                clearances = heights.reshape(COARSE, len(rows), -1).min(axis=0) - self.solids.reaches[section]
                sizes[rows] = widest = clearances.max(axis=1)
                normals[rows] = np.exp((clearances - widest[:, None]) / SOFT_FACES) @ faces
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), TINY)
        world = axes @ np.stack([_lowest_along(normals, points), normals], axis=2)
        return Gaps(sizes, heads + world[..., 0], world[..., 1])

    def gaps_of_pair(self, frames: Indices, patch: int, section: int) -> Floats:
        """(frames,)."""
        return self.gaps(frames, np.full(len(frames), patch), np.full(len(frames), section)).sizes

    def gaps_within(self, pairs: Indices, margin: float, where: Flags | bool = True) -> Floats:
        """(frames, pairs): each pair's gap, or the margin if that is larger or not asked for."""
        frames, columns = np.nonzero(self.near(pairs, margin, where))
        sizes = np.full((len(self), len(pairs)), margin)
        sizes[frames, columns] = np.minimum(self.gaps(frames, *pairs[columns].T).sizes, margin)
        return sizes

    def spreads(self, frames: Indices, section: int) -> Floats:
        """(frames, 3, 3): a solid's spread in the world."""
        axes = self.axes[frames, 2 * section]
        return np.asarray(axes @ self.solids.spreads[section] @ axes.swapaxes(1, 2))

    def surface_along(self, frames: Indices, section: int, directions: Floats) -> Floats:
        """(frames, 3): where rays from a solid's middle, along `directions` (frames, 3), leave it."""
        normals, reaches, middle, _ = (it[section] for it in self.solids)
        local = np.einsum("fi,fij->fj", directions, self.axes[frames, 2 * section])
        speeds = (local @ normals.T / np.maximum(reaches - normals @ middle, TINY)).max(axis=1)
        return np.asarray(self.middles[frames, section] + directions / np.maximum(speeds, TINY)[:, None])

    def _points(self, frames: Indices, patches: Indices) -> Floats:
        return np.asarray(self.points[frames if len(self.points) > 1 else 0, patches])


def _lowest_along(directions: Floats, points: Floats) -> Floats:
    """(rows, 3): the soft minimum of `points` (rows, 3, n) along `directions` (rows, 3)."""
    heights = (directions[:, None] @ points)[:, 0]
    weights = np.exp((heights.min(axis=1, keepdims=True) - heights) / SOFT_POINTS)
    return np.asarray((points @ weights[..., None])[..., 0] / weights.sum(axis=1, keepdims=True))
