import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import stage
from support.characters import add_bone, add_on_rigify, add_skin, add_walker
from support.exports import (
    BRIEF,
    ENDINGS,
    add_hero,
    add_material,
    add_prop,
    add_shape_key,
    assert_shown_as_in_scene,
    export,
    import_again,
)
from support.other_readers import Assimp, gltf_errors, gltf_json
from surefoot.scene.fcurves.contact_curves import read_contacts
from surefoot.scene.fcurves.curves import assign
from surefoot.scene.files.fbx_tree import find, name_of, read_tree
from surefoot.scene.files.opening import open_file
from surefoot.scene.rig.armature import create_armature, read_skeleton
from surefoot.solvers.sample_walk import Gait

pytestmark = pytest.mark.usefixtures("blender")


def add_game_character():
    """With a texture, a face, a prop and two clips. Returns it, and each clip's seconds and last hand."""
    rig, skin = add_hero()
    add_material(skin, bpy.data.images.new("Cloth", 4, 4))
    add_shape_key(skin, keys=[(1, 0), (18, 1)])
    add_prop("Sword", rig, "RightHand")
    other = add_walker(Gait(seconds=1, rate=30, turn=-1))
    stage.action_of(other).name, clips = "Turn/Left", {}
    stage.action_of(other).use_fake_user = True
    for it in (rig, other):
        frames = stage.key_frames(it)
        clips[stage.action_of(it).name] = (
            (len(frames) - 1) / 30,
            stage.path_of(it, "LeftHand", frames[-1:])[0],
        )
    bpy.data.objects.remove(other)
    return rig, clips


@pytest.mark.parametrize(("ending", "engine"), [(".fbx", "UNITY"), (".glb", "GODOT"), (".gltf", "NONE")])
def test_assimp_reads_the_clips_their_durations_the_size_and_the_texture(tmp_path, ending, engine):
    rig, clips = add_game_character()
    export(rig, tmp_path / f"out{ending}", clips="ALL", engine=engine)
    read = Assimp(tmp_path / f"out{ending}")
    assert read.clips.keys() == clips.keys()
    for name, (seconds, (x, y, z)) in clips.items():
        assert read.seconds(name) == pytest.approx(seconds, rel=1e-4)
        assert_allclose(read.last_positions(name)["LeftHand"], (x, z, -y), atol=1e-4)
    assert len(read.scene.get("textures", ())) + len(list(tmp_path.glob("out_textures/*.png"))) == 1
    assert any(
        it["key"] == "$tex.file" for material in read.scene["materials"] for it in material["properties"]
    )


@pytest.mark.parametrize(
    ("ending", "meshes"), [(".glb", True), (".gltf", True), (".glb", False), (".gltf", False)]
)
def test_gltf_passes_the_validator(tmp_path, ending, meshes):
    rig, _ = add_game_character()
    rig.pose.bones["Head"].scale = (0, 0, 0)
    export(rig, tmp_path / f"my hero{ending}", clips="ALL", meshes=meshes)
    assert gltf_errors(tmp_path / f"my hero{ending}") == []
    assert ("meshes" in gltf_json(tmp_path / f"my hero{ending}")) == meshes


def test_unreal_gets_a_file_for_each_clip_in_centimetres_with_z_up(tmp_path):
    rig, clips = add_game_character()
    export(rig, tmp_path / "hero", clips="ALL", engine="UNREAL", meshes=False)
    assert sorted(it.name for it in tmp_path.iterdir()) == ["hero_Turn_Left.fbx", "hero_Walker.fbx"]
    positions = Assimp(tmp_path / "hero_Walker.fbx").last_positions("Walker")
    assert "Armature" in positions and "Sword" not in positions
    head, hips = (positions[name] for name in ("LeftHand", "Armature"))
    assert np.linalg.norm(head - hips) == pytest.approx(100 * np.linalg.norm(clips["Walker"][1]), rel=1e-4)


@pytest.mark.parametrize(
    ("name", "settings", "files"),
    [
        ("hero.fbx", {"engine": "UNITY", "separate_files": True}, ["hero@Run.fbx", "hero@Walker.fbx"]),
        ("hero.bvh", {}, ["hero_Run.bvh", "hero_Walker.bvh"]),
        ("{clip} 2.glb", {}, ["Run 2.glb", "Walker 2.glb"]),
    ],
)
def test_chosen_actions_go_to_files_under_their_titles(tmp_path, name, settings, files):
    rig, _ = add_game_character()
    listed = [
        {"name": "Walker", "use": True, "title": ""},
        {"name": "Turn/Left", "use": True, "title": "Run"},
    ]
    export(rig, tmp_path / name, clips="ALL", listed=listed, **settings)
    assert sorted(it.name for it in tmp_path.iterdir()) == files
    stage.assert_refused(
        "no action", bpy.ops.surefoot.export, filepath=str(tmp_path / name), actions=[{"name": "Fly"}]
    )


