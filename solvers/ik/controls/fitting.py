"""Fits a rig's controls to a motion of its body, by feedback from the pose that Blender evaluates.

A round steps every control in every frame at once. What a step does to the controls below it is predicted,
so the first round is exact wherever bones are rigid with their controls. Later ones take up the rest.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ...maths import rotations
from ...maths.signals import ease
from ...maths.vectors import (
    TINY,
    Flags,
    Floats,
    Indices,
    angle_between,
    compose,
    cross,
    dot,
    inverse,
    length,
    reject,
    scaled,
    transform,
    unit,
)
from .drives import FULL_GAIN, WEAK_GAIN, Chain, Drives, Move, Turn
from .probing import LOCATION_NUDGE, NUDGE, Responses, change_between, location_space
from .wiring import Channels, Evaluated, Node, Wiring

MAX_ROUNDS = 7
MAX_POLE_DISTANCE = 1.0  # Radii of the rig.
STALLED = 0.1  # The share of an error by which a step must change it.
TOLERANCE = 2e-4  # Radians, or radii of the rig. A frame whose steps are smaller is done.
MAX_EXTRA_BEND, MAX_SWIVEL = np.radians([10, 120])
STRAIGHT, BENT = 0.005, 0.03  # A knee's distance from its limb's line, as a share of that line.


class Transforms(NamedTuple):
    """Rigid transforms in armature space: `rotations` (frames, 4) and `heads` (frames, 3)."""

    rotations: Floats
    heads: Floats


class _Change(NamedTuple):
    """A rigid motion: a `rotation` (frames, 4), and a point's way from `old` (frames, 3) to `new`."""

    rotation: Floats
    old: Floats
    new: Floats

    def of(self, points: Floats) -> Floats:
        return self.new + rotations.rotate(self.rotation, points - self.old)


class _Carriers(NamedTuple):
    """The driven nodes whose steps turn and move a control's space, or None."""

    turning: int | None
    moving: int | None


@dataclass(frozen=True, eq=False)
class RigModel:
    """What probing has shown of a rig."""

    wiring: Wiring
    responses: Responses
    drives: Drives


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
    channels, now, carriers = start.copies(frames), shown.copies(frames), _find_carriers(model)
    goals = _Goals(model, shown, wanted)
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


