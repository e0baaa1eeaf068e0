"""Where a rig's nodes are to go, for its body to take a motion."""

from collections import defaultdict
from collections.abc import Mapping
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
    cross,
    dot,
    length,
    reject,
    unit,
)
from .drives import Chain, Move, Turn
from .model import RigModel
from .probing import change_between
from .wiring import Evaluated

STALLED = 0.1  # The share of an error by which a step must change it.
TOLERANCE = 2e-4  # Radians, or radii of the rig. A frame whose steps are smaller is done.
MAX_EXTRA_BEND, MAX_SWIVEL = np.radians([10, 120])
STRAIGHT, BENT = 0.005, 0.03  # A knee's distance from its limb's line, as a share of that line.


class Transforms(NamedTuple):
    """Rigid transforms in armature space: `rotations` (frames, 4) and `heads` (frames, 3)."""

    rotations: Floats
    heads: Floats


class Change(NamedTuple):
    """A rigid motion: a `rotation` (frames, 4), and a point's way from `old` (frames, 3) to `new`."""

    rotation: Floats
    old: Floats
    new: Floats

    def of(self, points: Floats) -> Floats:
        return self.new + rotations.rotate(self.rotation, points - self.old)


class Goals:
    """Where nodes are to go: each moves from the start as the bone of the body that it stands for does."""

    def __init__(self, model: RigModel, start: Evaluated, wanted: Mapping[int, Transforms]) -> None:
        self.model, self.start, self.wanted = model, start, wanted
        self.changes = {
            bone: Change(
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
        return np.where(is_stalled[:, None], 0, error)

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