def test_the_pose_that_a_character_came_with_is_no_clip(tmp_path):
    rig, _ = add_hero()
    stage.action_of(rig).name = "mixamo.com"
    stage.action_of(rig).use_frame_range, stage.action_of(rig).frame_range = True, (1, 2)
    export(rig, tmp_path / "Hero.fbx")
    stage.new_scene(24)
    walker = add_hero()[0]
    bpy.ops.surefoot.import_clips(filepath=str(tmp_path / "Hero.fbx"))
    bpy.ops.surefoot.retarget(source=walker.name)
    export(bpy.context.object, tmp_path / "out.glb", clips="ALL")
    assert [it["name"] for it in gltf_json(tmp_path / "out.glb")["animations"]] == ["Walker"]


def peaks(path, rig_action):
    """The highest weight of each shape key in one animation of a glTF file, and the pose that has it."""
    opened = open_file(path, rig_action)
    keys, rows = bpy.data.shape_keys[0].key_blocks[1:], []
    for frame in opened.frames(rig_action):
        bpy.context.scene.frame_set(round(frame))
        rows.append([key.value for key in keys])
    return [(round(max(column), 2), int(np.argmax(column))) for column in np.transpose(rows)]


def test_a_retimed_clip_and_its_source_each_have_their_own_face(tmp_path):
    rig, skin = add_hero()
    add_shape_key(skin, keys=[(1, 0), (13, 1), (18, 0)])
    bpy.ops.surefoot.retime_clip(speed=2)
    export(rig, tmp_path / "out.glb", actions=[{"name": "Walker"}, {"name": "Walker retimed"}])
    assert [peaks(tmp_path / "out.glb", it) for it in ("Walker", "Walker retimed")] == [[(1, 12)], [(1, 6)]]


