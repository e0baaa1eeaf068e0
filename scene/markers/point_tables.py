"""Points (samples, markers, 3) as attributes of a mesh's vertices, sample after sample.

That takes a twentieth of the memory of keys. Gaps are marked in a second attribute, since
Blender's own code does not expect NaN.
"""

from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh

from ...solvers.vectors import Flags, Floats

POSITION = "position"


def seen_name(attribute: str) -> str:
    return f"{attribute} is known"


def new_table(name: str, points: Floats) -> Mesh:
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(points.shape[0] * points.shape[1])
    write_points(mesh, POSITION, points)
    return mesh


def write_points(mesh: Mesh, attribute: str, points: Floats) -> None:
    stored: Any = mesh.attributes.get(attribute) or mesh.attributes.new(attribute, "FLOAT_VECTOR", "POINT")
    stored.data.foreach_set("vector", np.nan_to_num(points.astype(np.float32, order="C"), copy=False).ravel())
    write_flags(mesh, seen_name(attribute), np.isfinite(points[..., 0]))


def write_flags(mesh: Mesh, attribute: str, flags: Flags) -> None:
    stored: Any = mesh.attributes.new(attribute, "BOOLEAN", "POINT")
    stored.data.foreach_set("value", flags.ravel())


def read_points(mesh: Mesh, attribute: str, markers: int, sample: int | None = None) -> Floats:
    """Of all samples, or (1, markers, 3) of one."""
    points = _read(mesh, attribute, "vector", np.float32, markers, sample).astype(float, order="F")
    points[~read_flags(mesh, seen_name(attribute), markers, sample)] = np.nan
    return points


def read_flags(mesh: Mesh, attribute: str, markers: int, sample: int | None = None) -> Flags:
    return _read(mesh, attribute, "value", bool, markers, sample)[..., 0]


def _read(
    mesh: Any, attribute: str, field: str, kind: type, markers: int, sample: int | None
) -> np.ndarray[Any, Any]:
    data, width = mesh.attributes[attribute].data, 3 if field == "vector" else 1
    if sample is None:
        values: Any = np.empty(len(data) * width, kind)
        data.foreach_get(field, values)
    else:
        values = np.array(
            [getattr(data[sample * markers + marker], field) for marker in range(markers)], kind
        )
    return np.reshape(values, (-1, markers, width))
