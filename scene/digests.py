"""Short fingerprints of an action's keys, which change with anything that an animator does to them."""

import hashlib
from collections.abc import Iterable

from bpy.types import Action, FCurve

from .contact_curves import is_contact_curve
from .curves import every_curve, get_choices, get_points, is_linear, plays


def pose_digest(action: Action) -> str:
    """Of the markers, and of all curves but the contacts."""
    markers = [(marker.name, marker.frame) for marker in action.pose_markers]
    return _digest((curve for curve in every_curve(action) if not is_contact_curve(curve)), repr(markers))


def contacts_digest(action: Action) -> str:
    return _digest(filter(is_contact_curve, every_curve(action)))


def _digest(curves: Iterable[FCurve], preface: str = "") -> str:
    digest = hashlib.blake2b(preface.encode(), digest_size=16)
    for curve in sorted(curves, key=lambda curve: (curve.data_path, curve.array_index)):
        modifiers = [modifier.type for modifier in curve.modifiers]
        settings = curve.data_path, curve.array_index, plays(curve), curve.extrapolation, modifiers
        digest.update(repr(settings).encode())
        digest.update(get_choices(curve, "interpolation").data)
        for points in ("co",) if is_linear(curve) else ("co", "handle_left", "handle_right"):
            digest.update(get_points(curve, points).data)
    return digest.hexdigest()
