"""An armature's legs: those stored on it, or else those that can be found."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import Object

from ..solvers.character import humanoid
from ..solvers.errors import RigError
from ..solvers.limb import Limb, check_limbs
from ..solvers.motion import Motion
from ..solvers.skeleton import Skeleton
from .curves import Curves, assigned_action
from .frames import sample_frames
from .reading import read_motion
from .records import FORMAT_VERSION
from .stored import LEG_ROLES, record_of

POSES_TO_FIND_LEGS = 48


def read_legs(obj: Object, skeleton: Skeleton) -> tuple[Limb, ...]:
    stored = record_of(obj).legs
    for leg in stored:
        for role in ("upper", "lower", "end"):
            if not getattr(leg, role):
                raise RigError(f"{leg.name} has no {LEG_ROLES[role].lower()} bone: choose one under Legs")
    legs = tuple(Limb(leg.name, leg.upper, leg.lower, leg.end, leg.digit or None) for leg in stored)
    legs = legs or find_legs(obj, skeleton)
    check_limbs(skeleton, legs)
    return legs


def chosen_bones(obj: Object) -> list[tuple[str, ...]]:
    """Those of each stored leg, whether or not they make one. What depends on them can tell a change."""
    return [tuple(getattr(leg, role) for role in LEG_ROLES) for leg in record_of(obj).legs]


def find_legs(obj: Object, skeleton: Skeleton) -> tuple[Limb, ...]:
    return humanoid.find_legs(skeleton, lambda: some_poses(obj, skeleton))


def some_poses(obj: Object, skeleton: Skeleton) -> Motion:
    """A few dozen from all over the assigned action, or else the present one."""
    frames = sample_frames(Curves(obj)) if assigned_action(obj) else np.zeros(1)
    return read_motion(obj, skeleton, frames[:: max(1, len(frames) // POSES_TO_FIND_LEGS)], rate=1)


def store_legs(obj: Object, legs: Sequence[Limb]) -> None:
    record = record_of(obj)
    while record.legs:
        remove_leg(obj, 0)
    for leg in legs:
        stored = add_leg(obj, leg.name)
        for role in LEG_ROLES:
            setattr(stored, role, getattr(leg, role) or "")


def keep_legs(obj: Object, legs: Sequence[Limb]) -> None:
    """Stores legs that were found, so that their contacts mean the same bones in every action."""
    if not record_of(obj).legs:
        store_legs(obj, legs)


def add_leg(obj: Object, name: str | None = None) -> Any:
    """A leg with no bones yet. Its name, by default the first free one, also names its contact curves."""
    record = record_of(obj)
    names = ["Left", "Right", *(f"Leg {number}" for number in range(3, len(record.legs) + 2))]
    name = name or next(free for free in names if free not in record.legs)
    record.version = FORMAT_VERSION
    leg = record.legs.add()
    leg.name = name
    return leg


def remove_leg(obj: Object, index: int) -> None:
    legs = record_of(obj).legs
    for role in LEG_ROLES:
        setattr(legs[index], role, "")
    legs.remove(index)


def leg_bones(obj: Object, skeleton: Skeleton) -> tuple[str, ...]:
    """The bones that reading the legs involves, as far as that can be told without reading a pose."""
    legs = read_legs(obj, skeleton) if record_of(obj).legs else humanoid.plain_legs(skeleton)
    return with_carriers(skeleton, legs).names if legs else skeleton.names


def with_carriers(skeleton: Skeleton, legs: Sequence[Limb]) -> Skeleton:
    return skeleton.only(skeleton.index(leg.bones[-1]) for leg in legs)
