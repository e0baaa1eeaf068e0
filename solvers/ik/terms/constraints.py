"""Position, orientation and floor constraints: one row per constraint per frame."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ...maths import rotations
from ...maths.vectors import TINY, Floats, Indices, cross, dot, length, scaled, transform, zeros
from ..articulation import Articulation
from ..equations import NormalEquations, Term, sum_by_joint
from ..tree import WORLD
from .limits import unwrapped_vectors

HARD = 1e11  # The weight of a hard constraint.
NO_GROUP = -1
EXACT = 1e-7  # Nearer than this, a row whose force is limited pulls like a spring.
ASKEW = 0.2  # The stiffness from a force across a segment. More is steadier, and slower.


class Kind(IntEnum):
    POSITION = 0
    ORIENTATION = 1
    FLOOR = 2  # A one-sided position constraint: it pushes along its last direction, and never pulls.


class Linearised(NamedTuple):
    """The rows' `errors` (rows, 3), their `jacobians` in a twist (rows, 3, 6), and the points' `arms`."""

    errors: Floats
    jacobians: Floats
    arms: Floats


@dataclass(frozen=True, eq=False)
class Constraints:
    """Each row constrains the position of a point fixed to a joint, or the joint's orientation.

    The point is at `offsets` (rows, 3) from its joint, and its target at `targets` from the joint that it is
    `relative_to`, both in the reference pose. `orientations` (rows, 4) are target rotations from that pose.
    Only the error along the rows of `directions` (rows, 3, 3) counts. `groups` are the caller's own numbers.
    """

    frames: Indices
    joints: Indices
    relative_to: Indices
    kinds: Indices
    groups: Indices
    weights: Floats
    offsets: Floats
    targets: Floats
    orientations: Floats
    directions: Floats

    @classmethod
    def of(cls, kind: Kind, joint: int, frames: Indices, **given: Any) -> "Constraints":
        """One row for each frame. A field that is `given` may have one value for all rows."""
        usual: dict[str, Any] = {
            "joints": joint,
            "relative_to": WORLD,
            "kinds": int(kind),
            "groups": NO_GROUP,
            "weights": HARD,
            "offsets": np.zeros(3),
            "targets": np.zeros(3),
            "orientations": rotations.IDENTITY,
            "directions": np.eye(3),
        }
        columns = {
            name: np.broadcast_to(given.get(name, value), (len(frames), *np.shape(value)))
            for name, value in usual.items()
        }
        return cls(frames, **columns)

    @classmethod
    def joined(cls, parts: Sequence["Constraints"]) -> "Constraints":
        return cls(*(np.concatenate([getattr(part, it.name) for part in parts]) for it in fields(cls)))

    def at(self, samples: Indices) -> "Constraints":
        """The rows in these frames, renumbered as indices into `samples`."""
        kept = np.isin(self.frames, samples)
        some = Constraints(*(getattr(self, it.name)[kept] for it in fields(self)))
        return replace(some, frames=np.searchsorted(samples, some.frames))

    def linearised(self, articulation: Articulation) -> Linearised:
        # The world is one more joint, at the end.
        quaternions, heads = (zeros(len(articulation.poses), len(articulation.tree) + 1, it) for it in (4, 3))
        quaternions[:, :-1], quaternions[:, WORLD] = articulation.quaternions(), rotations.IDENTITY
        heads[:, :-1], heads[:, WORLD] = articulation.heads.transpose(2, 0, 1), -articulation.poses.origins
        own, other = (quaternions[self.frames, it] for it in (self.joints, self.relative_to))

        arms = rotations.rotate(own, self.offsets)
        points = heads[self.frames, self.joints] + arms
        errors = heads[self.frames, self.relative_to] + rotations.rotate(other, self.targets) - points
        directions = self.directions @ rotations.to_matrix(other).swapaxes(1, 2)
        jacobians = np.concatenate([np.cross(points[:, None], directions), directions], axis=2)

        rows = self.kinds == Kind.ORIENTATION
        wanted = rotations.multiply(other[rows], self.orientations[rows])
        errors[rows] = unwrapped_vectors(rotations.multiply(wanted, rotations.conjugate(own[rows])))
        jacobians[rows] = np.pad(directions[rows], [(0, 0), (0, 0), (0, 3)])
        return Linearised(transform(directions, errors), jacobians, arms)


class ConstraintTerm(Term):
    """Σ weight |error|² over the rows, for a spacetime solve. None pulls harder than `max_forces` (rows,).

    Gauss-Newton omits a second-order term, and would flail a straight arm about an unreachable target. So
    each joint gets the `geometric_stiffness` (frames, joints, 3, 3) of the last step's tension.
    """

    def __init__(self, rows: Constraints, max_forces: Floats, geometric_stiffness: Floats) -> None:
        self._rows, self._max_forces, self.geometric_stiffness = rows, max_forces, geometric_stiffness
        # Active set: a floor that pushed in the last step stays active, or it would chatter.
        self._is_touching = np.zeros(len(rows.frames), bool)

    def add_to(self, equations: NormalEquations) -> None:
        rows = self._rows
        errors, jacobians, _ = self._now = rows.linearised(equations.articulation)
        self._weights = np.minimum(rows.weights, self._max_forces / np.maximum(length(errors), EXACT))
        self._weights *= (rows.kinds != Kind.FLOOR) | self._is_touching | (errors[:, 2] > 0)
        equations.add_rows(rows.frames, rows.joints, jacobians, errors, self._weights, rows.relative_to)
        equations.add_rotational_stiffness(self.geometric_stiffness)

    def update(self, articulation: Articulation, steps: Floats) -> None:
        rows, (errors, jacobians, arms), twists = self._rows, self._now, articulation.twists(steps)
        between = twists[rows.frames, rows.joints] - twists[rows.frames, rows.relative_to]
        left = errors - (jacobians @ between[..., None])[..., 0]
        self._is_touching = (self._weights > 0) & (left[:, 2] > 0)
        forces = transform(jacobians[..., 3:].swapaxes(1, 2), left * self._weights[:, None])
        pulled = (it[rows.kinds == Kind.POSITION] for it in (rows.frames, rows.joints, arms, forces))
        self.geometric_stiffness = _geometric_stiffness(articulation, *pulled)


def _geometric_stiffness(
    articulation: Articulation, frames: Indices, joints: Indices, arms: Floats, forces: Floats
) -> Floats:
    """(frames, joints, 3, 3): each joint's rotational stiffness from `forces` at `arms`, both (rows, 3)."""
    stiffness = sum_by_joint(articulation, frames, joints, _tension(arms, forces))
    passed, heads = sum_by_joint(articulation, frames, joints, forces), articulation.heads.transpose(2, 0, 1)
    articulation.tree.sum_subtrees(passed)
    parents = list(articulation.tree.parents[1:])
    segments = _tension(heads[:, 1:] - heads[:, parents], passed[:, 1:])
    for segment, parent in enumerate(parents):
        stiffness[:, parent] += segments[:, segment]
    return stiffness


def _tension(spans: Floats, forces: Floats) -> Floats:
    """Geometric stiffness (..., 3, 3) of segments (..., 3) pulled at their far ends. Never negative."""
    along = np.maximum(dot(spans, forces), 0)
    across = length(cross(spans, forces)) * ASKEW
    squeezed = scaled(spans, along / np.maximum(dot(spans, spans), TINY))
    return np.asarray(
        (along + across)[..., None, None] * np.eye(3) - squeezed[..., None] * spans[..., None, :]
    )
