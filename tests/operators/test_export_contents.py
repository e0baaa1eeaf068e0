"""What the scene shows is what Blender's own importers show of the file."""

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import stage
from support.characters import add_from_fbx, add_hung, shown_object
from support.exports import (
    ENDINGS,
    add_hero,
    add_material,
    add_prop,
    add_shape_key,
    assert_shown_as_in_scene,
    export,
    import_again,
)
from support.other_readers import gltf_json
from surefoot.scene.files.fbx_tree import find, find_property, read_tree

pytestmark = pytest.mark.usefixtures("blender")
in_both = pytest.mark.parametrize("ending", ENDINGS)


def push_down(owner, start):
    animation = owner.animation_data
    animation.nla_tracks.new().strips.new("Take", start, animation.action)
    animation.action = None


@in_both
def test_shape_keys_with_modifiers_drivers_and_strips(tmp_path, ending):
    rig, skin = add_hero()
    stage.retime(rig, 1, 500)
    add_shape_key(skin, "Smile", [(1, 0), (15, 1)])
    push_down(skin.data.shape_keys, 502)
    driver = add_shape_key(skin, "Knee").driver_add("value").driver
    driver.type, angle = "AVERAGE", driver.variables.new()
    angle.type = "ROTATION_DIFF"
    for target, bone in zip(angle.targets, ("LeftUpLeg", "LeftLeg"), strict=True):
        target.id, target.bone_target = rig, bone
    muted = add_shape_key(skin, "Muted")
    muted.value, muted.mute = 1, True
    skin.modifiers.new("Mirror", "MIRROR").use_mirror_merge = False
    skin.modifiers.move(1, 0)
    assert_shown_as_in_scene(rig, tmp_path / f"out{ending}")
    assert bpy.data.shape_keys[0].key_blocks.keys()[1:] == ["Smile", "Knee", "Muted"]


def test_a_shape_key_that_changes_what_a_modifier_merges(tmp_path):
    rig, _ = add_hero()
    prop = add_prop("Mask", rig, "Head")
    add_shape_key(prop).value = 1
    prop.modifiers.new("Mirror", "MIRROR")
    export(rig, tmp_path / "out.glb")
    import_again(tmp_path / "out.glb")
    basis, smile = (np.array([it.co.x for it in key.data]) for key in bpy.data.shape_keys[0].key_blocks)
    assert_allclose(np.abs(smile - basis)[np.abs(basis) > 0.05], 0.3, atol=1e-3)


@in_both
def test_props_that_are_held_keyed_or_text(tmp_path, ending):
    rig, _ = add_hero(add=add_hung)
    sword, hat = add_prop("Sword"), add_prop("Hat", rig, "Head")
    hold = sword.constraints.new("CHILD_OF")
    hold.target, hold.subtarget = rig, "RightHand"
    add_prop("Jewel", sword).location.z = 0.4
    add_prop("Scenery")
    for frame in (1, 18):
        hat.rotation_euler.x = hat.location.y = frame / 20
        hat.keyframe_insert("rotation_euler", frame=frame)
        hat.keyframe_insert("location", frame=frame)
    bpy.ops.object.text_add()
    bpy.context.object.name, bpy.context.object.parent = "Label", hat
    # Blender's FBX importer drops the keys of a mesh that hangs from an armature.
    names = ["Skin", "Sword", "Jewel", *["Hat"] * (ending == ".glb")]
    assert_shown_as_in_scene(rig, tmp_path / f"out{ending}", names)
    assert "Scenery" not in bpy.data.objects and bpy.data.objects["Label"].data.polygons


@in_both
@pytest.mark.parametrize("kind", ["camera", "light"])
def test_a_moving_camera_or_light_keeps_its_aim(tmp_path, ending, kind):
    rig, _ = add_hero()
    bpy.ops.object.camera_add() if kind == "camera" else bpy.ops.object.light_add(type="SPOT")
    (eye := bpy.context.object).name, eye.parent = "Eye", rig
    for frame in (1, 18):
        eye.rotation_euler = (frame / 20, 0.3, frame / 10)
        eye.keyframe_insert("rotation_euler", frame=frame)
    wanted = shown_object(eye, stage.key_frames(rig))
    export(rig, tmp_path / f"out{ending}")
    frames = stage.key_frames(import_again(tmp_path / f"out{ending}"))
    assert_allclose(shown_object(bpy.data.objects["Eye"], frames), wanted, atol=1e-4)


def test_the_skin_keeps_its_shape_under_stretch_that_is_not_inherited(tmp_path):
    rig, _ = add_hero()
    rig.data.bones["LeftLeg"].inherit_scale = "NONE"
    for frame, stretch in ((1, 1), (18, 1.4)):
        rig.pose.bones["LeftUpLeg"].scale = (1 / stretch, stretch, 1 / stretch)
        rig.pose.bones["LeftUpLeg"].keyframe_insert("scale", frame=frame)
    bones = set(rig.data.bones.keys())
    rig = assert_shown_as_in_scene(rig, tmp_path / "out.glb")
    assert set(rig.data.bones.keys()) - bones == {"LeftLeg unstretch"}


