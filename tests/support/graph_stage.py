"""Libraries of clips and curves in a scene, and what Blender plays of a result."""

import bpy
import numpy as np

from support import libraries, stage
from support.characters import write_placement
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.context import select_only
from surefoot.scene.fcurves.contact_curves import read_contacts

ops = bpy.ops.surefoot


def add_clip(name, motion=None, rotation_mode="QUATERNION"):
    """On an armature of its own, whose object has the clip's place and heading."""
    motion = motion or libraries.clip(name)
    rig = add_animated_armature(name, motion, rotation_mode)
    if np.ptp(motion.placement, axis=0).any():
        write_placement(rig, motion.placement, np.arange(1.0, len(motion) + 1))
    else:
        rig.matrix_world = motion.placement[0].T.tolist()
    return rig


def add_library(*names, build=True):
    """Returns the armature that is left active."""
    rigs = [add_clip(name) for name in names or libraries.WALKS]
    select_only(rigs)
    if build:
        ops.build_graph()
    return rigs[0]


def add_curve(points, kind="POLY", name="Path", closed=False):
    data = bpy.data.curves.new(name, "CURVE")
    data.dimensions = "3D"
    spline = data.splines.new(kind)
    if kind == "BEZIER":
        spline.bezier_points.add(len(points) - 1)
        for knot, point in zip(spline.bezier_points, points, strict=True):
            knot.co, knot.handle_left_type, knot.handle_right_type = point, "AUTO", "AUTO"
    else:
        spline.points.add(len(points) - 1)
        spline.points.foreach_set("co", np.column_stack([points, np.ones(len(points))]).ravel())
        spline.use_endpoint_u, spline.order_u = not closed, 4
    spline.use_cyclic_u = closed
    curve = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(curve)
    return curve


def whole_frames(rig):
    first, last = stage.action_of(rig).curve_frame_range
    return np.arange(first, last + 0.5)


def played(rig, frames=None):
    """The legs as Blender evaluates them, and the contacts, on each whole frame."""
    frames = whole_frames(rig) if frames is None else frames
    return stage.evaluated_legs(rig, frames), read_contacts(rig, stage.action_of(rig), frames)
