"""Inverse dynamics, by the recursive Newton-Euler algorithm."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..maths.vectors import Floats, transform, zeros
from .model import Model
from .spatial import Transform, cross_force, cross_motion, spatial


class _LinkMotion(NamedTuple):
    """A link's state: its transform `in_parent`, and spatial vectors (frames, 6) in link coordinates.

    `bias_acceleration` is the velocity-product term: its acceleration over its parent's at constant joint
    velocity. `bias_force` is the force that it needs from its joints for zero spatial acceleration.
    """

    in_parent: Transform
    velocity: Floats
    bias_acceleration: Floats
    bias_force: Floats


def inverse_dynamics(
    model: Model,
    positions: Floats,
    velocities: Floats,
    accelerations: Floats,
    external: Mapping[int, Floats] | None = None,
) -> Floats:
    """The generalised forces (frames, DOFs) that give these accelerations: τ = M(q) a + c(q, v) - Jᵀ f.

    `external` has the spatial forces f (frames, 6) on some links, in the world's axes and about its
    origin. A free root is unactuated, so its generalised force is the residual wrench.
    """
    model.check(positions, velocities, accelerations)
    moving = _forward_pass(model, positions, velocities, external or {})
    forces = _needed_forces(model, moving, accelerations)
    efforts = zeros(*velocities.shape)
    for index, link in reversed(list(enumerate(model.links))):
        efforts[:, model.dofs[index]] = transform(link.joint.subspace.T, forces[index])
        if link.parent >= 0:
            forces[link.parent] += moving[index].in_parent.force_outward(forces[index])
    return efforts


def _forward_pass(
    model: Model, positions: Floats, velocities: Floats, external: Mapping[int, Floats]
) -> list[_LinkMotion]:
    """Propagates transforms and velocities from the roots to the leaves."""
    if strays := set(external) - set(range(len(model.links))):
        raise ValueError(f"there are no links {sorted(strays)}: choose from 0 to {len(model.links) - 1}")
    moving: list[_LinkMotion] = []
    for link, coordinates, dofs in zip(model.links, model.coordinates, model.dofs, strict=True):
        in_parent = link.mount.then(link.joint.transform_at(positions[:, coordinates]))
        velocity = relative = transform(link.joint.subspace, velocities[:, dofs])
        if link.parent >= 0:
            velocity = relative + in_parent.motion_inward(moving[link.parent].velocity)
        bias_force = cross_force(velocity, transform(link.inertia, velocity))
        if len(moving) in external:
            bias_force -= _in_world(model, moving, link.parent, in_parent).force_inward(external[len(moving)])
        moving.append(_LinkMotion(in_parent, velocity, cross_motion(velocity, relative), bias_force))
    return moving


def _in_world(model: Model, moving: list[_LinkMotion], parent: int, pose: Transform) -> Transform:
    while parent >= 0:
        pose, parent = moving[parent].in_parent.then(pose), model.links[parent].parent
    return pose


def _needed_forces(model: Model, moving: list[_LinkMotion], accelerations: Floats) -> list[Floats]:
    """The net spatial force (frames, 6) that each link needs from its joints, in link coordinates."""
    # Accelerating the base upward applies gravity to every link.
    link_accelerations, forces = {-1: spatial(np.zeros(3), -model.gravity)}, []
    for index, (link, state) in enumerate(zip(model.links, moving, strict=True)):
        driven = transform(link.joint.subspace, accelerations[:, model.dofs[index]])
        inherited = state.in_parent.motion_inward(link_accelerations[link.parent])
        link_accelerations[index] = inherited + driven + state.bias_acceleration
        forces.append(transform(link.inertia, link_accelerations[index]) + state.bias_force)
    return forces
