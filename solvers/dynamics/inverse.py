"""Inverse dynamics, by the recursive Newton-Euler algorithm."""

from collections.abc import Mapping

from ..maths.vectors import Floats, transform, zeros
from .model import Model
from .sweep import Moving, ground_acceleration, sweep


def inverse_dynamics(
    model: Model,
    positions: Floats,
    velocities: Floats,
    accelerations: Floats,
    external: Mapping[int, Floats] | None = None,
) -> Floats:
    """(frames, DOFs): the efforts τ = M(q) a + c(q, v) - Jᵀ f that give the joints these accelerations.

    `external` has the spatial forces f (frames, 6) on some links, in the world's axes and about its
    origin. A free root has no motor, so its effort is what those forces leave unexplained.
    """
    model.check(positions, velocities, accelerations)
    moving = sweep(model, positions, velocities, external or {})
    forces = _needed_forces(model, moving, accelerations)
    efforts = zeros(*velocities.shape)
    for place, link in reversed(list(enumerate(model.links))):
        efforts[:, model.dofs[place]] = transform(link.joint.subspace.T, forces[place])
        if link.parent >= 0:
            forces[link.parent] += moving[place].in_parent.force_outward(forces[place])
    return efforts


def _needed_forces(model: Model, moving: list[Moving], accelerations: Floats) -> list[Floats]:
    """(frames, 6) for each link, in its own coordinates: what all of its joints together must give it."""
    reached, forces = {-1: ground_acceleration(model)}, []
    for place, (link, state) in enumerate(zip(model.links, moving, strict=True)):
        driven = transform(link.joint.subspace, accelerations[:, model.dofs[place]])
        reached[place] = (
            state.in_parent.motion_inward(reached[link.parent]) + driven + state.bias_acceleration
        )
        forces.append(transform(link.inertia, reached[place]) + state.bias_force)
    return forces
