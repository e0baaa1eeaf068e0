"""Fits a rig's controls to a motion of its body, by feedback from the pose that Blender evaluates.

A round steps every control in every frame at once. What a step does to the controls below it is predicted,
so the first round is exact wherever bones are rigid with their controls. Later ones take up the rest.
"""

from collections.abc import Callable, Mapping

import numpy as np

from ...maths import rotations
from ...maths.vectors import (
    Floats,
    Indices,
    compose,
    dot,
    inverse,
    length,
    reject,
    scaled,
    transform,
    unit,
)
from .drives import WEAK_GAIN, Chain, Move, Turn
from .goals import TOLERANCE, Change, Goals, Transforms
from .model import Carriers, RigModel, find_carriers
from .probing import LOCATION_NUDGE, change_between, location_space
from .wiring import Channels, Evaluated, Node

MAX_ROUNDS = 7
MAX_POLE_DISTANCE = 1.0  # Radii of the rig.


def fit_controls(
    model: RigModel,
    start: Channels,
    shown: Evaluated,
    wanted: Mapping[int, Transforms],
    evaluate: Callable[[Channels, Indices], Evaluated],
) -> tuple[Channels, Evaluated]:
    """The channels that give the body's bones their `wanted` transforms as nearly as can be, and their pose.

    The `start` channels give the pose `shown`. `evaluate` takes channels for some frames, and their indices.
    """
    frames = np.arange(len(shown.heads))
    channels, now, carriers = start.copies(frames), shown.copies(frames), find_carriers(model)
    goals = Goals(model, shown, wanted)
    frames = frames[np.any([goals.is_changed(bone) for bone in model.drives.bones], axis=0)]
    for number in range(MAX_ROUNDS if len(frames) else 0):
        if number:
            goals.adapt(now, frames)
        old = channels.copies(frames)
        new = _Round(model, carriers, goals, frames, old, now.copies(frames), is_first=not number).stepped()
        turned = length(rotations.to_rotation_vector(rotations.difference(old.rotations, new.rotations)))
        moved = length(new.locations - old.locations) * LOCATION_NUDGE / model.responses.steps
        is_open = np.maximum(turned, moved).max(axis=1) > TOLERANCE
        if not is_open.any():
            break
        frames, new = frames[is_open], new.copies(np.flatnonzero(is_open))
        for whole, part in zip((*channels, *now), (*new, *evaluate(new, frames)), strict=True):
            whole[frames] = part
    return channels, now