class _Goals:
    """Where nodes are to go: each moves from the start as the bone of the body that it stands for does."""

    def __init__(self, model: RigModel, start: Evaluated, wanted: Mapping[int, Transforms]) -> None:
        self.model, self.start, self.wanted = model, start, wanted
        self.changes = {
            bone: _Change(
                change_between(start.rotations[:, bone], it.rotations), start.heads[:, bone], it.heads
            )
            for bone, it in wanted.items()
        }
        self.is_changed = cache(self._is_changed)
        count = len(start.heads)
        # What is added to a node's wanted rotation, where the rig's hinge is not quite the body's.
        self._extra: dict[int, Floats] = {}
        self._errors: dict[Turn | Move, Floats] = defaultdict(lambda: np.zeros((count, 3)))
        self._angles: dict[int, Floats] = defaultdict(lambda: np.zeros(count))

    def _is_changed(self, bone: int) -> Flags:
        change = self.changes[bone]
        moved = length(change.new - change.old) / self.model.responses.size
        return np.asarray(np.maximum(2 * length(change.rotation[:, 1:]), moved) > TOLERANCE / 2)

    def _plain(self, node: int, bone: int) -> Floats:
        return rotations.multiply(self.changes[bone].rotation, self.start.rotations[:, node])

    def rotation(self, node: int, bone: int) -> Floats:
        plain = self._plain(node, bone)
        return rotations.multiply(self._extra[node], plain) if node in self._extra else plain

    def head(self, node: int, bone: int) -> Floats:
        return self.changes[bone].of(self.start.heads[:, node])

    def tip(self, chain: Chain) -> Floats:
        """Where an IK's target belongs. One that was out of reach is brought back, if the limb changes."""
        last, target = chain.reach.chain[-1], self.start.heads[:, chain.reach.target]
        tip, change = (
            self.start.tail(last, self.model.wiring.nodes[last].length),
            self.changes[chain.bones[-1]],
        )
        if chain.end is None:
            goal = change.of(tip)
        else:
            end = self.changes[chain.end]
            is_on_target = length(target - end.old) < length(tip - end.old)  # As a loose foot is.
            goal = end.new + rotations.rotate(
                change.rotation, np.where(is_on_target[:, None], target, tip) - end.old
            )
        is_changed = np.any([self.is_changed(bone) for bone in chain.bones], axis=0)
        return np.where(is_changed[:, None], goal, target)

    def unless_stalled(self, drive: Turn | Move, frames: Indices, error: Floats) -> Floats:
        """A drive's `error` (frames, 3), or 0 where its last step did nothing, as against a limit."""
        before = self._errors[drive]
        is_stalled = length(error - before[frames]) < STALLED * length(error)
        before[frames] = error
        return scaled(error, 1.0 - is_stalled)

    def adapt(self, now: Evaluated, frames: Indices) -> None:
        """Turns limbs as wholes, to bring knees and ankles to where they belong."""
        for chain in {it.reach.chain: it for it in self.model.drives.chains if len(it.bones) > 1}.values():
            self._swivel_chain(chain, now, frames)
        for hinge in self.model.drives.hinges:
            self._aim_hinge(*hinge, now, frames)

    def _swivel_chain(self, chain: Chain, now: Evaluated, frames: Indices) -> None:
        links = chain.reach.chain
        hip, *knees = (self.head(*pair) for pair in zip(links, chain.bones, strict=True))
        span = self.tip(chain) - hip
        middle = int(np.argmax([length(reject(knee - hip, unit(span))).mean() for knee in knees]))
        got = now.tail(links[-1], self.model.wiring.nodes[links[-1]].length) - now.heads[:, links[0]]
        knee = rotations.rotate(
            rotations.between(got, span), now.heads[:, links[middle + 1]] - now.heads[:, links[0]]
        )
        swivels = self._angles[links[0]]
        swivels[frames] = _swivel(span, knee, knees[middle] - hip, swivels)[frames]
        self._extra |= dict.fromkeys(links, rotations.from_axis_angle(unit(span), swivels))

    def _aim_hinge(self, upper: Turn, lower: Turn, end: int, now: Evaluated, frames: Indices) -> None:
        """Points an FK limb, in the shape that its hinge allows, at the wanted ankle."""
        joints = [self.wanted[bone].heads for bone in (upper.bone, lower.bone, end)]
        wanted, got = np.diff(joints, axis=0), []
        # Both segments as they are shown, but with the first turned to where it is wanted.
        back = change_between(now.rotations[:, upper.watched], self._plain(upper.watched, upper.bone))
        for turn, segment in zip((upper, lower), wanted, strict=True):
            change = change_between(self._plain(turn.watched, turn.bone), now.rotations[:, turn.watched])
            got.append(rotations.rotate(rotations.multiply(back, change), segment))
        span, bends = wanted.sum(axis=0), self._angles[lower.watched]
        swing = rotations.between(got[0] + got[1], span)
        swivel = _swivel(span, rotations.rotate(swing, got[0]), wanted[0], 0)
        whole = rotations.multiply(rotations.from_axis_angle(unit(span), swivel), swing)
        error = (angle_between(*wanted) - angle_between(*got)) * ease(angle_between(*got), 0, MAX_EXTRA_BEND)
        bends[frames] = np.clip(bends + error, -MAX_EXTRA_BEND, MAX_EXTRA_BEND)[frames]
        bend = rotations.from_axis_angle(unit(cross(*got)), bends)
        self._extra |= {upper.watched: whole, lower.watched: rotations.multiply(whole, bend)}


def _swivel(span: Floats, got: Floats, wanted: Floats, already: Floats | float) -> Floats:
    """(frames,): the angle about a limb's `span` that takes a knee to the wanted one, both from the hip.

    The knee that it `got` has `already` been swivelled. Near straight, where that has no side, the angle
    fades to its usual one.
    """
    line = unit(span)
    got, wanted = reject(got, line), reject(wanted, line)
    bend = np.minimum(length(got), length(wanted)) / np.maximum(length(span), TINY)
    angle = already + np.arctan2(dot(cross(got, wanted), line), dot(got, wanted))
    weights = ease(bend, STRAIGHT, BENT)
    usual = np.angle(weights @ np.exp(1j * angle))
    if abs(usual) > MAX_SWIVEL:  # A knee that bends the other way must not be brought round by a twist.
        return np.zeros_like(angle)
    angle = (angle - usual + np.pi) % (2 * np.pi) - np.pi
    return np.asarray(usual + angle * weights * (1 - ease(np.abs(angle), np.pi / 3, np.pi / 2)))


