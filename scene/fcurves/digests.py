"""Short hashes of keys and other data, for detecting an animator's edits."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from bpy.types import Action, FCurve

from ...solvers.maths.vectors import Floats
from .contact_curves import is_contact_curve, is_touch_curve
from .curves import (
    ChannelPath,
    KnownKeys,
    are_linear,
    channel_of,
    every_curve,
    get_choices,
    get_points,
    plays,
    renamed_path,
)

Names = Mapping[str, str] | None  # Bone renames to apply before hashing.


def pose_digest(result: Action, source: Action, names: Names = None) -> str:
    """Hashes a result's markers and the curves in which it differs from its source, except contacts."""
    return rekeyed_digest(result, differing_curves(result, source), names=names)


def differing_curves(result: Action, source: Action) -> list[FCurve]:
    new, old = _pose_curves_by_digest(result), _pose_curves_by_digest(source)
    lost = set(map(channel_of, old.values())) - set(map(channel_of, new.values()))
    changed = [curve for digest, curve in new.items() if digest not in old]
    return [*changed, *(curve for curve in old.values() if channel_of(curve) in lost)]


def rekeyed_digest(
    result: Action,
    rekeyed: Iterable[FCurve],
    keys_of: Callable[[FCurve], Floats] = get_points,
    names: Names = None,
) -> str:
    """What `pose_digest` gives for a fresh result, without reading the curves that were only copied."""
    markers = [(marker.name, marker.frame) for marker in result.pose_markers]
    return curves_digest(rekeyed, repr(markers), keys_of, names)


def action_digest(action: Action, known: KnownKeys | None = None, names: Names = None) -> str:
    """Hashes all of an action's curves and markers, for a result that has no source."""

    def keys_of(curve: FCurve) -> Floats:
        return known[channel_of(curve)] if known and channel_of(curve) in known else get_points(curve)

    return rekeyed_digest(action, every_curve(action), keys_of, names)


def numbers_digest(preface: str, *arrays: Any) -> str:
    digest = hashlib.blake2b(preface.encode(), digest_size=16)
    for array in arrays:
        rounded = np.round(np.array(array, float), 5) + 0.0  # The sum clears the sign of zero.
        digest.update(rounded.tobytes())
    return digest.hexdigest()


def contacts_digest(action: Action) -> str:
    return curves_digest(filter(is_contact_curve, every_curve(action)))


def touches_digest(action: Action) -> str:
    return curves_digest(filter(is_touch_curve, every_curve(action)))


def _pose_curves_by_digest(action: Action) -> dict[str, FCurve]:
    return {curves_digest([curve]): curve for curve in every_curve(action) if not is_contact_curve(curve)}


def curves_digest(
    curves: Iterable[FCurve],
    preface: str = "",
    keys_of: Callable[[FCurve], Floats] = get_points,
    names: Names = None,
) -> str:
    def channel(curve: FCurve) -> ChannelPath:
        return renamed_path(curve.data_path, names or {}), curve.array_index

    digest = hashlib.blake2b(preface.encode(), digest_size=16)
    for curve in sorted(curves, key=channel):
        modifiers = [modifier.type for modifier in curve.modifiers]
        settings = channel(curve), plays(curve), curve.extrapolation, modifiers
        digest.update(repr(settings).encode())
        interpolation = get_choices(curve, "interpolation")
        digest.update(interpolation.data)
        digest.update(keys_of(curve).data)
        for handles in () if are_linear(interpolation) else ("handle_left", "handle_right"):
            digest.update(get_points(curve, handles).data)
    return digest.hexdigest()