class _Round:
    """One step of all controls, on some `frames` whose `channels` give the pose `now`."""

    def __init__(
        self,
        model: RigModel,
        carriers: Mapping[int, Carriers],
        goals: Goals,
        frames: Indices,
        channels: Channels,
        now: Evaluated,
        is_first: bool,
    ) -> None:
        self.model, self.nodes, self.drives = model, model.wiring.nodes, model.drives
        self.carriers, self.goals, self.frames, self.is_first = carriers, goals, frames, is_first
        self.old, self.new, self.now = channels, channels.copies(range(len(frames))), now
        self.links = {
            node: bone
            for it in self.drives.chains
            for node, bone in zip(it.reach.chain, it.bones, strict=True)
        }
        still = np.zeros((len(frames), 3))
        self.still = Change(np.tile(rotations.IDENTITY, (len(frames), 1)), still, still)
        self.changes: dict[int | None, Change] = {None: self.still}

    def stepped(self) -> Channels:
        for control in self.drives.controls:
            self.change_of(control)
        return self.new

    def change_of(self, node: int | None) -> Change:
        """Steps a node, after those that carry it, and returns how it is expected to move."""
        if node is None or node in self.changes:
            return self.changes[node]
        self.changes[node] = self.still  # In case it carries one of its carriers.
        turning, moving = map(self.change_of, self.carriers[node])
        head, rotation = self.now.heads[:, node], turning.rotation
        if turn := self.drives.turns.get(node):
            rotation = self._seed(turn, rotation) if turn.is_seed else self._turn(turn, rotation)
        change = Change(rotation, head, moving.of(head))
        if node in self.links:  # The IK is expected to get it there at once, and after that to leave it.
            arrival = self._change_to_goal(node, self.links[node]) if self.is_first else self.still
            change = change._replace(rotation=arrival.rotation) if node in self.drives.moves else arrival
        if move := self.drives.moves.get(node):
            carried = change if turn else moving
            change = change._replace(new=change.new + self._move(move, carried, moving.rotation))
        self.changes[node] = change
        return change

    def _change_to_goal(self, node: int, bone: int) -> Change:
        rotation = change_between(self.now.rotations[:, node], self.goals.rotation(node, bone)[self.frames])
        return Change(rotation, self.now.heads[:, node], self.goals.head(node, bone)[self.frames])

    def _turn(self, turn: Turn, carried: Floats) -> Floats:
        """Rotates a control by its watched node's error. Returns that node's expected change of rotation."""
        jacobian = self.model.responses.turn_jacobian(turn.control, turn.watched)
        now, old = self.now.rotations[:, turn.watched], self.old.rotations[:, turn.control]
        expected, goal = (
            rotations.multiply(carried, now),
            self.goals.rotation(turn.watched, turn.bone)[self.frames],
        )
        error = rotations.to_rotation_vector(rotations.difference(expected, goal))
        error = self.goals.unless_stalled(turn, self.frames, error)
        if (
            self.nodes[turn.control].free_rotation.sum() == 2
            or np.linalg.matrix_rank(jacobian, WEAK_GAIN) < 3
        ):
            jacobian = _completed(jacobian)
        step = rotations.from_rotation_vector(transform(np.linalg.inv(jacobian), error))
        new = self.new.rotations[:, turn.control] = _within_locks(
            self.nodes[turn.control], old, rotations.multiply(old, step)
        )
        made = transform(jacobian, rotations.to_rotation_vector(rotations.difference(old, new)))
        return change_between(now, rotations.multiply(expected, rotations.from_rotation_vector(made)))

    def _seed(self, turn: Turn, carried: Floats) -> Floats:
        """Sets the rotation that meets the goal before constraints. Returns the expected change."""
        index, node = turn.control, self.nodes[turn.control]
        space = np.broadcast_to(rotations.from_matrix(node.rest[:3, :3]), carried.shape)
        moved, goal = space, self.goals.rotation(index, turn.bone)[self.frames]
        if node.parent >= 0 and node.inherits_rotation:
            offset = rotations.from_matrix(self.nodes[node.parent].rest[:3, :3].T @ node.rest[:3, :3])
            space = rotations.multiply(self.now.rotations[:, node.parent], offset)
            moved = rotations.multiply(carried, space)
            if index in self.links and node.parent in self.links:
                above = self.goals.rotation(node.parent, self.links[node.parent])[self.frames]
                moved = rotations.multiply(above, offset)
        old, new = self.old.rotations[:, index], rotations.difference(moved, goal)
        new = new if index in self.links else _within_locks(node, old, new)
        is_changed = self.goals.is_changed(turn.bone)[self.frames] | (length(carried[:, 1:]) > TOLERANCE)
        new = self.new.rotations[:, index] = np.where(is_changed[:, None], new, old)
        if self.is_first and not node.is_limited:
            return change_between(self.now.rotations[:, index], goal)
        return change_between(rotations.multiply(space, old), rotations.multiply(moved, new))

    def _move(self, move: Move, carried: Change, space_change: Floats) -> Floats:
        """Translates a control by its watched node's error. Returns that translation (frames, 3)."""
        responses, index, node = self.model.responses, move.control, self.nodes[move.control]
        error = self._point_goal(move) - carried.of(self.now.heads[:, move.watched])
        error = self.goals.unless_stalled(move, self.frames, error)
        probed = location_space(node, index, responses.channels, responses.base)
        space = compose(rotations.to_matrix(space_change), location_space(node, index, self.old, self.now))
        jacobian = compose(space, inverse(probed), responses.move_jacobian(index, move.watched))
        step = transform(np.linalg.pinv(jacobian, 1e-3), error)
        self.new.locations[:, index] += step * node.free_location
        return transform(jacobian, step)

    def _point_goal(self, move: Move) -> Floats:
        for chain in self.drives.chains:
            if move.watched == chain.reach.target and move.bone == chain.bones[-1]:
                return self.goals.tip(chain)[self.frames]
            if move.watched == chain.reach.pole:
                return self._pole(chain, move.watched)
        return self.goals.head(move.watched, move.bone)[self.frames]

    def _pole(self, chain: Chain, pole: int) -> Floats:
        """A pole's goal: as far along and off the limb's line as it was, on the side that gives its twist."""
        root, last, start = chain.reach.chain[0], chain.reach.chain[-1], self.goals.start
        was = unit(start.tail(last, self.nodes[last].length) - start.heads[:, root])[self.frames]
        offset = (start.heads[:, pole] - start.heads[:, root])[self.frames]
        if not self.nodes[pole].length:  # An empty has no rest pose, and may have been left far behind.
            offset = scaled(
                offset, np.minimum(1, MAX_POLE_DISTANCE * self.model.responses.size / length(offset))
            )
        hip = self.goals.head(root, chain.bones[0])[self.frames] if self.is_first else self.now.heads[:, root]
        line, angle = unit(self.goals.tip(chain)[self.frames] - hip), chain.reach.pole_angle
        up = rotations.rotate(
            self.goals.rotation(root, chain.bones[0])[self.frames],
            np.array([np.cos(angle), 0, np.sin(angle)]),
        )
        goal = (
            hip + scaled(line, dot(offset, was)) + scaled(unit(reject(up, line)), length(reject(offset, was)))
        )
        is_changed = np.any([self.goals.is_changed(bone)[self.frames] for bone in chain.bones], axis=0)
        return np.where(is_changed[:, None], goal, start.heads[self.frames, pole])


def _completed(jacobian: Floats) -> Floats:
    """A Jacobian (3, 3) whose missing axes are filled in, so that it is as near to a rotation as can be."""
    left, gains, right = np.linalg.svd(jacobian)
    gains = np.where(gains > WEAK_GAIN, gains, 1)
    gains[-1] *= np.linalg.det(left @ right)
    return np.asarray(left * gains @ right)


def _within_locks(node: Node, old: Floats, new: Floats) -> Floats:
    """The rotation (frames, 4) nearest to `new` that differs from `old` only about the free axes."""
    if node.free_rotation.all():
        return new
    if node.free_rotation.sum() == 1:
        twist = rotations.difference(old, new) * np.r_[True, node.free_rotation]
        return rotations.multiply(old, unit(twist + 1e-9 * rotations.IDENTITY))
    before, after = (rotations.to_euler(it, node.euler_order) for it in (old, new))
    return rotations.from_euler(np.where(node.free_rotation, after, before), node.euler_order)
