"""Probes a rig: nudges each free channel in turn, and records how every node responds."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from ...maths import rotations
from ...maths.vectors import Flags, Floats, Indices, compose, inverse, length
from .wiring import Channels, Evaluated, Node, Wiring

NUDGE = 0.1  # Radians.
LOCATION_NUDGE = 0.02  # Radii of the rig.


@dataclass(frozen=True, eq=False)
class Responses:
    """How the nodes respond to probes of the pose `base`, in armature space.

    `spins` (probes, nodes, 3) are rotation vectors, and `shifts` the moves of the heads. `turning` and
    `moving` (nodes, 3) have the probe of each rotation and location channel, or else 0, which changes
    nothing. A location was nudged by its node's `steps`.
    """

    channels: Channels
    base: Evaluated
    spins: Floats
    shifts: Floats
    turning: Indices
    moving: Indices
    steps: Floats
    size: float

    def turn_jacobian(self, control: int, node: int) -> Floats:
        """(3, 3): a node's rotation in its own axes, for a rotation of the control in its own."""
        own_axes = rotations.to_matrix(self.base.rotations[0, node])
        return np.asarray(own_axes.T @ self.spins[self.turning[control], node].T / NUDGE)

    def move_jacobian(self, control: int, node: int) -> Floats:
        """(3, 3): the move of a node's head, for a change of the control's location."""
        return np.asarray(self.shifts[self.moving[control], node].T / self.steps[control])

    def turn_gains(self, control: int) -> Floats:
        """(nodes,): the most that each node turns, as a share of what the control does."""
        return np.asarray(length(self.spins[self.turning[control]]).max(axis=0) / NUDGE)

    def move_gains(self, control: int) -> Floats:
        """(nodes, 3): how far each head moves, as a share of each nudge of the control's location."""
        return np.asarray(length(self.shifts[self.moving[control]]).T / (LOCATION_NUDGE * self.size))

    def probes_of(self, control: int) -> Indices:
        return np.concatenate([self.turning[control], self.moving[control]])


def probe(
    wiring: Wiring,
    channels: Channels,
    controls: Collection[int],
    evaluate: Callable[[Channels], Evaluated],
    size: float,
) -> Responses:
    """Probes the free channels of the `controls`, about one pose. `size` is the rig's radius."""
    base, count = evaluate(channels), 1
    turning, moving = np.zeros((2, len(wiring.nodes), 3), np.intp)
    steps = np.ones(len(wiring.nodes))
    for control in controls:
        node = wiring.nodes[control]
        scale = length(location_space(node, control, channels, base)[0].T).mean()
        steps[control] = LOCATION_NUDGE * size / max(scale, 1e-6)
        for probes, free in ((turning, node.free_rotation), (moving, node.free_location)):
            probes[control, free] = count + np.arange(free.sum())
            count += int(free.sum())
    effects = wiring.effects()
    poses = _shared_poses(turning, moving, effects)
    nudged = channels.copies([0] * (poses.max() + 1))
    for control, axis in np.argwhere(turning):
        at, nudge = (
            (poses[turning[control, axis]], control),
            rotations.from_axis_angle(np.eye(3)[axis], NUDGE),
        )
        nudged.rotations[at] = rotations.multiply(nudged.rotations[at], nudge)
    for control, axis in np.argwhere(moving):
        nudged.locations[poses[moving[control, axis]], control, axis] += steps[control]
    shown, owners = evaluate(nudged), np.zeros(count, np.intp)
    owners[turning] = owners[moving] = np.arange(len(turning))[:, None]
    is_felt = (effects[owners] & (np.arange(count) > 0)[:, None])[..., None]
    changes = rotations.to_rotation_vector(change_between(base.rotations, shown.rotations))
    spins, shifts = (it[poses] * is_felt for it in (changes, shown.heads - base.heads))
    return Responses(channels, base, spins, shifts, turning, moving, steps, size)


def _shared_poses(turning: Indices, moving: Indices, effects: Flags) -> Indices:
    """The pose (probes,) that each probe is made in. Controls that move no node in common share theirs."""
    probes = np.hstack([turning, moving])
    poses, taken = np.zeros(probes.max() + 1, np.intp), np.zeros((probes.max() + 1, len(effects)), bool)
    for control in np.argsort(-effects.sum(axis=1), kind="stable"):
        own = probes[control, probes[control] > 0]
        poses[own] = np.flatnonzero(~taken[:, effects[control]].any(axis=1))[: len(own)]
        taken[poses[own]] |= effects[control]
    return poses


def change_between(old: Floats, new: Floats) -> Floats:
    """The rotation (..., 4), about the armature's axes, that takes `old` to `new`."""
    return rotations.multiply(new, rotations.conjugate(old))


def location_space(node: Node, index: int, channels: Channels, shown: Evaluated) -> Floats:
    """(poses, 3, 3): axes that are rigid with those along which a node's location moves it."""
    if node.is_adopted:
        own = rotations.to_matrix(channels.rotations[:, index]) * channels.scales[:, index, None]
        return compose(shown.axes[:, index], inverse(own))
    return shown.axes[:, node.parent] if node.parent >= 0 else np.tile(np.eye(3), (len(shown.axes), 1, 1))
