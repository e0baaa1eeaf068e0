"""The force and the torque in each joint, by inverse dynamics with the ground reactions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...animation import forward_kinematics, rotation_of
from ...dynamics import Free, Inertia, Link, Model, Transform, inverse_dynamics
from ...dynamics.spatial import cross_motion, halves, spatial
from ...maths import rotations, signals
from ...maths.vectors import UP, Floats, compose, cross, transform, unit, zeros
from .body import GRAVITY
from .forces import SMOOTHING, Reactions
from .subject import Subject
from .support import GroundSupport


@dataclass(frozen=True, eq=False)
class Loads:
    """The joint wrench on each of `bones` from its parent, at its head: `forces` in N, `torques` in N m.

    Both are (frames, bones, 3) in the world's axes; the bones' own are `axes` (frames, bones, 3, 3).
    `residual` (frames, 6) is the moment about the centre of mass, and the force, that no contact gives.
    """

    bones: tuple[str, ...]
    forces: Floats
    torques: Floats
    axes: Floats
    residual: Floats

    def in_own_axes(self, vectors: Floats) -> Floats:
        return transform(self.axes.swapaxes(-1, -2), vectors)


class _LinkState(NamedTuple):
    """A bone's world transform `in_world`, in metres, and its spatial vectors (frames, 6) in its own axes.

    Its origin is its own centre of mass, which a bone that stretches then takes along.
    """

    in_world: Transform
    velocity: Floats
    acceleration: Floats
    inertia: Floats


def joint_loads(subject: Subject, support: GroundSupport, reactions: Reactions) -> Loads:
    """Inverse dynamics with 6-DOF joints, since a rig's joints may slide and their forces are wanted too.

    Bones are smoothed in the world, as the ground reaction is, so that the two agree.
    """
    skeleton, metres = subject.motion.skeleton, subject.body.metres
    bones = _loaded_bones(subject, support)
    parents = [bones.index(it) if (it := skeleton.parents[bone]) in bones else -1 for bone in bones]
    moving = [_link_state(subject, bone) for bone in bones]
    links = tuple(Link(parent, Free(), it.inertia) for parent, it in zip(parents, moving, strict=True))
    model, external = Model(links, -GRAVITY * UP), _contact_wrenches(subject, support, reactions, bones)
    positions, velocities, accelerations = _joint_states(moving, parents)
    efforts = inverse_dynamics(model, positions, velocities, accelerations, external)

    heads = subject.smooth(forward_kinematics(subject.motion).heads[:, bones], SMOOTHING) * metres
    centre = subject.smooth(subject.momenta.centre, SMOOTHING) * metres
    wrenches, axes = zeros(len(heads), len(bones), 6), zeros(len(heads), len(bones), 3, 3)
    for link, (in_world, *_) in enumerate(moving):
        pivot = centre if parents[link] < 0 else heads[:, link]
        about_pivot = Transform(in_world.axes, in_world.origin - pivot)
        wrenches[:, link] = about_pivot.force_outward(efforts[:, model.dofs[link]])
        axes[:, link] = in_world.axes
    is_joint = np.array(parents) >= 0
    torques, forces = halves(wrenches[:, is_joint])
    names = tuple(skeleton.names[bone] for bone in np.compress(is_joint, bones))
    return Loads(names, forces, torques, axes[:, is_joint], wrenches[:, ~is_joint].sum(axis=1))


def _loaded_bones(subject: Subject, support: GroundSupport) -> list[int]:
    """The bones that bear mass or a contact, from the hips on. A root bone on the floor is left out."""
    skeleton = subject.motion.skeleton
    ends = [skeleton.index(name) for name in (*subject.body.bones, *(it.bone for it in support.patches))]
    loaded = {bone for end in ends for bone in skeleton.ancestry(end)}
    return sorted(loaded.difference(skeleton.common_ancestors(ends)[:-1]))


def _link_state(subject: Subject, bone: int) -> _LinkState:
    pose, rate = forward_kinematics(subject.motion), subject.motion.rate
    quaternions = rotations.continuous(rotation_of(pose.axes[:, bone]))
    centre, inertia = _mass_of(subject, bone, quaternions)
    path = pose.point(bone, centre) * subject.body.metres
    deltas = rotations.multiply(quaternions[1:], rotations.conjugate(quaternions[:-1]))
    steps = spatial(rotations.to_rotation_vector(deltas), np.diff(path, axis=0)) * rate

    axes = rotations.to_matrix(unit(subject.smooth(quaternions, SMOOTHING)))
    velocity = Transform(axes).motion_inward(subject.smooth(_on_frames(subject, steps), SMOOTHING))
    change = Transform(axes).motion_inward(subject.slope(steps, SMOOTHING))
    # A spatial acceleration is that of the body where it passes a fixed point, not that of a point of it.
    acceleration = change - spatial(np.zeros(3), cross(*halves(velocity)))
    return _LinkState(Transform(axes, subject.smooth(path, SMOOTHING)), velocity, acceleration, inertia)


def _mass_of(subject: Subject, bone: int, quaternions: Floats) -> tuple[Floats, Floats]:
    """The centre (3,) of a bone's segments in its own axes, and their inertia (6, 6) at its mean scale."""
    body = subject.body
    own = np.array(body.bones) == subject.motion.skeleton.names[bone]
    if not (mass := float(body.masses[own].sum())):
        return np.zeros(3), np.zeros((6, 6))
    centre = body.masses[own] @ body.centres[own] / mass
    back = rotations.to_matrix(quaternions).swapaxes(-1, -2)
    scale = compose(back, forward_kinematics(subject.motion).axes[:, bone]).mean(axis=0) * body.metres
    spokes = scale @ np.concatenate([(body.centres[own] - centre)[..., None], body.spreads[own]], axis=-1)
    second = np.einsum("s,sik,sjk->ij", body.masses[own], spokes, spokes)
    return centre, Inertia(mass, np.zeros(3), np.trace(second) * np.eye(3) - second).matrix


