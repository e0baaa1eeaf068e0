"""Stores a `Character` as role tags on an armature's bones, so that it survives renaming them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import bpy
from bpy.types import Object

from ...solvers.animation import Limb
from ...solvers.character import Character
from ...solvers.character.model import Roles
from ...solvers.character.names import TIP
from ...solvers.character.quadruped import QUADRUPED_ROLES, TAIL, is_quadruped
from ...solvers.character.roles import ROLES, UPPER_ROLES
from ...solvers.errors import RigError
from ..records import FORMAT_VERSION
from ..stored import LEG_ROLES, marked_bones, record_of
from .armature import pose_bones

_map_edits: list[None] = []  # An entry for each `editing_maps` block that is open.


def stated_legs(obj: Object) -> tuple[Limb, ...]:
    """The stored legs, unless they are a guess. Raises if one lacks a bone."""
    legs = []
    for leg, (upper, lower, end, digit) in zip(record_of(obj).legs, leg_bones(obj), strict=False):
        if lower and not end and not pose_bones(obj)[lower].children:
            end = lower + TIP
        for role, bone in zip(LEG_ROLES.values(), (upper, lower, end), strict=False):
            if not bone:
                raise RigError(f"{leg.name} has no {role.lower()} bone: choose one under Character")
        legs.append(Limb(leg.name, upper, lower, end, digit or None))
    return tuple(legs)


def leg_bones(obj: Object) -> list[tuple[str, ...]]:
    """The bone names of each stored leg, complete or not. Empty if the legs are a guess."""
    record = record_of(obj)
    if not record.legs or record.is_guess:
        return []
    bones = marked_bones(obj)
    return [tuple(bones.get(f"{leg.name}/{role}", "") for role in LEG_ROLES) for leg in record.legs]


def stated_roles(obj: Object) -> dict[str, str]:
    """The stored roles other than the legs', unless they rest on a guess."""
    record = record_of(obj)
    if not record.roles or (record.is_guess and not record.has_own_roles):
        return {}
    bones = marked_bones(obj)
    return {role: bones[role] for role in UPPER_ROLES if role in bones}


def chosen_bones(obj: Object) -> list[tuple[str, ...]]:
    """The bones that the user may have chosen, so that dependent data can detect a change."""
    return [*leg_bones(obj), *(stated_roles(obj).items() if record_of(obj).has_own_roles else ())]


def store(obj: Object, character: Character, is_guess: bool) -> None:
    store_legs(obj, character.legs)
    store_roles(obj, character.roles)
    record_of(obj).is_guess = is_guess


def store_legs(obj: Object, legs: Sequence[Limb]) -> None:
    while record_of(obj).legs:
        remove_leg(obj, 0)
    for leg in legs:
        add_leg(obj, leg.name)
        for role, bone in zip(LEG_ROLES, leg.bones, strict=False):
            if bone in pose_bones(obj):  # A leg of two bones has no foot.
                cast(Any, pose_bones(obj)[bone]).surefoot_role = f"{leg.name}/{role}"


def store_roles(obj: Object, roles: Roles) -> None:
    """Stores the roles outside the legs, with an entry even for empty ones. Leg bones keep their tags."""
    record = record_of(obj)
    record.version, listed = FORMAT_VERSION, record.roles.keys()
    for role in UPPER_ROLES:
        if role not in listed:
            record.roles.add().name = role
    wanted = {bone: role for role, bone in roles.items()}
    bone: Any
    for bone in pose_bones(obj):
        mark = wanted.get(bone.name, "")
        if "/" not in bone.surefoot_role and bone.surefoot_role != mark:
            bone.surefoot_role = mark


def add_leg(obj: Object, name: str | None = None) -> None:
    """Adds a leg with no bones. Its name, by default the first free one, also names its contact curves."""
    record = record_of(obj)
    names = ["Left", "Right", *(f"Leg {number}" for number in range(3, len(record.legs) + 2))]
    name = name or next(free for free in names if free not in record.legs)
    record.version = FORMAT_VERSION
    record.legs.add().name = name


def remove_leg(obj: Object, index: int) -> None:
    legs = record_of(obj).legs
    bone: Any
    for bone in pose_bones(obj):
        if bone.surefoot_role in [f"{legs[index].name}/{role}" for role in LEG_ROLES]:
            bone.surefoot_role = ""
    legs.remove(index)


def map_sides(obj: Object) -> Iterator[tuple[Any, str]]:
    """Each `RetargetRecord` with a bone map that lists this armature, and the side that does."""
    if (own := cast(Any, obj).surefoot_retarget).pairs:
        yield own, "target"
    for other in bpy.data.objects:
        if other.type == "ARMATURE" and (record := cast(Any, other).surefoot_retarget).mapped == obj:
            yield record, "source"


def side_roles(record: Any, side: str) -> dict[str, str]:
    return {pair.name: getattr(pair, side) for pair in record.pairs if getattr(pair, side)}


@contextmanager
def editing_maps() -> Iterator[None]:
    """Suppresses the bone pairs' update callback, so that edits in the block leave the `Character`s alone."""
    _map_edits.append(None)
    try:
        yield
    finally:
        _map_edits.pop()


def is_editing_maps() -> bool:
    return bool(_map_edits)


def write_map_sides(obj: Object, roles: Roles) -> None:
    """Writes an armature's roles into its side of each editable bone map that lists it."""
    with editing_maps():
        for record, side in map_sides(obj):
            is_alike = is_quadruped(record.pairs.keys()) == is_quadruped(roles)
            for pair in record.pairs if record.id_data.is_editable and is_alike else ():
                if pair.name in (*ROLES, *QUADRUPED_ROLES) and pair.name != TAIL:  # A Character has no tail.
                    setattr(pair, side, roles.get(pair.name, ""))
