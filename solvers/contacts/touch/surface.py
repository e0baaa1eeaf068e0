"""A humanoid's clip with its skin, or a stand-in for that, as patches that can be posed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...animation import Motion, Skeleton, forward_kinematics, limb_length, rest_length, rotation_of
from ...character import Character
from ...maths import rotations
from ...maths.vectors import Flags, Floats, Indices, determinant
from ..skin import COARSE, DIRECTIONS, Hull, Skin, weighted_vertices
from .sections import (
    BELLY,
    CHEST,
    HEAD,
    HIPS,
    PATCHES,
    SECTIONS,
    body_size,
    hand_reach,
    patch_of_each,
    patches_of,
    section_bones,
)
from .shapes import Shapes, Solids, single, spreads_of
from .stand_in import stand_in

MIN_VERTICES = 4
TYPICAL_FRAMES = 8  # That a patch's mean shape is taken from.


@dataclass(frozen=True, eq=False)
class Surface:
    """The vertices of each of the `patches`, and the bone that mostly moves it, of `carriers`.

    It `is_skin` if most of it is the character's own.
    """

    patches: tuple[Hull, ...]
    carriers: tuple[str, ...]
    is_skin: bool

    @classmethod
    def fitted(cls, skeleton: Skeleton, t_pose: Skeleton, body: Character, skin: Skin | None) -> "Surface":
        """Divides the skin. Sections that it lacks are a stand-in's, on the same bones in their `t_pose`."""
        reach = hand_reach(t_pose, body)
        own: list[Hull | None] = [None] * PATCHES
        if skin:  # Bones that the skeleton lacks, such as fingers, go along with their parents.
            own = _divided(skeleton, body, reach, *weighted_vertices(skin._replace(bones=()), skeleton))
        patches, starts = list(filter(None, own)), section_bones(body)
        is_skin = len(patches) > PATCHES / 2
        if len(patches) < PATCHES:
            t_pose = t_pose.only(t_pose.index(name) for name in skeleton.names)
            others = _divided(t_pose, body, reach, *stand_in(t_pose, body))
            trunk = next(it for it in reversed(others[: 2 * HEAD]) if it)
            patches = [mine or other or trunk for mine, other in zip(own, others, strict=True)]
        carriers = (
            starts[index // 2] if index // 2 > HEAD else it.bones[it.blend[..., 3].sum(axis=0).argmax()]
            for index, it in enumerate(patches)
        )
        return cls(tuple(patches), tuple(carriers), is_skin)


def _divided(
    skeleton: Skeleton, body: Character, reach: float, points: Floats, weights: Floats
) -> list[Hull | None]:
    """Each patch's vertices. Where a mesh is too coarse to have any, it gets those of its neighbours."""
    patches = patch_of_each(skeleton, body, points, weights, reach)
    is_trunk = np.isin(patches, range(2 * HEAD))

    def chosen(patch: int) -> Flags | None:
        options = [patches == patch, patches // 2 == patch // 2]
        options += [is_trunk & (np.abs(patches - patch) <= 2)] * (patch < 2 * HEAD)
        return next((it for it in options if it.sum() >= MIN_VERTICES), None)

    every = map(chosen, range(PATCHES))
    return [None if own is None else Hull.of(skeleton, points[own], weights[own]) for own in every]


@dataclass(frozen=True, eq=False)
class SkinnedClip:
    """A humanoid's motion with its surface. `size` is the world's units in a metre of an adult."""

    motion: Motion
    body: Character
    surface: Surface
    size: float

    @classmethod
    def of(cls, motion: Motion, t_pose: Skeleton, body: Character, skin: Skin | None) -> "SkinnedClip":
        to_world = limb_length(motion, body.legs) / rest_length(t_pose, body.legs)
        surface = Surface.fitted(motion.skeleton, t_pose, body, skin)
        return cls(motion, body, surface, to_world * body_size(t_pose, body))

    def playing(self, motion: Motion) -> "SkinnedClip":
        """The same body in a like motion. It keeps the mean shapes that were found."""
        result = replace(self, motion=motion)
        vars(result)["_fit"] = self._fit
        return result

    def rigid(self, frames: Indices, partner: "SkinnedClip | None" = None) -> Shapes:
        """Coarse shapes, in which each patch keeps its mean shape. They are quick, and good to about 2 cm."""
        _, points, solids = self._fit
        shapes = Shapes(*self._frames_of_patches(frames), points[None, ..., :COARSE], solids)
        return shapes.beside(partner.rigid(frames), partner.size / self.size) if partner else shapes

    def skinned(self, frames: Indices, partner: "SkinnedClip | None" = None) -> Shapes:
        """Fine shapes, whose patches deform as the skin does."""
        probes, _, solids = self._fit
        axes, heads = self._frames_of_patches(frames)
        world = np.stack([it.points(self.motion, frames) for it in probes], axis=1) / self.size
        shapes = Shapes(axes, heads, single(axes.swapaxes(2, 3) @ (world - heads[..., None])), solids)
        return shapes.beside(partner.skinned(frames), partner.size / self.size) if partner else shapes

    def lowest(self, patches: Indices) -> Floats:
        """(frames,): the height of the lowest of all the vertices in these patches, in metres."""
        heights = [self.surface.patches[it].lowest(self.motion) for it in patches]
        return np.asarray(np.min(heights, axis=0) / self.size)

    def _frames_of_patches(self, frames: Indices) -> tuple[Floats, Floats]:
        """The carriers' rotations (frames, patches, 3, 3), and their heads (frames, patches, 3) in metres."""
        pose = forward_kinematics(self.motion)
        bones, slots = np.unique(
            [*map(self.motion.skeleton.index, self.surface.carriers)], return_inverse=True
        )
        axes = np.asfortranarray(pose.axes[frames[:, None], bones])
        axes = rotations.to_matrix(rotation_of(axes * np.sign(determinant(axes))[..., None, None]))
        return np.ascontiguousarray(axes)[:, slots], pose.heads[frames[:, None], bones[slots]] / self.size

    @cached_property
    def _fit(self) -> tuple[list[Hull], Floats, Solids]:
        """The patches' outermost vertices, their mean local positions (patches, 3, 98), and the solids."""
        frames = np.linspace(0, len(self.motion) - 1, 2 * TYPICAL_FRAMES + 1)[1::2].astype(int)
        axes, heads = self._frames_of_patches(frames)
        world = [it.points(self.motion, frames) / self.size for it in self.surface.patches]

        to_local = axes.transpose(1, 3, 0, 2).reshape(PATCHES, 3, -1) / len(frames)
        origins = to_local @ heads.swapaxes(0, 1).reshape(PATCHES, -1, 1)

        def mean_on(carrier: int, points: Floats) -> Floats:
            return np.asarray(to_local[carrier] @ points.reshape(-1, points.shape[2]) - origins[carrier])

        means = [mean_on(index, points) for index, points in enumerate(world)]
        outermost = _outermost(means)
        cores = [points[..., own] for points, own in zip(world, outermost, strict=True)]
        for index in patches_of(CHEST):  # A solid that spanned the shoulders would fill the armpits.
            own = np.flatnonzero(_off_the_shoulders(self.surface.patches[index], self.body))
            cores[index] = world[index][..., own[_outermost([means[index][:, own]])[0]]]
        solids = []
        for section in range(len(SECTIONS)):
            # The trunk's solids overlap in the belly, or a hand would be caught in the seam between them.
            sections = {section, BELLY} if section in (HIPS, CHEST) else {section}
            points = [cores[2 * it + half] for it in sections for half in (0, 1)]
            solids.append(mean_on(2 * section, np.concatenate(points, axis=2)))
        return (
            [hull.only(own) for hull, own in zip(self.surface.patches, outermost, strict=True)],
            single([mean[:, own] for mean, own in zip(means, outermost, strict=True)]),
            Solids.around(solids),
        )


def _off_the_shoulders(hull: Hull, body: Character) -> Flags:
    """(vertices,): those that the spine moves more than the arms and collars do, or all if none is."""
    is_trunk = hull.blend[:, np.isin(hull.bones, [body.pelvis, *body.spine, *body.neck]), 3].sum(axis=1) > 0.6
    return np.asarray(is_trunk | ~is_trunk.any())


def _outermost(clouds: list[Floats]) -> list[Indices]:
    """(98,) for each cloud (3, n): its extreme point in each direction, after it was made round."""
    directions = DIRECTIONS @ np.linalg.inv(spreads_of(clouds))
    return [(own @ points).argmax(axis=1) for own, points in zip(directions, clouds, strict=True)]
