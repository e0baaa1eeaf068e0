"""Sets scenes up, and reads back what Blender itself evaluates."""

import bpy
import numpy as np
import pytest
from mathutils import Vector

from support import measures
from support.marker_files import write_c3d
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.curves import Curves, every_curve, get_points
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk, with_skating

SHORT_WALK = Gait(seconds=3)
LEG_BONES = [leg.bones for leg in LEGS]


def new_scene(fps=60):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.render.fps = fps


def add_walk(rotation_mode="QUATERNION", gait=SHORT_WALK):
    """A skating walk from frame 1, and its true plants."""
    motion, contacts = sample_walk(gait)
    return add_animated_armature("Walk", with_skating(motion), rotation_mode), measures.true_plants(contacts)


def lengthen_neck(rig):
    """Makes the active rig, and not those that share its armature, other than a copy."""
    rig.data = rig.data.copy()
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["Head"].translate(Vector((0, 0, 0.02)))
    bpy.ops.object.mode_set(mode="OBJECT")


def import_file(path, **settings):
    importers = {".bvh": bpy.ops.import_anim.bvh, ".fbx": bpy.ops.import_scene.fbx}
    importers.get(path.suffix.lower(), bpy.ops.import_scene.gltf)(filepath=str(path), **settings)
    (rig,) = (obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    bpy.context.view_layer.objects.active = rig
    return rig


def add_empty(name="Empty"):
    empty = bpy.data.objects.new(name, None)
    bpy.context.scene.collection.objects.link(empty)
    return empty


def action_of(rig):
    return rig.animation_data.action


def curve_of(rig, path, index=0):
    return next(c for c in every_curve(action_of(rig)) if (c.data_path, c.array_index) == (path, index))


def remove_curves(rig, unwanted):
    for curve in (curves := Curves(rig)):
        if unwanted(curve.data_path):
            curves.remove(curve)


def retime(rig, factor, offset=0.0):
    for curve in every_curve(action_of(rig)):
        points = get_points(curve)
        points[:, 0] = (points[:, 0] - 1) * factor + 1 + offset
        curve.keyframe_points.foreach_set("co", points.ravel())
        curve.update()


def key_frames(rig):
    return max((get_points(curve)[:, 0] for curve in every_curve(action_of(rig))), key=len).astype(float)


def keys(action):
    return {
        (curve.data_path, curve.array_index): get_points(curve).tobytes() for curve in every_curve(action)
    }


def evaluated(rig, names, frames=None):
    """(frames, bones, 4, 4) in the world."""
    matrices = []
    for frame in key_frames(rig) if frames is None else frames:
        bpy.context.scene.frame_set(int(frame // 1), subframe=float(frame % 1))
        matrices.append(
            np.array(rig.matrix_world) @ np.array([rig.pose.bones[name].matrix for name in names])
        )
    return np.array(matrices)


def path_of(rig, bone="Hips", frames=None):
    return evaluated(rig, [bone], frames)[:, 0, :3, 3]


def evaluated_legs(rig, frames=None, bones=LEG_BONES):
    heads = evaluated(rig, [name for leg in bones for name in leg], frames)[..., :3, 3]
    return heads.reshape(len(heads), 2, -1, 3)


def snapshot():
    """All that a failed operator must leave as it was."""
    scene = bpy.context.scene
    rigs = [obj for obj in bpy.data.objects if obj.type == "ARMATURE"]
    return (
        {action.name: (keys(action), action.use_fake_user) for action in bpy.data.actions},
        [(rig.animation_data and action_of(rig), len(rig.surefoot.legs)) for rig in rigs],
        [
            (rig.surefoot_graph.digest, len(rig.surefoot_graph.clips), len(rig.surefoot_graph.bans))
            for rig in rigs
        ],
        [(obj.name, obj.select_get(), obj.mode) for obj in scene.objects],
        [
            len(bpy.data.objects),
            len(bpy.data.armatures),
            len(bpy.data.meshes),
            len(bpy.data.curves),
            bpy.context.object,
        ],
        [
            scene.name,
            scene.frame_start,
            scene.frame_end,
            scene.frame_current,
            scene.render.fps,
            scene.render.fps_base,
        ],
    )


def assert_refused(message, operator=bpy.ops.surefoot.clean_feet, **settings):
    before = snapshot()
    with pytest.raises(RuntimeError, match=message) as refusal:
        operator(**settings)
    assert "\n" not in str(refusal.value).strip()
    assert snapshot() == before


def save_and_reopen(folder):
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "saved.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(folder / "saved.blend"))
    return bpy.context.view_layer.objects.active


def import_take(take, folder, name="take", **settings):
    """Through a C3D file. Returns the take's object."""
    bpy.ops.surefoot.import_markers(filepath=str(write_c3d(folder / f"{name}.c3d", take)), **settings)
    return bpy.context.object


def activate(obj):
    bpy.context.view_layer.objects.active = obj
    return obj


def shown_markers(obj, frame):
    """(markers, 3): where the viewport draws those of a take."""
    bpy.context.scene.frame_set(int(frame // 1), subframe=float(frame % 1))
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    return np.array(
        [
            tuple(it.matrix_world.translation)
            for it in instances
            if it.is_instance and it.parent.original == obj
        ]
    )
