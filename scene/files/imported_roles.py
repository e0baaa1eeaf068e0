"""Which object plays which action in each animation of a file that has just been imported."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from bpy.types import Action, Object

from ...formats.animation_files import unique_names
from ..fcurves.curves import HAS_SLOTS, slot_for, slot_of
from ..stored import record_of
from .casting import Role, owners_among, present_role


def roles_by_take(objects: Sequence[Object], actions: Sequence[Action]) -> dict[str, dict[Any, Role]]:
    """Groups the owners' roles by take name, numbering any name that the file has twice."""
    takes: dict[tuple[str, int], dict[Any, Role]] = {}
    for owner, role in _roles(objects, actions):
        keys = ((record_of(role.action).take, number) for number in count())
        takes.setdefault(next(key for key in keys if owner not in takes.get(key, ())), {})[owner] = role
    names = [name for name, _ in takes]
    return dict(
        zip(names if len(set(names)) == len(names) else unique_names(names), takes.values(), strict=True)
    )


def _roles(objects: Sequence[Object], actions: Sequence[Action]) -> Iterator[tuple[Any, Role]]:
    """Pairs owners with actions: by stashed strips for glTF, and by action or slot names for FBX."""
    owners, placed = [it for it in owners_among(objects) if it.animation_data], set()
    for owner in owners:
        strips = (
            it for track in reversed(owner.animation_data.nla_tracks) for it in track.strips if it.action
        )
        roles = filter(None, [present_role(owner), *(Role(it.action, slot_of(it)) for it in strips)])
        for role in dict.fromkeys(roles):
            placed.add(role.action)
            yield owner, role
    for action in (it for it in actions if it not in placed):
        # Blender cuts a long name short, and may then end it with a number.
        named = (it for it in owners if action.name.startswith(f"{it.name}|"[:58]))
        if owner := max(named, key=lambda it: len(it.name), default=None):
            yield owner, Role(action, slot_for(owner, action))
        elif HAS_SLOTS:
            slots = {(it.target_id_type, it.name_display): it.identifier for it in action.slots}
            yield from (
                (it, Role(action, slots[key])) for it in owners if (key := (it.id_type, it.name)) in slots
            )
