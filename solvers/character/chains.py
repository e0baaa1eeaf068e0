"""Finds a skeleton's paired limbs, and picks each one's hip, knee and ankle."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..animation import Limb, Pose, Skeleton
from ..maths.vectors import Floats, angle_between, length
from .names import TIP, is_girdle, is_twist

MAX_ASYMMETRY = 0.1  # Of the lengths of a limb's segments, from those of its twin.
GIRDLE = 0.25  # Within this share of its length, a limb that forks is several, as on a spider's side.
MIN_BEND = np.radians(5)  # A joint that never bends more may be that of a twist bone.
# The share of a chain's longest segment that a long one has, at the least. A girdle is often level.
LONG, LONG_AND_LEVEL = 0.45, 0.7
MAX_GIRDLE_SLOPE = np.radians(15)
SOLE = 0.08  # Leg lengths above a leg's lowest joint, within which another is on the ground too.


@dataclass(frozen=True, eq=False)
class Chain:
    """A limb's `bones`: upper, lower, end and maybe digit. `points` (poses, bones, 3) are their heads."""

    bones: tuple[int, ...]
    points: Floats

    @property
    def size(self) -> float:
        return float(length(np.diff(self.points, axis=1)).mean(axis=0).sum())

    def as_limb(self, name: str, skeleton: Skeleton) -> Limb:
        return Limb(name, *(skeleton.names[bone] for bone in self.bones))


def paired_limbs(skeleton: Skeleton) -> list[list[int]]:
    """For each leg, arm, wing and ear, the bones from the trunk to its farthest leaf.

    A limb has a sibling with similar segment lengths. A neck, a tail or an elephant's trunk has none.
    """
    tree, tops = _Tree(skeleton), set[int]()
    for siblings in tree.children:
        tops.update(bone for pair in combinations(siblings, 2) if tree.are_twins(*pair) for bone in pair)
    outermost = (top for top in sorted(tops) if tops.isdisjoint(skeleton.ancestry(top)[:-1]))
    return [path for top in outermost for path in tree.limbs_from(top)]