@pytest.mark.parametrize("speed", [1, 2])
@pytest.mark.parametrize("ending", ENDINGS)
def test_an_imported_clip_takes_its_own_face_whichever_plays(tmp_path, ending, speed):
    rig, skin = add_hero()
    stage.action_of(rig).copy().name = "Run"
    for name in ("Run", "Walker"):
        add_shape_key(skin, name, [(1, 0), (13, 1), (18, 0)])
        animation = skin.data.shape_keys.animation_data
        animation.action.name, animation.action = f"{name} ({skin.data.shape_keys.name})", None
    export(rig, tmp_path / f"both{ending}", actions=[{"name": "Run"}, {"name": "Walker"}])
    stage.new_scene(30)
    bpy.ops.surefoot.import_clips(filepath=str(tmp_path / f"both{ending}"))
    rig = bpy.context.object
    other = ({"Run", "Walker"} - {stage.action_of(rig).name}).pop()
    assign(rig, bpy.data.actions[other])
    bpy.ops.surefoot.retime_clip(speed=speed)
    export(rig, tmp_path / "out.glb", clips="ALL")
    wanted = [(1, 12 // speed), (0, 0)]
    assert peaks(tmp_path / "out.glb", other) == (wanted if other == "Run" else wanted[::-1])


def test_a_mirrored_clip_is_named_so(tmp_path):
    walker, rig = add_hero()[0], add_hero()[0]
    bpy.ops.surefoot.retarget(source=walker.name)
    bpy.ops.surefoot.mirror_clip()
    bpy.ops.surefoot.retime_clip(speed=2)
    export(rig, tmp_path / "out.glb")
    assert [it["name"] for it in gltf_json(tmp_path / "out.glb")["animations"]] == ["Walker mirrored"]


def test_a_script_names_the_actions(tmp_path):
    export(add_game_character()[0], tmp_path / "out.glb", actions=[{"name": "Turn/Left"}])
    assert [it["name"] for it in gltf_json(tmp_path / "out.glb")["animations"]] == ["Turn/Left"]


def test_one_clip_leaves_no_pose_or_face_to_the_next(tmp_path):
    rig, _ = add_game_character()
    stage.remove_curves(rig, lambda path: "LeftArm" in path)
    bpy.context.scene.frame_set(18)
    rig.pose.bones["LeftArm"].rotation_quaternion = (0, 1, 0, 0)
    export(rig, tmp_path / "{clip}.glb", clips="ALL")
    assert rig.pose.bones["LeftArm"].rotation_quaternion[:] == (0, 1, 0, 0)
    for name, smile in (("Turn_Left", 0), ("Walker", 1)):
        rig = import_again(tmp_path / f"{name}.glb")
        bpy.context.scene.frame_set(17)
        assert bpy.data.shape_keys[0].key_blocks["Smile"].value == pytest.approx(smile)
    assert rig.pose.bones["LeftArm"].rotation_quaternion.w == pytest.approx(1)


def test_many_clips_are_the_characters_latest_results_under_the_names_of_their_sources(tmp_path):
    bpy.context.scene.render.fps = 30
    sources = [add_walker() for _ in range(3)]
    hero = create_armature("Hero", read_skeleton(sources[0]))
    for source, name in zip(sources, ("Stroll", "Jog", "Unused"), strict=True):
        stage.action_of(source).name = name
    for source in sources[:2]:
        bpy.ops.surefoot.retarget(source=source.name)
        bpy.ops.surefoot.in_place()
    stage.action_of(hero).name = "Jog final"
    export(hero, tmp_path / "out.glb", clips="ALL")
    assert sorted(it["name"] for it in gltf_json(tmp_path / "out.glb")["animations"]) == [
        "Jog final",
        "Stroll",
    ]


def test_rigify_gives_its_deforming_bones_as_one_skeleton(tmp_path):
    bpy.context.scene.render.fps = 30
    rig = add_on_rigify()
    deforming = [bone.name for bone in rig.data.bones if bone.use_deform]
    add_skin(rig, deforming)
    add_prop("Sword", rig, "hand_ik.R")
    wanted = stage.evaluated(rig, deforming)[..., :3, 3]
    export(rig, tmp_path / "out.glb", bones="DEFORM")
    rig = import_again(tmp_path / "out.glb")
    assert set(rig.data.bones.keys()) == {"root", *deforming}
    assert_allclose(stage.evaluated(rig, deforming)[..., :3, 3], wanted, atol=1e-4)
    parents = {bone.name[4:]: bone.parent.name.removeprefix("DEF-") for bone in rig.data.bones if bone.parent}
    limbs = ("spine", "thigh.L", "shin.L", "shoulder.R", "upper_arm.R", "spine.004")
    assert [parents[it] for it in limbs] == [
        "root",
        "spine",
        "thigh.L.001",
        "spine.003",
        "shoulder.R",
        "spine.003",
    ]


def test_loose_deforming_bones_get_a_root_and_props_stay_on_bones_that_are_left_out(tmp_path):
    rig, _ = add_hero(BRIEF)
    stage.activate(rig)
    add_bone(rig, "Cape")
    add_bone(rig, "Socket", "RightHand", head=(-0.3, 0, 1))
    rig.data.bones["Socket"].use_deform = False
    add_prop("Sword", rig, "Socket")
    rig = assert_shown_as_in_scene(rig, tmp_path / "out.fbx", ["Skin", "Sword"], bones="DEFORM")
    assert {bone.name for bone in rig.data.bones["root"].children} == {"Hips", "Cape"}
    assert "Socket" not in rig.data.bones


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("in_nla", [False, True])
def test_contacts_come_back_with_import_clips(tmp_path, ending, in_nla):
    rig, _ = stage.add_walk()
    bpy.ops.surefoot.detect_contacts()
    wanted = read_contacts(rig, stage.action_of(rig), stage.key_frames(rig))
    if in_nla:
        rig.animation_data.nla_tracks.new().strips.new("Take", 40, stage.action_of(rig))
        rig.animation_data.action = None
    export(rig, tmp_path / f"out{ending}")
    if ending == ".fbx":
        nodes = find(read_tree(tmp_path / "out.fbx")[0], b"Objects", b"AnimationCurveNode")
        assert {f"Planted {limb} {part}" for limb, part in wanted.points} <= set(map(name_of, nodes))
    stage.new_scene(24)
    bpy.ops.surefoot.import_clips(filepath=str(tmp_path / f"out{ending}"))
    rig = bpy.data.objects["out"]
    found = read_contacts(rig, stage.action_of(rig), stage.key_frames(rig))
    assert wanted.planted.any() and all((found.of(*it) == wanted.of(*it)).all() for it in wanted.points)
    assert "surefoot_contacts" not in rig and "Planted Left Heel" not in rig.pose.bones["Hips"]
