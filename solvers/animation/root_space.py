"""Root space, in which clips are cut, aligned and blended.

In root space the bones that place the body in the world, its anchors, are roots with no rest transform. Their
channels are then world transforms, in leg lengths. So a clip is moved and blended alike, whether its travel
was keyed on the object, on a root bone or on the hips.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import integrate

from ..errors import RigError
from ..maths import rotations
from ..maths.vectors import UP, Floats, Indices, Planar, from_plane, to_plane, transform
from . import skeleton_matching
from .inheritance import Inheritance
from .kinematics import decompose, forward_kinematics, posed, rotation_of
from .limb import Limb, rest_length
from .motion import CHANNELS, Motion, blend
from .skeleton import Skeleton

FRONT = -1j  # Blender's characters face -Y.


@dataclass(frozen=True, eq=False)
class RootSpace:
    """Converts clips to and from an armature's root space, and moves and blends them there.

    `pose` is one frame: the armature's unkeyed pose. There are two `legs` or more.
    """

    pose: Motion
    legs: tuple[Limb, ...]
    pelvis: int

    def __post_init__(self) -> None:
        if not self.size > 0:
            raise RigError("The armature or its pelvis has a scale of zero: give it a size")

    @property
    def skeleton(self) -> Skeleton:
        return self.pose.skeleton

    @cached_property
    def size(self) -> float:
        """The leg's length in the world."""
        return rest_length(self.skeleton, self.legs) * _scale_of(self.pose, self.skeleton.names[self.pelvis])

    @property
    def origin(self) -> complex:
        """The armature's position on the floor, in leg lengths."""
        return complex(*self.pose.placement[0, :2, 3]) / self.size

    @property
    def floor(self) -> float:
        """The height of the armature's origin in the world."""
        return float(self.pose.placement[0, 2, 3])

    @cached_property
    def root_bones(self) -> list[int]:
        """The roots and other bones above the pelvis. In some clips they travel, and in some they stay."""
        roots = (bone for bone, parent in enumerate(self.skeleton.parents) if parent < 0)
        return sorted({*roots, *self.skeleton.ancestry(self.pelvis)} - {self.pelvis})

    @cached_property
    def anchors(self) -> list[int]:
        """The roots, the children of the `root_bones`, and the bones that inherit no rotation."""
        skeleton = self.skeleton
        return [
            bone
            for bone, parent in enumerate(skeleton.parents)
            if parent < 0 or parent in self.root_bones or not skeleton.inheritance[bone].rotation
        ]

    @cached_property
    def root_skeleton(self) -> Skeleton:
        """The skeleton in root space, whose anchors are roots with no rest transform."""
        old = self.skeleton
        tops = [max(set(old.ancestry(bone)).intersection(self.anchors)) for bone in range(len(old))]
        into_top, is_anchor = np.linalg.inv(old.rest_axes[tops]), np.equal(tops, range(len(old)))
        return replace(
            old,
            parents=tuple(np.where(is_anchor, -1, old.parents).tolist()),
            rest_heads=transform(into_top, old.rest_heads - old.rest_heads[tops]),
            rest_axes=into_top @ old.rest_axes,
            inheritance=tuple(
                Inheritance() if top else rule for top, rule in zip(is_anchor, old.inheritance, strict=True)
            ),
        )

    def only(self, bones: Collection[int]) -> "RootSpace":
        """The root space of only these bones, the legs, and their ancestors."""
        pose = self.pose.only([*bones, *(self.skeleton.index(leg.bones[-1]) for leg in self.legs)])
        return RootSpace(pose, self.legs, pose.skeleton.index(self.skeleton.names[self.pelvis]))

    def legs_of(self, motion: Motion) -> Motion:
        return motion.only(motion.skeleton.index(leg.bones[-1]) for leg in self.legs)

    def mismatch(self, other: Skeleton) -> str:
        """Why a clip of that skeleton does not fit, or nothing. Its size and rest pose may differ."""
        body = self.skeleton.subtrees([self.pelvis])
        return skeleton_matching.mismatch(self.skeleton, other, self.legs, body, self.anchors)

    def to_root_space(self, clip: Motion) -> Motion:
        """Converts a clip with no `mismatch` to root space. Bones that it lacks stay at rest."""
        own = self.skeleton
        clip = skeleton_matching.with_axes_of(own, clip, self.legs)
        other, rest = clip.skeleton, Motion.at_rest(self.root_skeleton, len(clip), clip.rate)
        locations, quaternions, scales = (np.array(getattr(rest, name), order="F") for name in CHANNELS)

        shared = skeleton_matching.shared_bones(own, other, self.anchors)
        shifts, quaternions[:, list(shared)] = skeleton_matching.from_rest_of(own, clip, shared)
        locations[:, list(shared)] = shifts * (rest_length(own, self.legs) / rest_length(other, self.legs))
        scales[:, list(shared)] = clip.scales[:, list(shared.values())]

        present = [bone for bone in self.anchors if own.names[bone] in other.names]
        part = clip.only(other.index(own.names[bone]) for bone in present)
        world = forward_kinematics(part)
        size = rest_length(other, self.legs) * _scale_of(part, own.names[self.pelvis])
        scales[:, self.anchors] = self._anchor_scales
        for bone in present:
            source = part.skeleton.index(own.names[bone])
            locations[:, bone] = world.heads[:, source] / size
            quaternions[:, bone] = rotation_of(world.axes[:, source])
        return replace(rest, locations=locations, rotations=quaternions, scales=scales)

    def from_root_space(self, motion: Motion, still: Collection[int]) -> Motion:
        """Converts from root space to the armature. Anchors that are `still` keep the armature's pose."""
        skeleton, anchors = self.skeleton, self.anchors
        channels: dict[str, Any] = {name: getattr(motion, name).copy("F") for name in CHANNELS}
        for name, values in channels.items():
            values[:, anchors] = getattr(self.pose, name)[:, anchors]
        placement = np.broadcast_to(self.pose.placement, motion.placement.shape)
        whole = replace(motion, skeleton=skeleton, placement=placement, **channels)
        part, heads, axes = whole.only(anchors), {}, {}
        for bone in set(anchors).difference(still):
            index = part.skeleton.index(skeleton.names[bone])
            axes[index] = rotations.to_matrix(motion.rotations[:, bone])
            if skeleton.parents[bone] in (-1, *self.root_bones) and not skeleton.inheritance[bone].connected:
                heads[index] = motion.locations[:, bone] * self.size
        return whole.including(posed(part, heads, axes))

    def still_in(self, motion: Motion) -> set[int]:
        """The `root_bones` that do not move in a clip."""
        return {
            bone
            for bone in self.root_bones
            if max(np.ptp(it[:, bone], axis=0).max() for it in (motion.locations, motion.rotations)) < 1e-5
        }

    def centre(self, motion: Motion) -> Planar:
        """(frames,): the position of the pelvis on the floor."""
        return to_plane(motion.locations[:, self.pelvis])

    def facing(self, heads: Floats) -> Planar:
        """The facing (frames,) of (frames, bones, 3): normal to the hips, with the first leg on its left."""
        left, right = (heads[:, self.skeleton.index(leg.upper)] for leg in self.legs[:2])
        return np.asarray(np.exp(1j * np.angle(-1j * to_plane(left - right))))

    def moved(self, motion: Motion, yaws: Floats, shifts: Planar) -> Motion:
        """Each frame yawed about the origin by `yaws` (frames,), then shifted along the floor."""
        yaw, anchors = rotations.from_axis_angle(UP, yaws)[:, None], self.anchors
        locations, quaternions = motion.locations.copy("F"), motion.rotations.copy("F")
        locations[:, anchors] = rotations.rotate(yaw, locations[:, anchors]) + from_plane(shifts)[:, None]
        quaternions[:, anchors] = rotations.multiply(yaw, quaternions[:, anchors])
        return replace(motion, locations=locations, rotations=quaternions)

    def shifted(self, motion: Motion, shifts: Floats, level: float) -> Motion:
        """Each frame displaced by (frames, 3). The `root_bones` rise only by `level`, so as not to bob."""
        locations = motion.locations.copy("F")
        locations[:, self.anchors] += shifts[:, None]
        locations[:, self.root_bones, 2] -= (shifts[:, 2] - level)[:, None]
        return replace(motion, locations=locations)

    def translated(self, motion: Motion, shifts: Planar) -> Motion:
        """Each frame shifted along the floor by (frames,)."""
        return self.moved(motion, np.zeros(len(motion)), shifts)

    def blended(self, outgoing: Motion, incoming: Motion, weights: Floats, blends: Indices) -> Motion:
        """Crossfades by `weights` (frames,). `blends` (frames,) numbers the crossfade that each frame is in.

        The pelvis's velocities are blended, and not its positions, with the same ends. Else a body that
        changes its speed would first go back, and then overshoot.
        """
        offsets, shifts = self.centre(incoming) - self.centre(outgoing), np.zeros(len(weights), complex)
        for frames in np.split(np.arange(len(blends)), np.flatnonzero(np.diff(blends)) + 1):
            if len(frames) > 1:
                pulled = integrate.cumulative_trapezoid(offsets[frames], weights[frames], initial=0)
                done = (weights[frames] - weights[frames[0]]) / np.ptp(weights[frames])
                shifts[frames] = done * pulled[-1] - pulled
        return self.translated(blend(outgoing, incoming, weights), shifts)

    @cached_property
    def _anchor_scales(self) -> Floats:
        return decompose(forward_kinematics(self.pose).axes[0, self.anchors])[1] / self.size


def _scale_of(motion: Motion, bone: str) -> float:
    axes = forward_kinematics(motion).axes[len(motion) // 2, motion.skeleton.index(bone)]
    return float(np.cbrt(abs(np.linalg.det(axes))))
