"""Blender's rules for how a bone inherits its parent's rotation and scale."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..maths.vectors import (
    Floats,
    column_lengths,
    compose,
    determinant,
    dot,
    join,
    length,
    reject,
    split,
    unit,
)

ScaleMode = Literal["FULL", "FIX_SHEAR", "ALIGNED", "AVERAGE", "NONE", "NONE_LEGACY"]


@dataclass(frozen=True)
class Inheritance:
    """A bone's relation to its parent. A connected bone cannot be moved by keys."""

    connected: bool = False
    rotation: bool = True
    scale: ScaleMode = "FULL"
    local_location: bool = True


def inherited_axes(
    rule: Inheritance, parent_axes: Floats, parent_rest: Floats, offset: Floats
) -> tuple[Floats, Floats]:
    """The basis (frames, 3, 3) of a bone's rotation, and a scale (frames, 3) to apply after its own.

    `parent_axes` is the parent's pose and `parent_rest` (3, 3) its rest, both in armature space.
    `offset` (3, 3) is the bone's rest relative to its parent's.
    """
    if rule.rotation:
        axes = _with_rotation(rule, parent_axes)
    else:
        axes = _without_rotation(rule, parent_axes, parent_rest)
    if rule.scale == "AVERAGE":
        axes = axes * np.cbrt(np.abs(determinant(parent_axes)))[:, None, None]
    late_scale: Floats = np.ones((1, 3))
    if rule.scale == "ALIGNED":
        late_scale = column_lengths(axes)
        axes = axes / late_scale[:, None]
    axes = compose(axes, offset)
    return (_unsheared(axes) if rule.scale == "FIX_SHEAR" else axes), late_scale


def _with_rotation(rule: Inheritance, parent_axes: Floats) -> Floats:
    if rule.scale in ("FULL", "FIX_SHEAR"):
        return parent_axes
    axes = parent_axes if rule.scale == "NONE_LEGACY" else _unsheared(parent_axes)
    return axes if rule.scale == "ALIGNED" else axes / column_lengths(axes)[:, None]


def _without_rotation(rule: Inheritance, parent_axes: Floats, parent_rest: Floats) -> Floats:
    scale = column_lengths(parent_axes)
    if rule.scale in ("FIX_SHEAR", "ALIGNED"):
        scale = scale * np.cbrt(np.abs(determinant(parent_axes)) / scale.prod(axis=-1))[:, None]
    elif rule.scale != "FULL":
        scale = np.ones_like(scale)
    return parent_rest * scale[:, None]


def _unsheared(axes: Floats) -> Floats:
    """Orthogonalises axes at constant volume: Y stays, and X and Z open equally around their bisector."""
    x, y, z = split(axes)
    x, z = reject(x, unit(y)), reject(z, unit(y))
    bisector, across = unit(unit(x) + unit(z)), unit(unit(x) - unit(z))
    shrink = (1 - dot(unit(x), unit(z)) ** 2) ** 0.25 / np.sqrt(2)
    x = (bisector + across) * (length(x) * shrink)[:, None]
    z = (bisector - across) * (length(z) * shrink)[:, None]
    return join([x, y, z])