class _Round:
    """One step of all controls, on some `frames` whose `channels` give the pose `now`."""

    def __init__(
        self,
        model: RigModel,
        carriers: Mapping[int, _Carriers],
        goals: _Goals,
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
        self.still = _Change(np.tile(rotations.IDENTITY, (len(frames), 1)), still, still)
        self.changes: dict[int | None, _Change] = {None: self.still}

    def stepped(self) -> Channels:
        for control in self.drives.controls:
            self.change_of(control)
        return self.new

    def change_of(self, node: int | None) -> _Change:
        """Steps a node, after those that carry it, and returns how it is expected to move."""
        if node is None or node in self.changes:
            return self.changes[node]
        self.changes[node] = self.still  # In case it carries one of its carriers.
        turning, moving = map(self.change_of, self.carriers[node])
        head, rotation = self.now.heads[:, node], turning.rotation
        if turn := self.drives.turns.get(node):
            rotation = self._seed(turn, rotation) if turn.is_seed else self._turn(turn, rotation)
        change = _Change(rotation, head, moving.of(head))
        if node in self.links:  # The IK is expected to get it there at once, and after that to leave it.
            arrival = self._change_to_goal(node, self.links[node]) if self.is_first else self.still
            change = change._replace(rotation=arrival.rotation) if node in self.drives.moves else arrival
        if move := self.drives.moves.get(node):
            carried = change if turn else moving
            change = change._replace(new=change.new + self._move(move, carried, moving.rotation))
        self.changes[node] = change
        return change

    def _change_to_goal(self, node: int, bone: int) -> _Change:
        rotation = change_between(self.now.rotations[:, node], self.goals.rotation(node, bone)[self.frames])
        return _Change(rotation, self.now.heads[:, node], self.goals.head(node, bone)[self.frames])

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

    def _move(self, move: Move, carried: _Change, space_change: Floats) -> Floats:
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
        """The pole's position: as far along and from the limb's line as it was, on the side that turns it right."""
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


def _find_carriers(model: RigModel) -> dict[int, _Carriers]:
    """For each driven node, the others that its space was most nearly rigid with, under the controls' probes."""
    responses, drives = model.responses, model.drives
    driven = sorted({*drives.controls, *(node for chain in drives.chains for node in chain.reach.chain)})
    heads, spins, shifts = responses.base.heads[0], responses.spins, responses.shifts

    def turning_as(node: int) -> int:
        return drives.turns[node].watched if node in drives.turns else node

    def best(errors: Iterable[Floats], others: list[int], alone: Floats) -> int | None:
        costs = [float(length(it).sum()) for it in (alone, *errors)]
        return [None, *others][int(np.argmin(costs))]

    found = {}
    for node in driven:
        own, parent = responses.probes_of(node), model.wiring.nodes[node].parent
        is_seed = node in drives.turns and drives.turns[node].is_seed
        watched = parent if is_seed and parent >= 0 else turning_as(node)
        probes = np.setdiff1d([responses.probes_of(it) for it in drives.controls], own)
        is_below = length(spins[own][:, [turning_as(it) for it in driven]]).max(axis=0) > FULL_GAIN * NUDGE
        is_below |= length(shifts[own][:, driven]).max(axis=0) > LOCATION_NUDGE * responses.size / 2
        others = [
            it
            for it, below in zip(driven, is_below, strict=True)
            if it != node and (it == parent or not below)
        ]
        spin, shift = spins[probes, watched], shifts[probes, node]
        turned = [spins[probes, turning_as(it)] for it in others]
        moved = (
            shifts[probes, it] + cross(by, heads[node] - heads[it])
            for it, by in zip(others, turned, strict=True)
        )
        found[node] = _Carriers(
            best((spin - it for it in turned), others, spin),
            best((shift - it for it in moved), others, shift),
        )
    return found
