"""The metric by which poses are compared: its window, its threshold, and its weighted joints."""

from dataclasses import dataclass

import numpy as np

from ..animation.clip_database import SAMPLE_RATE
from ..animation.root_space import RootSpace
from ..errors import GraphError
from ..maths.vectors import Floats, length
from .rig import RootSpaceRig

OTHER_JOINTS = 6  # Of a creature that is no humanoid, besides its legs.
# A window that suits the steps is this share of a stride, within these seconds.
STRIDE_SHARE, SHORTEST_WINDOW, LONGEST_WINDOW = 0.28, 0.2, 0.33


@dataclass(frozen=True)
class Metric:
    """The settings that decide whether two samples are alike.

    They are compared, and blended, over `window` seconds; at 0, over a time that suits the steps.
    `threshold` is the largest RMS distance of a transition in a walk, in metres on a 0.85 m leg.
    The rest are the weights of the body's parts.
    """

    window: float = 0.0
    threshold: float = 0.08
    legs: float = 1.0
    trunk: float = 1.0
    arms: float = 0.5

    def radius(self, stride: float = 0) -> int:
        """The samples of a window on each side of its middle, for strides of so many seconds."""
        window = self.window or min(max(STRIDE_SHARE * stride, SHORTEST_WINDOW), LONGEST_WINDOW)
        return max(1, round(window * SAMPLE_RATE / 2))


@dataclass(frozen=True, eq=False)
class PointCloud:
    """The point cloud that poses are compared by: the heads of `bones`, with `weights` that sum to 1.

    `rig` has only those bones and their ancestors.
    """

    rig: RootSpace
    bones: tuple[str, ...]
    weights: Floats


def choose_cloud(rig: RootSpaceRig, metric: Metric) -> PointCloud:
    """Chooses the cloud's joints, each with its body part's weight. Fingers and the face are left out."""
    legs = [bone for leg in rig.legs for bone in leg.bones]
    trunk, arms = _upper_body(rig)
    weights = np.repeat([metric.legs, metric.trunk, metric.arms], [len(legs), len(trunk), len(arms)])
    if not weights.any():
        raise GraphError("No part of the body has any weight: raise that of the legs")
    bones = (*legs, *trunk, *arms)
    return PointCloud(rig.only([rig.skeleton.index(bone) for bone in bones]), bones, weights / weights.sum())


def _upper_body(rig: RootSpaceRig) -> tuple[list[str], list[str]]:
    body = rig.character
    if not body.is_humanoid:
        return _outlying(rig), []
    trunk = [rig.skeleton.names[rig.pelvis], *body.spine[-1:], *[body.head or "", *body.neck][:1]]
    return list(filter(None, trunk)), [bone for arm in body.arms for bone in arm.bones[:3]]


def _outlying(rig: RootSpaceRig) -> list[str]:
    """Farthest-point sampling of the joints outside the legs, starting from the pelvis."""
    skeleton = rig.skeleton
    in_legs = skeleton.subtrees(skeleton.index(leg.upper) for leg in rig.legs)
    free, chosen = sorted(set(skeleton.subtrees([rig.pelvis])) - set(in_legs)), [rig.pelvis]
    while len(chosen) < min(OTHER_JOINTS, len(free)):
        gaps = length(skeleton.rest_heads[free, None] - skeleton.rest_heads[chosen]).min(axis=1)
        chosen.append(free[gaps.argmax()])
    return [skeleton.names[bone] for bone in chosen]
