"""The forward pass from the roots to the leaves, with which inverse and forward dynamics both begin."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..maths.vectors import Floats, transform
from .model import Model
from .spatial import Transform, cross_force, cross_motion, spatial


class LinkState(NamedTuple):
    """A link's state: its transform `in_parent`, and spatial vectors (frames, 6) in link coordinates.

    `bias_acceleration` is the velocity-product term: its acceleration over its parent's at constant joint
    velocity. `bias_force` is the force that it needs from its joints for zero spatial acceleration.
    """

    in_parent: Transform
    velocity: Floats
    bias_acceleration: Floats
    bias_force: Floats


def sweep(
    model: Model, positions: Floats, velocities: Floats, external: Mapping[int, Floats]
) -> list[LinkState]:
    """Computes each link's state. `external` has spatial forces (frames, 6) on links, in world space."""
    if strays := set(external) - set(range(len(model.links))):
        raise ValueError(f"there are no links {sorted(strays)}: choose from 0 to {len(model.links) - 1}")
    moving: list[LinkState] = []
    for link, coordinates, dofs in zip(model.links, model.coordinates, model.dofs, strict=True):
        in_parent = link.mount.then(link.joint.place(positions[:, coordinates]))
        velocity = relative = transform(link.joint.subspace, velocities[:, dofs])
        if link.parent >= 0:
            velocity = relative + in_parent.motion_inward(moving[link.parent].velocity)
        bias_force = cross_force(velocity, transform(link.inertia, velocity))
        if len(moving) in external:
            bias_force -= _in_world(model, moving, link.parent, in_parent).force_inward(external[len(moving)])
        moving.append(LinkState(in_parent, velocity, cross_motion(velocity, relative), bias_force))
    return moving


def ground_acceleration(model: Model) -> Floats:
    """The base's spatial acceleration (6,). Accelerating it upward applies gravity to every link."""
    return spatial(np.zeros(3), -model.gravity)


def _in_world(model: Model, moving: list[LinkState], parent: int, pose: Transform) -> Transform:
    while parent >= 0:
        pose, parent = moving[parent].in_parent.then(pose), model.links[parent].parent
    return pose
