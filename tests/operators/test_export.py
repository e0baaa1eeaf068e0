import json

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import measures, stage

pytestmark = pytest.mark.usefixtures("blender")

ENDINGS = [".bvh", ".fbx", ".glb", ".gltf"]


def add_skin(rig, parented=True):
    """A small cube that follows the left foot."""
    bpy.ops.mesh.primitive_cube_add(size=0.1, location=(0.09, -0.05, 0.05))
    skin = bpy.context.object
    skin.name, skin.parent = "Shoe", rig if parented else None
    skin.vertex_groups.new(name="LeftFoot").add(range(8), 1, "REPLACE")
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    bpy.context.view_layer.objects.active = rig


def shoe_centre(frame):
    bpy.context.scene.frame_set(round(frame))
    shoe = bpy.data.objects["Shoe"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    corners = np.array([shoe.matrix_world @ vertex.co for vertex in shoe.data.vertices])
    return (corners.min(axis=0) + corners.max(axis=0)) / 2


def import_again(path, fps=60):
    stage.new_scene(fps)
    return stage.import_file(path, **({"update_scene_fps": True} if path.suffix == ".bvh" else {}))


def seconds(rig):
    render = bpy.context.scene.render
    return np.ptp(stage.key_frames(rig)) * render.fps_base / render.fps


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("setting", ["plain", "keys between frames", "transformed and animated object"])
def test_the_result_comes_back_as_it_was(tmp_path, ending, setting):
    rig, plants = stage.add_walk("ZXY")
    if setting == "keys between frames":
        bpy.context.scene.render.fps = 24
        stage.retime(rig, 0.4, 0.3)
    elif setting != "plain":
        rig.scale, rig.rotation_euler.z, rig.parent = (3, 3, 3), 1, stage.add_empty()
        for frame in (1, 180):
            rig.parent.location.x = frame / 200
            rig.parent.keyframe_insert("location", frame=frame)
    bpy.ops.surefoot.clean_feet()
    bpy.ops.object.mode_set(mode="POSE")
    legs, duration, before = stage.evaluated_legs(rig), seconds(rig), stage.snapshot()

    assert bpy.ops.surefoot.export(filepath=str(tmp_path / f"out{ending}")) == {"FINISHED"}
    assert stage.snapshot() == before
    assert {path.suffix for path in tmp_path.iterdir()} - {".bin"} == {ending}

    rig = import_again(tmp_path / f"out{ending}")
    assert len(bpy.data.actions) == 1
    assert seconds(rig) == pytest.approx(duration, rel=1e-3)
    assert_allclose(stage.evaluated_legs(rig), legs, atol=2e-4)
    assert measures.worst_slide(stage.evaluated_legs(rig), plants) < 0.001


@pytest.mark.parametrize("ending", [".fbx", ".glb"])
@pytest.mark.parametrize("parented", [True, False])
def test_the_skin_goes_along_under_its_own_name(tmp_path, ending, parented):
    rig, _ = stage.add_walk()
    add_skin(rig, parented)
    expected, before = shoe_centre(100), stage.snapshot()
    bpy.ops.surefoot.export(filepath=str(tmp_path / f"out{ending}"))
    assert stage.snapshot() == before
    rig = import_again(tmp_path / f"out{ending}")
    assert rig.name == "Walk"
    assert_allclose(shoe_centre(stage.key_frames(rig)[99]), expected, atol=1e-3)


@pytest.mark.parametrize("ending", [".fbx", ".glb"])
def test_props_and_shape_keys_go_along_in_step(tmp_path, ending):
    rig, _ = stage.add_walk()
    add_skin(rig)
    shoe, holder = bpy.data.objects["Shoe"], stage.add_empty("Holder")
    shoe.shape_key_add(name="Basis")
    swell = shoe.shape_key_add(name="Swell")
    swell.data[0].co.z += 0.1
    for frame, value in ((99, 0), (100, 1), (101, 0)):
        swell.value = value
        swell.keyframe_insert("value", frame=frame)
    holder.parent, holder.parent_type, holder.parent_bone = rig, "BONE", "LeftHand"
    sword = bpy.data.objects.new("Sword", shoe.data.copy())
    sword.shape_key_clear()
    bpy.context.scene.collection.objects.link(sword)
    sword.parent, sword.location = holder, (0.1, 0.2, 0)
    bpy.context.scene.frame_set(100)
    expected, before = np.array(sword.matrix_world.translation), stage.snapshot()

    bpy.ops.surefoot.export(filepath=str(tmp_path / f"out{ending}"))
    assert stage.snapshot() == before
    rig = import_again(tmp_path / f"out{ending}")
    bpy.context.scene.frame_set(round(stage.key_frames(rig)[99]))
    assert_allclose(bpy.data.objects["Sword"].matrix_world.translation, expected, atol=1e-3)
    assert bpy.data.meshes["Cube"].shape_keys.key_blocks["Swell"].value == pytest.approx(1, abs=1e-3)


def test_true_time_undoes_slow_motion(tmp_path):
    bpy.context.scene.render.fps = 24
    stage.action_of(stage.add_walk()[0]).surefoot.capture_rate = 60
    bpy.ops.surefoot.export(filepath=str(tmp_path / "out"), file_type="BVH", true_time=True)
    assert "Frames: 180\nFrame Time: 0.016667" in (tmp_path / "out.bvh").read_text()


def test_gltf_has_true_seconds_at_a_broadcast_rate(tmp_path):
    stage.add_walk()
    bpy.ops.surefoot.clean_feet()  # Its source must not get into the file.
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = 30, 1.001
    bpy.ops.surefoot.export(filepath=str(tmp_path / "out.gltf"))
    gltf = json.loads((tmp_path / "out.gltf").read_text())
    (animation,) = gltf["animations"]
    assert animation["name"] == "Walk"
    ends = [gltf["accessors"][sampler["input"]]["max"][0] for sampler in animation["samplers"]]
    assert max(ends) == pytest.approx(179 * 1.001 / 30, rel=1e-5)
