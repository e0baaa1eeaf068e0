"""Position, orientation and floor constraints: one row per constraint per frame."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ...maths import rotations
from ...maths.vectors import (
    TINY,
    Flags,
    Floats,
    Indices,
    compose,
    cross,
    dot,
    length,
    scaled,
    transform,
    zeros,
)
from ..articulation import Array, Articulation
from ..equations import NormalEquations, Term, sum_by_joint
from ..tree import WORLD, JointTree
from .limits import unwrapped_vectors

HARD = 1e11  # The weight of a hard constraint.
NO_GROUP = -1
EXACT = 1e-7  # Nearer than this, a row whose force is limited pulls like a spring.
CLOSING = 0.9  # Such a row is on its way while a step leaves no more than this share of its error.
# The stiffness from a force across a segment: against tilting, and about any axis. More is slower.
ASKEW, SWIVEL = 0.2, 0.02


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
        some = self[np.isin(self.frames, samples)]
        return replace(some, frames=np.searchsorted(samples, some.frames))

    def __getitem__(self, rows: Flags) -> "Constraints":
        """Some of the rows."""
        kept = np.flatnonzero(rows)
        return Constraints(*(_taken(getattr(self, it.name), kept) for it in fields(self)))

    def moving_dofs(self, tree: JointTree) -> Indices:
        """The DOFs that change any row's error. A joint's rotation does not move its own head."""
        is_at_head = (self.kinds != Kind.ORIENTATION) & (length(self.offsets) < EXACT)
        joints = np.where(is_at_head, np.maximum(tree.parents, 0)[self.joints], self.joints)
        return np.flatnonzero(tree.moves[:, np.union1d(joints, self.relative_to)].any(axis=1))

    def linearised(self, articulation: Articulation) -> Linearised:
        # Each joint's quaternion and head. The world is one more joint, at the end.
        poses = zeros(len(articulation.poses), len(articulation.tree) + 1, 7)
        poses[:, :-1, :4], poses[:, WORLD, :4] = articulation.quaternions(), rotations.IDENTITY
        poses[:, :-1, 4:] = articulation.heads.transpose(2, 0, 1)
        poses[:, WORLD, 4:] = -articulation.poses.origins
        own, other = (_of_joints(poses, self.frames, it) for it in (self.joints, self.relative_to))

        arms, axes = rotations.rotate(own[:, :4], self.offsets), rotations.to_matrix(other[:, :4])
        points = own[:, 4:] + arms
        errors = other[:, 4:] + transform(axes, self.targets) - points
        directions, jacobians = compose(self.directions, axes.swapaxes(1, 2)), zeros(len(points), 3, 6)
        is_rotation = (self.kinds == Kind.ORIENTATION)[:, None, None]
        jacobians[..., :3] = np.where(is_rotation, directions, cross(points[:, None], directions))
        jacobians[..., 3:] = directions * ~is_rotation

        rows = np.flatnonzero(is_rotation)
        start, wanted, now = (_taken(it, rows) for it in (other[:, :4], self.orientations, own[:, :4]))
        left = rotations.multiply(rotations.multiply(start, wanted), rotations.conjugate(now))
        errors[rows] = unwrapped_vectors(left)
        return Linearised(transform(directions, errors), jacobians, arms)


class ConstraintTerm(Term):
    """Σ weight |error|² over the rows, for a spacetime solve. None pulls harder than `max_forces` (rows,).

    Gauss-Newton omits a second-order term, and would flail a straight arm about an unreachable target. So
    each joint gets the `geometric_stiffness` (frames, joints, 3, 3) of the last step's tension.

    A limited force closes only a share of its error in each step. Its frame stays unsettled for as long as it
    does so, down to the `tolerance`.
    """

    def __init__(
        self, rows: Constraints, max_forces: Floats, geometric_stiffness: Floats, tolerance: float = np.inf
    ) -> None:
        self._all = rows[np.ones(len(rows.frames), bool)]  # In Fortran order.
        self._max_forces, self._tolerance = max_forces, tolerance
        self.geometric_stiffness = geometric_stiffness.copy("F")
        # Active set: a floor that pushed in the last step stays active, or it would chatter.
        self._is_touching = np.zeros(len(rows.frames), bool)

    def add_to(self, equations: NormalEquations) -> None:
        self._frames, samples = equations.frames, np.arange(len(self.geometric_stiffness))[equations.frames]
        kept = self._kept = np.isin(self._all.frames, samples)
        rows = self._rows = (
            self._all if len(samples) == len(self.geometric_stiffness) else self._all.at(samples)
        )
        errors, jacobians, _ = self._now = rows.linearised(equations.articulation)
        weights = np.minimum(rows.weights, self._max_forces[kept] / np.maximum(length(errors), EXACT))
        self._weights = weights * ((rows.kinds != Kind.FLOOR) | self._is_touching[kept] | (errors[:, 2] > 0))
        used = np.flatnonzero(self._weights)
        frames, joints, others = (it[used] for it in (rows.frames, rows.joints, rows.relative_to))
        equations.add_rows(frames, joints, jacobians[used], errors[used], weights[used], others)
        equations.add_rotational_stiffness(self.geometric_stiffness[self._frames])

    def update(self, articulation: Articulation, steps: Floats) -> None:
        rows, (errors, jacobians, arms) = self._rows, self._now
        twists = np.asfortranarray(articulation.twists(steps))
        own, other = (_of_joints(twists, rows.frames, it) for it in (rows.joints, rows.relative_to))
        left = errors - transform(jacobians, own - other)
        self._is_touching[self._kept] = (self._weights > 0) & (left[:, 2] > 0)
        is_limited, size = (self._weights > 0) & (self._weights < rows.weights), length(left)
        self._is_closing = is_limited & (size > self._tolerance) & (size < CLOSING * length(errors))
        forces = transform(jacobians[..., 3:].swapaxes(1, 2), scaled(left, self._weights))
        pulled = np.flatnonzero(rows.kinds == Kind.POSITION)
        columns = (_taken(it, pulled) for it in (rows.frames, rows.joints, arms, forces))
        self.geometric_stiffness[self._frames] = _geometric_stiffness(articulation, *columns)

    def unsettled(self) -> Indices:
        return np.asarray(self._all.frames[self._kept][self._is_closing])


def _taken(values: Array, rows: Indices) -> Array:
    """`values[rows]`, in Fortran order."""
    return values.T.take(rows, axis=-1).T


def _of_joints(values: Floats, frames: Indices, joints: Indices) -> Floats:
    """(rows, n): `values[frames, joints]` of (frames, joints + 1, n), in Fortran order."""
    return _taken(values.reshape((-1, values.shape[2]), order="F"), frames + len(values) * joints)


def _geometric_stiffness(
    articulation: Articulation, frames: Indices, joints: Indices, arms: Floats, forces: Floats
) -> Floats:
    """(frames, joints, 3, 3): each joint's rotational stiffness from `forces` at `arms`, both (rows, 3)."""
    own = np.concatenate([_tension(arms, forces), forces[..., None]], axis=2)
    sums = np.asfortranarray(sum_by_joint(articulation, frames, joints, own))
    stiffness, passed = sums[..., :3], sums[..., 3]
    articulation.tree.sum_subtrees(passed)
    parents = list(articulation.tree.parents[1:])
    spans = (articulation.heads[1:] - articulation.heads[parents]).transpose(2, 0, 1)
    segments = _tension(spans, passed[:, 1:])
    for segment, parent in enumerate(parents):
        stiffness[:, parent] += segments[:, segment]
    return stiffness


def _tension(spans: Floats, forces: Floats) -> Floats:
    """Geometric stiffness (..., 3, 3) of segments (..., 3) pulled at their far ends. Never negative.

    A rotation about the force does no work, so it is left nearly free: an elbow can swivel on a taut arm.
    """
    across = length(cross(spans, forces))
    tension = np.maximum(dot(spans, forces), 0) + ASKEW * across
    swivel = scaled(forces, -tension / np.maximum(dot(forces, forces), TINY))
    stiffness = scaled(forces[..., None, :], swivel)
    for axis in range(3):
        stiffness[..., axis, axis] += tension + SWIVEL * across
    return stiffness
