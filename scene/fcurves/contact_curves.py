"""Contacts as stepped F-curves on custom properties of the armature object."""

import bpy
import numpy as np
from bpy.types import Action, FCurve, Object

from ...solvers.contacts import ContactPoint, Contacts
from ...solvers.maths.vectors import Flags, Floats
from .curves import Curves, get_points, plays, set_choice, set_keys
from .cycles import make_repeat, within_cycle

PREFIX = "Planted "
MAX_NAME_BYTES = 63 - len(PREFIX)  # Blender's limit for a property, in bytes.
GROUP = "Contacts"


def is_contact_curve(curve: FCurve) -> bool:
    return _point_of(curve) is not None


def has_contacts(obj: Object, action: Action) -> bool:
    return any(is_contact_curve(curve) for curve in Curves(obj, action))


def read_contacts(obj: Object, action: Action, frames: Floats, slot: str = "") -> Contacts | None:
    """Samples an action's contact curves as steps, whatever their interpolation. None if it has none."""
    found = {point: curve for curve in Curves(obj, action, slot) if (point := _point_of(curve))}
    if not found:
        return None
    return Contacts(tuple(found), np.stack([_stepped(curve, frames) for curve in found.values()], axis=1))


def write_contacts(obj: Object, contacts: Contacts, frames: Floats, repeats: bool = False) -> None:
    """Replaces the contacts of the assigned action. There is a key wherever a point lands or lifts.

    A curve that `repeats` has one on the last frame too, and plays on past its ends.
    """
    curves = Curves(obj)
    for old in filter(is_contact_curve, curves):
        curves.remove(old)
    for point, planted in zip(contacts.points, contacts.planted.T, strict=True):
        changes = np.flatnonzero(np.diff(planted, prepend=~planted[0]))
        changes = np.union1d(changes, [len(frames) - 1]) if repeats else changes
        curve = curves.new(contact_path(point), 0, GROUP)
        set_keys(curve, frames[changes], planted[changes], "CONSTANT")
        # The Dope Sheet draws planted and free spans alike, but gives this type of key its own colour.
        set_choice(curve, "type", "JITTER", planted[changes])
        if repeats:
            make_repeat(curve, goes_on=False)
        if curve.group:
            curve.group.show_expanded = True
    add_properties(obj)
    curves.action.update_tag()


def add_properties(obj: Object) -> None:
    """Adds the contact curves' properties. Else a curve shows red, and FBX export skips the action."""
    for point in filter(None, map(_point_of, Curves(obj))):
        if not has_property(obj, point):
            obj[_property_name(point)] = False


def has_property(obj: Object, point: ContactPoint) -> bool:
    """Whether any action of this armature has planted the point."""
    return obj.get(_property_name(point)) is not None


def contact_path(point: ContactPoint) -> str:
    return f'["{bpy.utils.escape_identifier(_property_name(point))}"]'


def _property_name(point: ContactPoint) -> str:
    return f"{PREFIX}{point.limb} {point.part}"


def _point_of(curve: FCurve) -> ContactPoint | None:
    if not curve.data_path.startswith(f'["{PREFIX}'):
        return None
    limb, _, part = bpy.utils.unescape_identifier(curve.data_path[2:-2]).removeprefix(PREFIX).rpartition(" ")
    return ContactPoint(limb, part) if limb else None


def _stepped(curve: FCurve, frames: Floats) -> Flags:
    if not (plays(curve) and curve.keyframe_points):
        return np.zeros(len(frames), bool)
    keys = get_points(curve)
    latest = np.searchsorted(keys[:, 0], within_cycle(curve, frames) + 0.005) - 1
    return np.asarray(keys[np.maximum(latest, 0), 1] > 0.5)
