"""The takes of a file that has just been imported: who plays which action, and their stored contacts."""

import json
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from bpy.types import Action, Object

from ...formats.animation_files import unique_names
from ...formats.takes import CONTACTS, CONTACTS_VERSION
from ...solvers.contacts import ContactPoint, Contacts
from ...solvers.errors import ClipError
from ..fcurves.contact_curves import MAX_NAME_BYTES, PLANTS, write_contacts
from ..fcurves.curves import HAS_SLOTS, Curves, slot_for, slot_of
from ..fcurves.frames import sample_frames
from ..rig.armature import pose_bones
from ..stored import record_of
from .playback import Binding, kept_animation, owners_among, play, present_binding


def bindings_by_take(objects: Sequence[Object], actions: Sequence[Action]) -> dict[str, dict[Any, Binding]]:
    """Groups the owners' bindings by take name, numbering any name that the file has twice."""
    takes: dict[tuple[str, int], dict[Any, Binding]] = {}
    for owner, binding in _bindings(objects, actions):
        keys = ((record_of(binding.action).take, number) for number in count())
        takes.setdefault(next(key for key in keys if owner not in takes.get(key, ())), {})[owner] = binding
    names = [name for name, _ in takes]
    names = names if len(set(names)) == len(names) else unique_names(names)
    return dict(zip(names, takes.values(), strict=True))


def _bindings(objects: Sequence[Object], actions: Sequence[Action]) -> Iterator[tuple[Any, Binding]]:
    """Pairs owners with actions: by stashed strips for glTF, and by action or slot names for FBX."""
    owners, placed = [it for it in owners_among(objects) if it.animation_data], set()
    for owner in owners:
        tracks = reversed(owner.animation_data.nla_tracks)
        strips = (strip for track in tracks for strip in track.strips if strip.action)
        bindings = filter(None, [present_binding(owner), *(Binding(it.action, slot_of(it)) for it in strips)])
        for binding in dict.fromkeys(bindings):
            placed.add(binding.action)
            yield owner, binding
    for action in (it for it in actions if it not in placed):
        # Blender cuts a long name short, and may then end it with a number.
        named = (it for it in owners if action.name.startswith(f"{it.name}|"[:58]))
        if owner := max(named, key=lambda it: len(it.name), default=None):
            yield owner, Binding(action, slot_for(owner, action))
        elif HAS_SLOTS:
            slots = {(it.target_id_type, it.name_display): it.identifier for it in action.slots}
            for owner in owners:
                if slot := slots.get((owner.id_type, owner.name)):
                    yield owner, Binding(action, slot)


def restore_contacts(objects: Sequence[Object], actions: Sequence[Action]) -> None:
    """Writes stored contacts to a file's new actions, before they are renamed. Skips malformed ones."""
    for rig in (obj for obj in objects if obj.type == "ARMATURE" and obj.get(CONTACTS) is not None):
        clips = _clips_of(rig.pop(CONTACTS))
        for bone in pose_bones(rig):  # Of an FBX file's curves, the importer makes just the properties.
            for name in [it for it in bone.keys() if it.startswith(PLANTS.prefix)]:  # noqa: SIM118
                del bone[name]
        with kept_animation([rig]):
            for take, bindings in bindings_by_take(objects, actions).items():
                if rig in bindings and take in clips:
                    play(bindings, {rig: {}})
                    _write(rig, clips[take])


def _clips_of(text: Any) -> Any:
    try:
        table = json.loads(text)
        return dict(table["clips"]) if table["version"] <= CONTACTS_VERSION else {}
    except (ValueError, TypeError, KeyError):
        return {}


def _write(rig: Object, clip: Any) -> None:
    """Writes a clip's contacts, unless another program has changed its length and left them stale."""
    try:
        frames = sample_frames(curves := Curves(rig))
        step = 1 / (record_of(curves.action).capture_rate or 1)
        seconds = np.linspace(0, clip["seconds"], len(frames))[:, None]
        spans = {name: np.array(it, float).reshape(-1, 2) for name, it in clip["plants"].items()}
    except (ClipError, ValueError, TypeError, KeyError, AttributeError):
        return
    spans = {name: it for name, it in spans.items() if " " in name and len(name.encode()) <= MAX_NAME_BYTES}
    if spans and abs((len(frames) - 1) * step - seconds[-1, 0]) <= step:
        inside = ((seconds > it[:, 0] - step / 2) & (seconds < it[:, 1] + step / 2) for it in spans.values())
        planted = [it.any(axis=1) for it in inside]
        points = tuple(ContactPoint(*name.rsplit(" ", 1)) for name in spans)
        write_contacts(rig, Contacts(points, np.stack(planted, axis=1)), frames)
