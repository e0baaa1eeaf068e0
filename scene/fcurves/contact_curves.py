"""Contacts as stepped F-curves on custom properties of the armature object."""

from itertools import product
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Action, FCurve, Object

from ...solvers.contacts import ContactPoint, Contacts
from ...solvers.maths.vectors import Flags, Floats
from .curves import Curves, get_points, plays, set_choice, set_keys
from .cycles import make_repeat, within_cycle


class CurveKind(NamedTuple):
    """A property's name is the `prefix`, a point's limb, the `separator` and its part."""

    prefix: str
    separator: str
    group: str

    def name_of(self, point: ContactPoint) -> str:
        return self.prefix + self.separator.join(point)

    def point_of(self, curve: FCurve) -> ContactPoint | None:
        if not curve.data_path.startswith(f'["{self.prefix}'):
            return None
        name = bpy.utils.unescape_identifier(curve.data_path[2:-2]).removeprefix(self.prefix)
        limb, _, part = name.rpartition(self.separator)
        return ContactPoint(limb, part) if limb else None


PLANTS, TOUCHES = CurveKind("Planted ", " ", "Contacts"), CurveKind("Touch: ", " on ", "Touches")
MAX_NAME_BYTES = 63 - len(PLANTS.prefix)  # Blender's limit for a property, in bytes.


def is_contact_curve(curve: FCurve) -> bool:
    return PLANTS.point_of(curve) is not None


def is_touch_curve(curve: FCurve) -> bool:
    return TOUCHES.point_of(curve) is not None


def has_contacts(obj: Object, action: Action) -> bool:
    return any(is_contact_curve(curve) for curve in Curves(obj, action))


def read_contacts(
    obj: Object, action: Action, frames: Floats, slot: str = "", kind: CurveKind = PLANTS
) -> Contacts | None:
    """Samples an action's contact curves as steps, whatever their interpolation. None if it has none."""
    found = {point: curve for curve in Curves(obj, action, slot) if (point := kind.point_of(curve))}
    if not found:
        return None
    return Contacts(tuple(found), np.stack([_stepped(curve, frames) for curve in found.values()], axis=1))


def write_contacts(
    obj: Object, contacts: Contacts, frames: Floats, repeats: bool = False, kind: CurveKind = PLANTS
) -> None:
    """Replaces the contacts of the assigned action. There is a key wherever a point lands or lifts.

    A curve that `repeats` has one on the last frame too, and plays on past its ends.
    """
    curves = Curves(obj)
    for old in filter(kind.point_of, curves):
        curves.remove(old)
    for point, planted in zip(contacts.points, contacts.planted.T, strict=True):
        changes = np.flatnonzero(np.diff(planted, prepend=~planted[0]))
        changes = np.union1d(changes, [len(frames) - 1]) if repeats else changes
        curve = curves.new(contact_path(point, kind), 0, kind.group)
        set_keys(curve, frames[changes], planted[changes], "CONSTANT")
        # The Dope Sheet draws planted and free spans alike, but gives this type of key its own colour.
        set_choice(curve, "type", "JITTER", planted[changes])
        if repeats:
            make_repeat(curve, goes_on=False)
        if curve.group:
            curve.group.show_expanded = kind is PLANTS
    add_properties(obj)
    curves.action.update_tag()


def add_properties(obj: Object) -> None:
    """Adds the contact curves' properties. Else a curve shows red, and FBX export skips the action."""
    for curve, kind in product(Curves(obj), (PLANTS, TOUCHES)):
        if (point := kind.point_of(curve)) and obj.get(kind.name_of(point)) is None:
            obj[kind.name_of(point)] = False


def has_property(obj: Object, point: ContactPoint) -> bool:
    """Whether any action of this armature has planted the point."""
    return obj.get(PLANTS.name_of(point)) is not None


def contact_path(point: ContactPoint, kind: CurveKind = PLANTS) -> str:
    return f'["{bpy.utils.escape_identifier(kind.name_of(point))}"]'


def _stepped(curve: FCurve, frames: Floats) -> Flags:
    if not (plays(curve) and curve.keyframe_points):
        return np.zeros(len(frames), bool)
    keys = get_points(curve)
    latest = np.searchsorted(keys[:, 0], within_cycle(curve, frames) + 0.005) - 1
    return np.asarray(keys[np.maximum(latest, 0), 1] > 0.5)
