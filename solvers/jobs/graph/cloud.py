"""The joints by which poses are compared, and their weights."""

from dataclasses import dataclass

import numpy as np

from ...character.humanoid import find_character
from ...errors import GraphError
from ...maths.vectors import Floats, length
from .root_space import RootSpaceRig
from .settings import Metric

OTHER_JOINTS = 6  # Of a creature that is no humanoid, besides its legs.


@dataclass(frozen=True, eq=False)
class Cloud:
    """The point cloud that poses are compared by: the heads of `bones`, with `weights` that sum to 1.

    `rig` has only those bones and their ancestors.
    """

    rig: RootSpaceRig
    bones: tuple[str, ...]
    weights: Floats


def choose_cloud(rig: RootSpaceRig, metric: Metric) -> Cloud:
    """Chooses the cloud's joints, each with its body part's weight. Fingers and the face are left out."""
    legs = [bone for leg in rig.legs for bone in leg.bones]
    trunk, arms = _upper_body(rig)
    weights = np.repeat([metric.legs, metric.trunk, metric.arms], [len(legs), len(trunk), len(arms)])
    if not weights.any():
        raise GraphError("No part of the body has any weight: raise that of the legs")
    bones = (*legs, *trunk, *arms)
    return Cloud(rig.only([rig.skeleton.index(bone) for bone in bones]), bones, weights / weights.sum())


def _upper_body(rig: RootSpaceRig) -> tuple[list[str], list[str]]:
    body = rig.character or find_character(rig.skeleton, rig.legs)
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
