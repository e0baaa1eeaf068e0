"""Position, orientation and floor constraints: one row per constraint per frame."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any

import numpy as np

from ...animation.motion import Motion
from ...maths import rotations
from ...maths.vectors import UP, Floats, Indices, join, transform
from .joints import Joints
from .pin import Pin
from .posture import Posture, whole_vectors

RIGID = 1e11  # The weight of a hard constraint.
TURN_LEVER = 0.3  # Leg lengths. A pin's rotation error counts as much as a point this far out.
NO_PIN = -1


class Kind(IntEnum):
    POSITION = 0
    ORIENTATION = 1
    FLOOR = 2  # A one-sided position constraint: it pushes along its direction, and never pulls.


@dataclass(frozen=True, eq=False)
class Constraints:
    """Each row constrains the position of a point fixed to a joint, or the joint's orientation.

    `points` and their targets `places` (rows, 3) are in the units of `Joints`. `turns` (rows, 4) are target
    rotations from the recording. Only the error along the rows of `directions` (rows, 3, 3) counts, at a cost
    per second of the weight `firmness` times half its square. A target moves with the joint in `carriers` (-1
    is the world). `pins` numbers the constraints of pins, whose force is limited.
    """

    frames: Indices
    joints: Indices
    carriers: Indices
    kinds: Indices
    pins: Indices
    firmness: Floats
    points: Floats
    places: Floats
    turns: Floats
    directions: Floats

    def at(self, samples: Indices) -> "Constraints":
        """The rows in these frames, renumbered as indices into `samples`."""
        kept = np.isin(self.frames, samples)
        some = Constraints(*(getattr(self, it.name)[kept] for it in fields(self)))
        return replace(some, frames=np.searchsorted(samples, some.frames))

    def measured(self, posture: Posture) -> tuple[Floats, Floats, Floats]:
        """The errors (rows, 3), the errors removed by a unit twist (rows, 3, 6), and the points (rows, 3)."""
        points = posture.carried(self.frames, self.joints, self.points)
        own, carrier = (posture.turns[self.frames, it] for it in (self.joints, self.carriers))
        way = posture.carried(self.frames, self.carriers, self.places) - points
        turn = rotations.multiply(rotations.multiply(carrier, self.turns), rotations.conjugate(own))
        is_turn = self.kinds == Kind.ORIENTATION
        way[is_turn] = whole_vectors(turn[is_turn])
        directions = self.directions @ rotations.to_matrix(carrier).swapaxes(1, 2)
        levers = np.concatenate([np.cross(points[:, None], directions), directions], axis=2)
        levers[is_turn] = np.pad(directions[is_turn], [(0, 0), (0, 0), (0, 3)])
        return transform(directions, way), levers, points


def rows_of(kind: Kind, joint: int, frames: Indices, **given: Any) -> Constraints:
    """One constraint row per frame. A field that is `given` may have one value for all rows."""
    usual: dict[str, Any] = {
        "joints": joint,
        "carriers": -1,
        "kinds": int(kind),
        "pins": NO_PIN,
        "firmness": RIGID,
        "points": np.zeros(3),
        "places": np.zeros(3),
        "turns": rotations.IDENTITY,
        "directions": np.eye(3),
    }
    columns = {
        name: np.broadcast_to(given.get(name, value), (len(frames), *np.shape(value)))
        for name, value in usual.items()
    }
    return Constraints(frames, **columns)


def gathered(parts: Sequence[Constraints]) -> Constraints:
    return Constraints(
        *(np.concatenate([getattr(part, it.name) for part in parts]) for it in fields(Constraints))
    )


@dataclass(frozen=True, eq=False)
class ConstraintMaker:
    """Makes constraints from bones and world paths. A weight `firmness` is (frames,); zero makes no row."""

    motion: Motion
    joints: Joints
    leg_length: float

    def keep_place(self, bone: str, path: Floats, firmness: Floats) -> Constraints:
        frames = np.flatnonzero(firmness)
        points = self._local(path[frames], frames)
        return self._rows(
            Kind.POSITION, bone, frames, firmness=firmness[frames], points=points, places=points
        )

    def keep_turn(self, bone: str, firmness: Floats) -> Constraints:
        frames = np.flatnonzero(firmness)
        return self._rows(Kind.ORIENTATION, bone, frames, firmness=firmness[frames])

    def keep_above(self, bone: str, path: Floats, heights: Floats, firmness: Floats) -> Constraints:
        frames = np.flatnonzero(firmness)
        floor = join([path[:, 0], path[:, 1], heights])
        points, places = (self._local(it[frames], frames) for it in (path, floor))
        rows = self._rows(Kind.FLOOR, bone, frames, firmness=firmness[frames], points=points, places=places)
        return replace(rows, directions=rows.directions * UP)

    def of_pins(self, pins: Sequence[Pin]) -> list[Constraints]:
        parts: list[Constraints] = []
        for pin in pins:
            now, frames = pin.as_in(self.motion), np.array(pin.frames)
            carrier = self._joint(pin.carrier) if pin.carrier else -1
            targets: list[tuple[Kind, dict[str, Any]]] = []
            if pin.directions.any():
                points, places = self._local(now.places, frames), self._local(pin.places, frames)
                targets.append(
                    (Kind.POSITION, {"points": points, "places": places, "directions": pin.directions})
                )
            if pin.turns is not None and now.turns is not None:
                turns = rotations.continuous(rotations.multiply(pin.turns, rotations.conjugate(now.turns)))
                # All frames must go round the same way, or the bone would flip between them.
                turns *= np.copysign(1, turns[:, 0].mean())
                targets.append((Kind.ORIENTATION, {"turns": turns, "directions": TURN_LEVER * np.eye(3)}))
            for kind, values in targets:
                parts.append(self._rows(kind, pin.bone, frames, carriers=carrier, pins=len(parts), **values))
        return parts

    def _joint(self, bone: str) -> int:
        return int(self.joints.carriers[self.motion.skeleton.index(bone)])

    def _local(self, points: Floats, frames: Indices) -> Floats:
        return np.asarray(points / self.leg_length - self.joints.travel[frames])

    def _rows(self, kind: Kind, bone: str, frames: Indices, **given: Any) -> Constraints:
        return rows_of(kind, self._joint(bone), frames, **given)
