"""Tables of points (samples, markers, 3) as the vertices of one mesh, table after table.

That takes a twentieth of the memory of keys, and Apply Transform and Append work as on any mesh.
Gaps are marked in an attribute, since Blender's own code does not expect NaN.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Mesh

from ....solvers.maths.vectors import Flags, Floats

POSITION, KNOWN, FILLED = "position", "known", "filled"


class Table(NamedTuple):
    """A table's position in the mesh: its vertices run sample by sample, from the vertex `start`."""

    start: int
    samples: int
    markers: int

    @property
    def stop(self) -> int:
        return self.start + self.samples * self.markers

    def at(self, sample: int | None) -> "Table":
        """The table narrowed to one sample, if one is given."""
        return self if sample is None else Table(self.start + sample * self.markers, 1, self.markers)


def new_mesh(name: str, tables: Sequence[Floats], is_filled: Sequence[Flags] = ()) -> Mesh:
    points = np.concatenate([table.astype(np.float32, order="C").reshape(-1, 3) for table in tables])
    mesh: Any = bpy.data.meshes.new(name)
    mesh.vertices.add(len(points))
    mesh.attributes.new(KNOWN, "BOOLEAN", "POINT").data.foreach_set("value", np.isfinite(points[:, 0]))
    mesh.attributes[POSITION].data.foreach_set("vector", np.nan_to_num(points, copy=False).ravel())
    if is_filled:
        flags = np.concatenate([table.ravel() for table in is_filled])
        mesh.attributes.new(FILLED, "BOOLEAN", "POINT").data.foreach_set("value", flags)
    assert isinstance(mesh, Mesh)
    return mesh


def read_points(mesh: Mesh, table: Table) -> Floats:
    points: Floats = _read(mesh, POSITION, "vector", np.float32, table).astype(float, order="F")
    points[~read_flags(mesh, KNOWN, table)] = np.nan
    return points


def read_flags(mesh: Mesh, attribute: str, table: Table) -> Flags:
    flags: Flags = _read(mesh, attribute, "value", bool, table)[..., 0]
    return flags


def _read(mesh: Any, attribute: str, field: str, kind: type, table: Table) -> Any:
    data, width = mesh.attributes[attribute].data, 3 if field == "vector" else 1
    if table.samples == 1:  # For drawing, which must not pay for the whole take.
        values: Any = np.array(
            [getattr(data[vertex], field) for vertex in range(table.start, table.stop)], kind
        )
    else:
        data.foreach_get(field, values := np.empty(len(data) * width, kind))
        values = values[table.start * width : table.stop * width]
    return values.reshape(table.samples, table.markers, width)
