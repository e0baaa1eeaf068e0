"""Reads and stores what Follow Path and Random Walk are asked for: settings, curve, speed and ground."""

from dataclasses import dataclass, fields, replace
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Action, Object

from ....solvers.errors import GraphError
from ....solvers.jobs.graph.follow import DesiredPath
from ....solvers.jobs.graph.generated import LONGEST_SECONDS
from ....solvers.jobs.graph.settings import FollowSettings, RandomWalkSettings, TagRange
from ....solvers.maths.vectors import Floats
from ...clip.ground import check_usable, read_ground
from ...context import chosen_object, current_layer, read_array, set_attributes
from ...fcurves.curves import assigned_curves
from ...stored import record_of
from .settings import plain_tag
from .stored import route_record

RESOLUTION, MAX_POINTS = 64, 500_000


@dataclass(frozen=True)
class PathOptions:
    """What Follow Path is asked for: its objects, and its solver's settings."""

    curve: Object | None
    ground: Object | None
    use_speed: bool
    settings: FollowSettings


def read_path_options(request: Any) -> PathOptions:
    """Reads a request from anything with the fields of a `PathRequest`. Objects may be given by name."""
    tags = tuple(TagRange(plain_tag(it.name), it.start, it.end) for it in request.tags)
    values = {field.name: getattr(request, field.name) for field in fields(FollowSettings)}
    settings = replace(FollowSettings(**values), tags=tags)
    remedy = "name one of this file's objects"
    curve, ground = chosen_object(request.curve, remedy), chosen_object(request.ground, remedy)
    return PathOptions(curve, ground, request.use_speed, settings)


def store_path_options(result: Action, options: PathOptions) -> None:
    request = route_record(result).path
    record_of(result).ground = options.ground.name if options.ground else ""
    request.curve, request.ground, request.use_speed = options.curve, options.ground, options.use_speed
    set_attributes(request, vars(options.settings), skip="tags")
    request.tags.clear()
    for tag_range in options.settings.tags:
        stored = request.tags.add()
        stored.name, stored.start, stored.end = tag_range


def read_walk_settings(request: Any) -> RandomWalkSettings:
    return RandomWalkSettings(request.seconds, request.seed, plain_tag(request.tag))


def store_walk_settings(result: Action, settings: RandomWalkSettings) -> None:
    set_attributes(route_record(result).walk, vars(settings))


def read_desired_path(options: PathOptions, first: float, rate: float, leg_length: float) -> DesiredPath:
    """Reads the curve, its ground and its speed, for a result that has this `first` frame and `rate`."""
    current_layer().update()
    if options.curve is None:
        raise GraphError("No curve is chosen: add one with Add > Curve, and choose it under Follow Path")
    check_usable(options.curve)
    return DesiredPath(
        curve_points(options.curve),
        read_ground(options.ground, leg_length) if options.ground else None,
        _speeds(options.curve, first, rate) if options.use_speed else None,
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
            remedy = "delete or separate all but one" if line.splines else "draw one"
            raise GraphError(f'"{obj.name}" has {len(line.splines)} splines: {remedy} in Edit Mode')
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
    knots = len(spline.points) + len(spline.bezier_points)
    spline.resolution_u = int(np.clip(MAX_POINTS // (knots + 1), 1, RESOLUTION))
    mesh = holder.to_mesh()
    return read_array(mesh.vertices, "co", 3).astype(float) if mesh and mesh.vertices else np.zeros((1, 3))


def _speeds(curve: Object, first: float, rate: float) -> Floats:
    if curve.animation_data and curve.animation_data.drivers.find("surefoot_speed"):
        raise GraphError(f'The speed of "{curve.name}" has a driver: delete it, and key the speed')
    curves = assigned_curves(curve)
    if curves and (keyed := curves.playing("surefoot_speed")):
        latest = first + LONGEST_SECONDS * rate
        last = latest if keyed.modifiers else min(keyed.range()[1], latest)
        speeds = curves.values_at(keyed, np.arange(first, max(last, first) + 2))
    else:
        speeds = np.full(2, cast(Any, curve).surefoot_speed)
    if not speeds.max() > 0:
        raise GraphError(
            f'"{curve.name}" has no speed: enter or key one under Follow Path, or turn Follow Speed off'
        )
    return speeds
