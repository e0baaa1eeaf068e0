"""The geometry nodes that show one sample of a take at a time. They play without Surefoot, too."""

from typing import Any

import bpy
from bpy.types import Object

from .point_tables import KNOWN, POSITION
from .stored import take_record

MODIFIER = "Markers"
RADIUS = 0.012
MAX_POINTS = 2**24  # The nodes count vertices in floats.


def set_player(obj: Object) -> None:
    record = take_record(obj)
    modifier: Any = obj.modifiers.get(MODIFIER) or obj.modifiers.new(MODIFIER, "NODES")
    old, modifier.node_group = modifier.node_group, _tree(record.imported, record.samples, record.frame_step)
    if old and old.users == 0:
        bpy.data.node_groups.remove(old)


def _tree(markers: int, samples: int, frame_step: float) -> Any:
    tree: Any = bpy.data.node_groups.new("Marker Player", "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")

    def node(
        kind: str, inputs: dict[int | str, object] | None = None, output: int = 0, **settings: object
    ) -> Any:
        added = tree.nodes.new(kind)
        added.location = 180 * len(tree.nodes), 0
        for name, value in settings.items():
            setattr(added, name, value)
        for socket, value in (inputs or {}).items():
            if isinstance(value, bpy.types.NodeSocket):
                tree.links.new(value, added.inputs[socket])
            else:
                added.inputs[socket].default_value = value
        return added.outputs[output] if added.outputs else None

    def math(operation: str, *values: object) -> Any:
        return node("ShaderNodeMath", dict(enumerate(values)), operation=operation)

    table, frame = node("NodeGroupInput"), node("GeometryNodeInputSceneTime", output=1)
    sample = math("ROUND", math("DIVIDE", math("SUBTRACT", frame, 1), frame_step))
    sample = node("ShaderNodeClamp", {"Value": sample, "Max": samples - 1})
    vertex = math("MULTIPLY_ADD", sample, markers, node("GeometryNodeInputIndex"))

    def looked_up(attribute: str, kind: str) -> Any:
        values = node("GeometryNodeInputNamedAttribute", {"Name": attribute}, data_type=kind)
        return node("GeometryNodeSampleIndex", {0: table, "Value": values, "Index": vertex}, data_type=kind)

    points = node("GeometryNodePoints", {"Count": markers, "Position": looked_up(POSITION, "FLOAT_VECTOR")})
    ball = node("GeometryNodeMeshIcoSphere", {"Radius": RADIUS, "Subdivisions": 2})
    is_seen = looked_up(KNOWN, "BOOLEAN")
    balls = node("GeometryNodeInstanceOnPoints", {"Points": points, "Selection": is_seen, "Instance": ball})
    node("NodeGroupOutput", {0: balls})
    return tree
