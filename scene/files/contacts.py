"""Gives imported clips the contacts that Export wrote into their file."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import Action, Object

from ...formats.takes import CONTACTS, CONTACTS_VERSION
from ...solvers.contacts import ContactPoint, Contacts
from ...solvers.errors import ClipError
from ..fcurves.contact_curves import LONGEST_NAME, PREFIX, write_contacts
from ..fcurves.curves import Curves
from ..fcurves.frames import sample_frames
from ..rig.armature import pose_bones
from ..stored import record_of
from .casting import kept_animation, play
from .imported_roles import roles_by_take


def restore_contacts(objects: Sequence[Object], actions: Sequence[Action]) -> None:
    """Writes stored contacts to a file's new actions, before they are renamed. Skips malformed ones."""
    for rig in (obj for obj in objects if obj.type == "ARMATURE" and obj.get(CONTACTS) is not None):
        clips = _clips_of(rig.pop(CONTACTS))
        for bone in pose_bones(rig):  # Of an FBX file's curves, the importer makes just the properties.
            for name in [it for it in bone.keys() if it.startswith(PREFIX)]:  # noqa: SIM118
                del bone[name]
        with kept_animation([rig]):
            for take, roles in roles_by_take(objects, actions).items():
                if rig in roles and take in clips:
                    play(roles, {rig: {}})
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
    spans = {name: it for name, it in spans.items() if " " in name and len(name.encode()) <= LONGEST_NAME}
    if spans and abs((len(frames) - 1) * step - seconds[-1, 0]) <= step:
        planted = [
            ((seconds > it[:, 0] - step / 2) & (seconds < it[:, 1] + step / 2)).any(axis=1)
            for it in spans.values()
        ]
        points = tuple(ContactPoint(*name.rsplit(" ", 1)) for name in spans)
        write_contacts(rig, Contacts(points, np.stack(planted, axis=1)), frames)
