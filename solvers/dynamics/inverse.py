"""Inverse dynamics, by the recursive Newton-Euler algorithm."""

from collections.abc import Mapping

from ..maths.vectors import Floats, transform, zeros
from .model import Model
from .sweep import LinkState, ground_acceleration, sweep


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
    moving = sweep(model, positions, velocities, external or {})
    forces = _needed_forces(model, moving, accelerations)
    efforts = zeros(*velocities.shape)
    for index, link in reversed(list(enumerate(model.links))):
        efforts[:, model.dofs[index]] = transform(link.joint.subspace.T, forces[index])
        if link.parent >= 0:
            forces[link.parent] += moving[index].in_parent.force_outward(forces[index])
    return efforts


def _needed_forces(model: Model, moving: list[LinkState], accelerations: Floats) -> list[Floats]:
    """The net spatial force (frames, 6) that each link needs from its joints, in link coordinates."""
    link_accelerations, forces = {-1: ground_acceleration(model)}, []
    for index, (link, state) in enumerate(zip(model.links, moving, strict=True)):
        driven = transform(link.joint.subspace, accelerations[:, model.dofs[index]])
        link_accelerations[index] = (
            state.in_parent.motion_inward(link_accelerations[link.parent]) + driven + state.bias_acceleration
        )
        forces.append(transform(link.inertia, link_accelerations[index]) + state.bias_force)
    return forces