class _Tree:
    """A skeleton's branches. `links` (bones,) are lengths to the parent; `reaches`, to the farthest leaf."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.links = length(skeleton.rest_heads - skeleton.rest_heads[list(skeleton.parents)])
        self.reaches = np.zeros(len(skeleton))
        self.children: list[list[int]] = [[] for _ in skeleton.names]
        for bone, parent in reversed(list(enumerate(skeleton.parents))):
            if parent >= 0:
                self.reaches[parent] = max(self.reaches[parent], self.reaches[bone] + self.links[bone])
                self.children[parent].append(bone)

    def path(self, top: int) -> list[int]:
        path = [top]
        while own := self.children[path[-1]]:
            path.append(max(own, key=lambda bone: self.reaches[bone] + self.links[bone]))
        return path

    def are_twins(self, a: int, b: int) -> bool:
        """Whether two branches have similar segments. Only as far as both go, since one may hold a prop."""
        if not min(self.reaches[a], self.reaches[b]) > max(self.reaches[a], self.reaches[b]) / 3:
            return False
        links = self.links[list(zip(self.path(a), self.path(b), strict=False))]
        return bool(np.ptp(links, axis=1).sum() < MAX_ASYMMETRY * links.max(axis=1).sum())

    def limbs_from(self, top: int) -> Iterator[list[int]]:
        for bone in self.path(top):
            long = [it for it in self.children[bone] if self.reaches[it] > self.reaches[top] / 2]
            if len(long) > 1 and self.reaches[bone] > (1 - GIRDLE) * self.reaches[top]:
                for child in long:
                    yield from self.limbs_from(child)
                return
        yield self.path(top)


def has_real_tail(skeleton: Skeleton, bone: int) -> bool:
    """Whether a leaf's tail is likely from the file, and not an importer's guess.

    Where a file stores only joints, the importer makes a leaf as long as its parent. Some exporters of BVH
    repeat the leaf's own offset as its End Site.
    """
    parent = skeleton.parents[bone]
    guesses = skeleton.lengths[parent], float(length(skeleton.rest_heads[bone] - skeleton.rest_heads[parent]))
    return not np.isclose(skeleton.lengths[bone], guesses, rtol=0.01, atol=0).any()


def as_chain(path: list[int], skeleton: Skeleton, pose: Pose, feet: Collection[int]) -> Chain | None:
    """Picks a limb's hip, knee, ankle and toe, or None if it is no leg. `feet` are known foot bones."""
    path = _distinct_joints([bone for bone in path if not is_twist(skeleton.names[bone])], pose)
    while len(path) > 3 and is_girdle(skeleton.names[path[0]]):
        path = path[1:]
    if len(path) < 3:
        return None
    # A foot tapers. Something long beyond an ankle and a toe is a prop, or a stray end bone.
    links = length(np.diff(pose.heads[:, path], axis=1)).mean(axis=0)
    if len(links) > 3 and links[-1] > max(2 * links[-2], LONG * links[:-1].max()):
        path = path[:-1]
    points = pose.heads[:, path]
    steps = np.diff(points, axis=1)
    bends = angle_between(steps[:, 1:], steps[:, :-1]).max(axis=0) > MIN_BEND
    joints = [0, *(np.flatnonzero(bends) + 1).tolist(), len(path) - 1]

    depths = np.percentile(points[:, :1, 2] - points[..., 2], 70, axis=0)
    is_down = depths > depths[1:].max() - SOLE * length(steps).mean(axis=0).sum()
    top = int(depths.argmin())  # A spider's hip is as low as its foot, with the knee high between them.
    ball = top + int(is_down[top:].argmax())
    known = [index for index, bone in enumerate(path) if bone in feet and index > 1]
    if ball < 2 and not known:  # It has no knee above the ground.
        return None
    ball = max([ball, *known])
    # The ankle is the joint before the one that is down, if there is still a knee above it.
    hip = _hip(points, [*(it for it in joints if it < ball), ball], ball - 2)
    has_ankle = ball - 1 > hip + 1 and (ball - 1 in joints or skeleton.names[path[ball]].endswith(TIP))
    ankle = known[0] if known else ball - has_ankle
    hip = min(hip, ankle - 2)
    # On a leg that rests straight, the knee is the joint nearest to its middle.
    lopsided = np.abs(length(points - points[:, [hip]]) - length(points - points[:, [ankle]])).mean(axis=0)
    knee = next((it for it in joints if hip < it < ankle), hip + 1 + int(lopsided[hip + 1 : ankle].argmin()))
    indices = [hip, knee, *range(ankle, min(ankle + 2, len(path)))]
    return Chain(tuple(path[index] for index in indices), points[:, indices])


def _distinct_joints(path: list[int], pose: Pose) -> list[int]:
    """Drops coincident joints. It keeps the last, which rotates what follows, or at the tip the first."""
    links = length(np.diff(pose.heads[:, path], axis=1)).mean(axis=0)
    apart = np.flatnonzero(links > 0.02 * links.max(initial=0)).tolist()
    return [path[index] for index in (*apart, *(it + 1 for it in apart[-1:]))]


def _hip(points: Floats, joints: list[int], last: int) -> int:
    """The first of the `joints` of (poses, points, 3) after any girdle: a collar, a coxa or half a pelvis."""
    steps = np.diff(points[:, joints], axis=1)
    sizes = length(steps).mean(axis=0)
    is_level = np.abs(steps[..., 2]).mean(axis=0) < np.sin(MAX_GIRDLE_SLOPE) * sizes
    is_long = sizes > np.where(is_level, LONG_AND_LEVEL, LONG) * sizes.max()
    first = int(is_long.argmax())
    # A fourth long one is a shoulder blade, unless it rises as the thigh of a crab does.
    first += int(is_long.sum() > 3 and steps[:, first, 2].mean() < 0)
    return min(joints[first], last)
