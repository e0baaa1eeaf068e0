"""Plays one clip at a time on all that it animates: armatures, props and shape keys."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, TypeAlias

from bpy.types import Action, Object

from ..context import temporarily
from ..fcurves.channels import snapshot_of
from ..fcurves.curves import HAS_SLOTS, assign, assigned_action, set_action, slot_of
from ..rig.rest_values import kept_channels


class Binding(NamedTuple):
    """The action and slot that one owner plays. Without a `slot`, the best match is used."""

    action: Action
    slot: str = ""


# An owner is an object, or a mesh's shape keys.
Bindings: TypeAlias = Mapping[Any, Binding]
# Owner -> data path -> the value that the channel has where no action keys it.
Values: TypeAlias = dict[Any, dict[str, Any]]


def shape_keys(obj: Object) -> Any:
    return getattr(obj.data, "shape_keys", None) if obj.type == "MESH" else None


def owners_among(objects: Iterable[Object]) -> list[Any]:
    return list(dict.fromkeys(it for obj in objects for it in (obj, shape_keys(obj)) if it))


def present_binding(owner: Any) -> Binding | None:
    return Binding(action, slot_of(owner.animation_data)) if (action := assigned_action(owner)) else None


def present_values(owner: Any) -> dict[str, Any]:
    if not isinstance(owner, Object):
        return {key.path_from_id("value"): key.value for key in owner.key_blocks}
    snapshots = map(snapshot_of, [owner, *(owner.pose.bones if owner.pose else ())])
    return {it.path_from_id(name): value for it in snapshots for name, value in it.values.items()}


def play(bindings: Bindings, values: Values) -> None:
    """Makes each owner in `values` play only its binding, if any, and resets its channels to `values`."""
    for owner, channels in values.items():
        if binding := bindings.get(owner):
            assign(owner, binding.action)
        if animation := owner.animation_data:
            set_action(animation, *(binding or (None, "")))
            animation.use_nla, animation.action_blend_type, animation.action_influence = False, "REPLACE", 1
        _set_values(owner, channels)


@contextmanager
def kept_animation(owners: Iterable[Any]) -> Iterator[None]:
    """On exit, restores the owners' actions, NLA settings and channel values."""
    with ExitStack() as restore:
        for owner in owners:
            restore.callback(_set_values, owner, present_values(owner))
            if getattr(owner, "type", "") == "ARMATURE":
                restore.enter_context(kept_channels(owner))
            if not (animation := owner.animation_data):
                restore.callback(owner.animation_data_clear)
                continue
            names = ["use_tweak_mode", "use_nla", "action_blend_type", "action_influence"]
            settings = {name: getattr(animation, name) for name in names}
            restore.enter_context(temporarily(animation, **settings))
            animation.use_tweak_mode = False
            slot = getattr(animation, "action_slot", None)
            restore.callback(_assign_exactly, animation, animation.action, slot)
        yield


def _assign_exactly(animation: Any, action: Action | None, slot: Any) -> None:
    animation.action = action
    if HAS_SLOTS and action:
        animation.action_slot = slot


def _set_values(owner: Any, channels: Mapping[str, Any]) -> None:
    for path, value in channels.items():
        inner, _, name = path.rpartition(".")
        setattr(owner.path_resolve(inner) if inner else owner, name, value)
