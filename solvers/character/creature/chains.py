"""Parts a skeleton into a trunk and the chains that branch from it, and reads each chain as a leg."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from ...kinematics import Pose
from ...limb import Limb
from ...skeleton import Skeleton
from ...vectors import Floats, angle_between, length

GIRDLE = 0.25  # Branches shorter than this share of the longest side branch are toes, ears and the like.
LEAST_BEND = np.radians(5)  # A joint that never bends more is that of a twist bone.
LONG = 0.45  # The share of a chain's longest segment that a long one has, at the least.
SOLE = 0.08  # Leg lengths above a leg's lowest joint, within which another is on the ground too.


@dataclass(frozen=True, eq=False)
class Chain:
    """A limb's `bones`: upper, lower, end and maybe digit.

    `points` (poses, joints, 3) are where it bends, from the hip to where it would touch the ground.
    """

    bones: tuple[int, ...]
    points: Floats

    @cached_property
    def segments(self) -> list[float]:
        return [float(size) for size in length(np.diff(self.points, axis=1)).mean(axis=0)]

    @property
    def size(self) -> float:
        return sum(self.segments)

    def as_limb(self, name: str, skeleton: Skeleton) -> Limb:
        return Limb(name, *(skeleton.names[bone] for bone in self.bones))


def branches(skeleton: Skeleton) -> list[list[int]]:
    """For each limb, neck and tail, the bones from the trunk to its farthest leaf."""
    links = length(skeleton.rest_heads - skeleton.rest_heads[list(skeleton.parents)])
    reaches = np.zeros(len(skeleton))  # Along the bones, from each one's head to that of its farthest leaf.
    children: list[list[int]] = [[] for _ in skeleton.names]
    for bone, parent in reversed(list(enumerate(skeleton.parents))):
        if parent >= 0:
            reaches[parent] = max(reaches[parent], reaches[bone] + links[bone])
            children[parent].append(bone)
    seconds = np.array([np.sort([0, 0, *reaches[own]])[-2] for own in children])
    girdles = np.flatnonzero(seconds > GIRDLE * seconds.max(initial=0)).tolist()
    trunk = {bone for girdle in girdles for bone in skeleton.lineage(girdle)}

    paths = [[bone] for bone, parent in enumerate(skeleton.parents) if parent in trunk and bone not in trunk]
    for path in paths:
        while own := children[path[-1]]:
            path.append(max(own, key=lambda bone: reaches[bone] + links[bone]))
    return paths


def has_real_tail(skeleton: Skeleton, bone: int) -> bool:
    """A file that stores only joints leaves the importer to guess: it makes a leaf as long as its parent."""
    return not np.isclose(skeleton.lengths[bone], skeleton.lengths[skeleton.parents[bone]], rtol=0.01, atol=0)


def as_chain(path: list[int], skeleton: Skeleton, pose: Pose) -> Chain | None:
    """The leg that a branch would be, if it has the joints for one."""
    points = pose.heads[:, path]
    if has_real_tail(skeleton, path[-1]):
        tail = pose.point(path[-1], np.array([0, skeleton.lengths[path[-1]], 0]))
        points = np.concatenate([points, tail[:, None]], axis=1)
    fewest = 3 + points.shape[1] - len(path)  # Three bones' heads, and the tail if that counts.
    joints = _down_to_the_ground(points, _bending(points, fewest), fewest)
    if len(joints) < 3 or joints[2] == len(path):
        return None
    # The last joint is the ball, and the one before it the ankle. A leg of two segments has no ball.
    hip, knee, *_, ankle = joints[: max(3, len(joints) - 1)]
    places = dict.fromkeys(place for place in (hip, knee, ankle, joints[-1]) if place < len(path))
    return Chain(tuple(path[place] for place in places), points[:, joints])


def _bending(points: Floats, fewest: int) -> list[int]:
    """Which of (poses, points, 3) are ends or bend, or all if those are too few, as on a straight leg.

    Of joints in one place, the last is the one that turns what follows.
    """
    links = length(np.diff(points, axis=1)).mean(axis=0)
    apart = [*np.flatnonzero(links > 0.02 * links.max(initial=0)).tolist()]
    apart += [apart[-1] + 1] if apart else []
    steps = np.diff(points[:, apart], axis=1)
    bends = angle_between(steps[:, 1:], steps[:, :-1]).max(axis=0) > LEAST_BEND
    joints = [*apart[:1], *compress(apart[1:-1], bends), *apart[-1:]]
    return joints if len(joints) >= fewest else apart


def _down_to_the_ground(points: Floats, joints: list[int], fewest: int) -> list[int]:
    """Without a collar or a coxa before the long segments, or what lies past the first joint to be down."""
    if len(joints) < 4:
        return joints
    sizes = length(np.diff(points[:, joints], axis=1)).mean(axis=0)
    is_long = sizes > LONG * sizes.max()
    first = min(int(is_long.argmax()), len(joints) - fewest)
    # A foot tapers. Something long beyond it is a prop, or a stray end bone.
    strays = [it for it in range(first + 3, len(sizes)) if is_long[it] and sizes[it] > 2 * sizes[it - 1]]
    joints = joints[first : min(strays, default=len(sizes)) + 1]
    depths = np.percentile(points[:, joints[:1], 2] - points[:, joints, 2], 70, axis=0)
    ball = int((depths > depths.max() - SOLE * sizes[first : first + len(joints) - 1].sum()).argmax())
    has_girdle = is_long[first : first + ball].sum() > 3  # A fourth is a shoulder blade, or half a pelvis.
    return joints[int(has_girdle) : max(ball, 3) + 1]