def _on_frames(subject: Subject, steps: Floats) -> Floats:
    """Velocities (frames, 6) on the frames, from those between them. Steps across a cut are ignored."""
    velocities = zeros(len(steps) + 1, 6)
    for shot in subject.shots:
        padded = np.pad(steps[shot.start : shot.stop - 1], [(1, 1), (0, 0)], mode="edge")
        velocities[shot] = signals.between_frames(padded)
    return velocities


def _joint_states(moving: list[_LinkState], parents: list[int]) -> list[Floats]:
    """The positions, velocities and accelerations of the free joints between these links."""
    world, joints = _LinkState(Transform(), np.zeros(6), np.zeros(6), np.zeros((6, 6))), []
    for own, parent in zip(moving, parents, strict=True):
        base = moving[parent] if parent >= 0 else world
        in_parent = base.in_world.inverse.then(own.in_world)
        velocity = own.velocity - in_parent.motion_inward(base.velocity)
        acceleration = own.acceleration - in_parent.motion_inward(base.acceleration)
        position = np.hstack([in_parent.origin, rotations.from_matrix(in_parent.axes)])
        joints.append((position, velocity, acceleration - cross_motion(own.velocity, velocity)))
    return [np.concatenate([it.T for it in values]).T for values in zip(*joints, strict=True)]


def _contact_wrenches(
    subject: Subject, support: GroundSupport, reactions: Reactions, bones: list[int]
) -> dict[int, Floats]:
    """The spatial force (frames, 6) on each link that has a contact, about the world's origin."""
    moments = reactions.moments + cross(reactions.positions * subject.body.metres, reactions.forces)
    wrenches = spatial(moments, reactions.forces)
    links = np.array([bones.index(subject.motion.skeleton.index(it.bone)) for it in support.patches])
    return {int(link): wrenches[:, links == link].sum(axis=1) for link in set(links)}
