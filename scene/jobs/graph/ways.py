"""Reads a curve object, its speed and a ground mesh as a `DesiredPath`."""

from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Object

from ....solvers.errors import GraphError
from ....solvers.jobs.graph.follow import DesiredPath
from ....solvers.jobs.graph.performance import LONGEST_SECONDS
from ....solvers.maths.vectors import Floats
from ...clip.ground import check_usable, read_ground
from ...context import current_layer
from ...fcurves.curves import Curves, assigned_action

RESOLUTION, MAX_POINTS = 64, 500_000


def read_desired_path(
    curve: Object | None, ground: Object | None, speed_frames: tuple[float, float] | None, leg_length: float
) -> DesiredPath:
    """Reads the desired path. To follow the curve's speed, give the result's first frame and rate."""
    current_layer().update()
    if curve is None:
        raise GraphError("No curve is chosen: add one with Add > Curve, and choose it under Follow Path")
    check_usable(curve)
    return DesiredPath(
        curve_points(curve),
        read_ground(ground, leg_length) if ground else None,
        _speeds(curve, *speed_frames) if speed_frames else None,
    )


def curve_points(obj: Object) -> Floats:
    """Dense world-space points (n, 3) along a curve. A closed curve ends where it starts."""
    if obj.type != "CURVE":
        raise GraphError(f'"{obj.name}" is not a curve: choose a Bezier, NURBS or poly curve')
    obj.update_from_editmode()
    depsgraph = bpy.context.evaluated_depsgraph_get()
    evaluated = obj.evaluated_get(depsgraph)
    # A copy, with hooks and shape keys applied, from which all but the line itself can be taken.
    line = evaluated.to_curve(depsgraph, apply_modifiers=True).copy()
    evaluated.to_curve_clear()
    holder = bpy.data.objects.new(obj.name, line)
    try:
        if len(line.splines) != 1:
            remedy = (
                "draw one in Edit Mode" if not line.splines else "delete or separate all but one in Edit Mode"
            )
            raise GraphError(f'"{obj.name}" has {len(line.splines)} splines: {remedy}')
        points = _outline(holder, line)
        is_closed = line.splines[0].use_cyclic_u
    finally:
        bpy.data.batch_remove([holder, line])
    points = np.concatenate([points, points[:1]]) if is_closed else points
    if not np.isfinite(points).all():
        raise GraphError(f'A point of "{obj.name}" is not a number: delete that point')
    to_world = np.array(evaluated.matrix_world)
    return np.asarray(points @ to_world[:3, :3].T + to_world[:3, 3])


def _outline(holder: Object, line: Any) -> Floats:
    spline = line.splines[0]
    line.bevel_mode, line.bevel_depth, line.extrude, line.offset, line.taper_object = "ROUND", 0, 0, 0, None
    line.bevel_factor_start, line.bevel_factor_end = 0, 1
    if line.dimensions == "2D":
        line.fill_mode = "NONE"
    spline.resolution_u = int(
        np.clip(MAX_POINTS // (len(spline.points) + len(spline.bezier_points) + 1), 1, RESOLUTION)
    )
    mesh = holder.to_mesh()
    flat = np.zeros(3 * len(mesh.vertices) if mesh else 0, np.float32)
    if mesh:
        mesh.vertices.foreach_get("co", flat)
    return flat.reshape(-1, 3).astype(float) if len(flat) else np.zeros((1, 3))


def _speeds(curve: Object, first: float, rate: float) -> Floats:
    if curve.animation_data and curve.animation_data.drivers.find("surefoot_speed"):
        raise GraphError(f'The speed of "{curve.name}" has a driver: delete it, and key the speed')
    curves = Curves(curve) if assigned_action(curve) else None
    if curves and (keyed := curves.playing("surefoot_speed")):
        last = (
            first + LONGEST_SECONDS * rate
            if keyed.modifiers
            else min(keyed.range()[1], first + LONGEST_SECONDS * rate)
        )
        speeds = curves.values_at(keyed, np.arange(first, max(last, first) + 2))
    else:
        speeds = np.full(2, cast(Any, curve).surefoot_speed)
    if not speeds.max() > 0:
        raise GraphError(
            f'"{curve.name}" has no speed: enter or key one under Follow Path, or turn Follow Speed off'
        )
    return speeds
