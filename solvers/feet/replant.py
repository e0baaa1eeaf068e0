"""Puts plants that already hold somewhere else, each as a whole, so that they go on holding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import rotations, signals
from ..contacts import Contacts
from ..kinematics import moved
from ..limb_ik import Goal, reach
from ..motion import Motion
from ..vectors import Floats, compose, zeros
from .root import find_root, lower_pelvis
from .soles import Foot


@dataclass(frozen=True, eq=False)
class Move:
    """Over `frames` a foot is turned by the rotation vector `turn` about `pivot`, then shifted."""

    frames: slice
    pivot: Floats
    turn: Floats
    shift: Floats


def moved_goal(foot: Foot, moves: Sequence[Move]) -> Goal:
    """The foot's path with these moves, which are in order. In its swings one gives way to the next."""
    count = len(foot.ankle)
    changes = zeros(count, 6)
    for move in moves:
        arm = foot.ankle[move.frames] - move.pivot
        changes[move.frames, :3] = (
            rotations.rotate(rotations.from_rotation_vector(move.turn), arm) - arm + move.shift
        )
        changes[move.frames, 3:] = move.turn
    for before, after in zip([None, *moves], [*moves, None], strict=True):
        first = before.frames.stop - 1 if before else 0
        last = after.frames.start if after else count - 1
        start, end = changes[first if before else last], changes[last if after else first]
        if last > first:
            shares = signals.ease(np.arange(first, last + 1.0), first, last)
            changes[first : last + 1] = start + shares[:, None] * (end - start)
    turns = rotations.to_matrix(rotations.from_rotation_vector(changes[:, 3:]))
    return Goal(foot.ankle + changes[:, :3], compose(turns, foot.axes))


def replant(
    motion: Motion, feet: Sequence[Foot], goals: Sequence[Goal], contacts: Contacts, carry: Floats
) -> Motion:
    """Carries the body by `carry` (frames, 3), lowers it where it must, and takes each foot to its goal."""
    by_leg = {foot.leg: goal for foot, goal in zip(feet, goals, strict=True)}
    pelvis = find_root(motion, list(by_leg), correct_path=True).pelvis
    assert pelvis is not None
    return reach(lower_pelvis(moved(motion, pelvis, carry), pelvis, by_leg, contacts), by_leg)