@in_both
@pytest.mark.parametrize("way", ["keyed", "in the NLA"])
def test_a_bone_that_a_scale_of_zero_hides_stays_hidden(tmp_path, ending, way):
    rig, _ = add_hero()
    rig.pose.bones["Head"].scale = (0, 0, 0)
    add_prop("Hat", rig, "Head")
    for frame, scale in ((8, 1), (9, 0)):
        rig.pose.bones["LeftForeArm"].scale = (scale,) * 3
        rig.pose.bones["LeftForeArm"].keyframe_insert("scale", frame=frame)
    frames = stage.key_frames(rig)
    if way != "keyed":
        rig.pose.bones["Head"].keyframe_insert("scale", frame=1)
        push_down(rig, 1)
    assert_shown_as_in_scene(rig, tmp_path / f"out{ending}", ["Skin", "Hat"], frames)


@pytest.mark.parametrize("ending", [*ENDINGS, ".bvh"])
def test_the_scenes_unit_scale_gives_the_size(tmp_path, ending):
    rig, skin = add_hero()
    add_shape_key(skin, keys=[(1, 0), (18, 1)])
    add_prop("Hat", rig, "Head").location.x = 0.2
    bpy.context.scene.unit_settings.scale_length = 0.3048
    if ending == ".bvh":
        wanted = 0.3048 * stage.evaluated_legs(rig)
        export(rig, tmp_path / "out.bvh")
        assert_allclose(stage.evaluated_legs(import_again(tmp_path / "out.bvh")), wanted, atol=1e-4)
    else:
        assert_shown_as_in_scene(rig, tmp_path / f"out{ending}", ["Skin", "Hat"], unit=0.3048)


@pytest.mark.parametrize(
    ("add", "engine", "centimetres"),
    [(None, "NONE", 100), (add_from_fbx, "NONE", 1), (add_from_fbx, "UNITY", 100), (None, "UNREAL", 1)],
)
def test_fbx_nodes_are_unscaled(tmp_path, add, engine, centimetres):
    rig, _ = add_hero(add=add) if add else add_hero()
    assert_shown_as_in_scene(rig, tmp_path / "out.fbx", engine=engine)
    root, _ = read_tree(tmp_path / "out.fbx")
    scales = filter(None, (find_property(it, b"Lcl Scaling") for it in find(root, b"Objects", b"Model")))
    assert_allclose([it.props[4:] for it in scales], 1, atol=1e-4)
    unit = find_property(next(find(root, b"GlobalSettings")), b"UnitScaleFactor").props[4]
    assert unit == pytest.approx(centimetres)


@in_both
def test_textures_of_every_origin_are_inside_the_file(tmp_path, ending):
    rig, _ = add_hero()
    for size, origin in enumerate(["generated", "packed", "packed too", "file", "file too", "tinted"], 2):
        image = bpy.data.images.new(origin, size, size)
        if origin.startswith("file"):
            (tmp_path / origin).mkdir()
            image.filepath_raw = str(tmp_path / origin / "skin.png")
            image.save()
        elif origin != "generated":
            image.pixels[0] = 1
            image.pack()
        add_material(add_prop(origin, rig, "Head"), image, tinted=origin == "tinted")
    export(rig, tmp_path / f"out{ending}")
    for file in tmp_path.glob("*/skin.png"):
        file.unlink()
    import_again(tmp_path / f"out{ending}")
    assert sorted(image.size[0] for image in bpy.data.images) == [2, 3, 4, 5, 6, 7]
    assert "tinted" in bpy.data.materials


def test_strips_under_a_layer_of_keys(tmp_path):
    rig, _ = add_hero()
    frames = stage.key_frames(rig) + 10
    push_down(rig, 11)
    rig.pose.bones["LeftArm"].rotation_quaternion = (0.8, 0.6, 0, 0)
    rig.pose.bones["LeftArm"].keyframe_insert("rotation_quaternion", frame=15)
    assert_shown_as_in_scene(rig, tmp_path / "out.glb", frames=frames)
    assert [it["name"] for it in gltf_json(tmp_path / "out.glb")["animations"]] == ["Walker"]


def test_a_result_that_plays_as_a_layer(tmp_path):
    rig, _ = stage.add_walk()
    frames = stage.key_frames(rig)
    bpy.ops.surefoot.clean_feet(as_layer=True)
    wanted = stage.evaluated_legs(rig, frames)
    export(rig, tmp_path / "out.glb")
    (animation,) = gltf_json(tmp_path / "out.glb")["animations"]
    assert animation["name"] == "Walk" and animation["extras"]["surefoot_contacts"]
    assert_allclose(stage.evaluated_legs(import_again(tmp_path / "out.glb")), wanted, atol=2e-4)


@in_both
def test_the_users_properties_go_along_and_surefoots_do_not(tmp_path, ending):
    rig, skin = add_hero()
    rig["team"], rig.pose.bones["Head"]["damage"], skin["lod"] = "red", 2.5, 1
    rig.surefoot.is_guess = True
    export(rig, tmp_path / f"out{ending}")
    assert b"surefoot" not in (tmp_path / f"out{ending}").read_bytes()
    rig = import_again(tmp_path / f"out{ending}")
    assert (rig["team"], rig.pose.bones["Head"]["damage"], bpy.data.objects["Skin"]["lod"]) == ("red", 2.5, 1)


def test_a_group_for_a_bone_that_does_not_deform_moves_nothing(tmp_path):
    rig, skin = add_hero()
    rig.data.bones["LeftFoot"].use_deform = False
    skin.vertex_groups["Hips"].add(range(len(skin.data.vertices)), 0.5, "ADD")
    assert_shown_as_in_scene(rig, tmp_path / "out.fbx")
