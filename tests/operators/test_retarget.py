import json
import re
from dataclasses import replace

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import measures, stage
from support.acting import (
    A_POSE,
    STROLL,
    Y_UP,
    acting,
    degrees_between,
    disguised,
    proportioned,
)
from support.characters import add_bone, add_on_keyed_object, add_skin, shown_vertices
from support.figures import FINGERS, body
from support.stage import action_of, activate, assert_refused
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.contact_curves import read_contacts
from surefoot.scene.fcurves.curves import assign, every_curve
from surefoot.scene.jobs.retarget import presets
from surefoot.scene.rig.armature import create_armature
from surefoot.solvers.animation.kinematics import posed

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
ACT, CONTACTS = acting()
PLANTS, FRAMES = measures.true_plants(CONTACTS), np.arange(1.0, len(ACT) + 1)
HERO = proportioned(body(FINGERS), Leg=0.7, Foot=0.9, Spine1=1.4, ForeArm=1.2)
ARM = ["LeftArm", "LeftForeArm", "LeftHand"]


@pytest.fixture
def clip(blender):
    bpy.context.scene.render.fps = 30
    return add_animated_armature("Clip", ACT)


@pytest.fixture
def hero(clip):
    return create_armature("Hero", HERO)


def assert_follows(target, source, rename=str):
    """By Blender's own poses."""
    legs = stage.evaluated_legs(target, FRAMES, [list(map(rename, leg)) for leg in stage.LEG_BONES])
    assert measures.worst_slide(measures.at_human_size(legs), PLANTS) < 0.001
    got, wanted = (
        np.diff(stage.evaluated(rig, names, FRAMES[::5])[..., :3, 3], axis=1)
        for rig, names in ((target, list(map(rename, ARM))), (source, ARM))
    )
    assert degrees_between(got, wanted).max() < 0.1
    return legs


def pairs_of(target):
    return {pair.name: (pair.source, pair.target) for pair in target.surefoot_retarget.pairs}


def test_only_the_targets_animation_changes(clip, hero):
    add_bone(hero, "Prop", "LeftHand")
    hero.pose.bones["Prop"].location = (1, 2, 3)
    hero.pose.bones["LeftArm"].rotation_mode = "ZXY"
    hero.location, hero.rotation_euler.z = (2, 1, 0.5), 1
    bpy.context.scene.frame_set(7)
    before, rest = stage.snapshot(), [bone.matrix_local.copy() for bone in hero.data.bones]
    assert ops.retarget(source="Clip") == {"FINISHED"}

    after = stage.snapshot()
    assert after[0]["Clip"][0] == before[0]["Clip"][0] and after[2:] == before[2:]
    assert [bone.matrix_local for bone in hero.data.bones] == rest
    assert (hero.location[:], hero.rotation_euler.z) == ((2, 1, 0.5), 1)
    assert (hero.pose.bones["Prop"].location[:], hero.pose.bones["LeftArm"].rotation_mode) == (
        (1, 2, 3),
        "ZXY",
    )
    assert not any(bone.constraints for bone in hero.pose.bones)
    assert (action_of(hero).name, action_of(hero).use_fake_user) == ("Clip on Hero", True)
    assert "5 plants locked" in action_of(hero).surefoot.summary
    assert_allclose(stage.key_frames(hero), FRAMES)
    assert_allclose(measures.plant_heights(assert_follows(hero, clip), PLANTS), 0.02, atol=0.002)


def test_an_unnamed_character_as_it_comes_from_fbx(clip):
    skeleton, _ = disguised(HERO, A_POSE, 1, Y_UP, 100)
    names = {name: f'Bone "{number}"' for number, name in enumerate(skeleton.names)}
    target = create_armature("Armature", replace(skeleton, names=tuple(names.values())))
    target.rotation_euler.x, target.scale = np.pi / 2, (0.01,) * 3
    ops.retarget(source="Clip")
    assert_follows(target, clip, names.get)


def test_the_skins_soles_go_on_the_floor(clip, hero):
    skin = add_skin(hero, ["LeftFoot", "RightFoot"])
    sole = np.array([(0.05, 0, -0.05), (0.13, 0, -0.05), (0.09, -0.14, -0.05)])
    skin.data.vertices.foreach_set("co", np.ravel([sole, sole * (-1, 1, 1)]))
    ops.retarget(source="Clip")
    flat = FRAMES[CONTACTS.of("Left", "Heel") & CONTACTS.of("Left", "Ball")]
    assert_allclose(shown_vertices(skin, flat)[:, :3, 2], 0, atol=0.003)


def test_a_heel_stays_out_of_the_floor_as_it_strikes(blender, data):
    hero = stage.import_file(data / "other/characters/mannequiny-0.3.0.glb")
    bpy.ops.import_anim.bvh(filepath=str(data / "bvh/accad_male1/Male1_B3_Walk.bvh"), update_scene_fps=True)
    activate(hero)
    ops.retarget(source="Male1_B3_Walk")
    (skin,) = (child for child in hero.children if child.type == "MESH" and child.vertex_groups)
    lowest = shown_vertices(skin, stage.key_frames(hero))[..., 2].min(axis=1)
    assert lowest.min() > -0.015 and np.median(lowest) < 0.005


def test_a_thick_body_lies_on_the_floor(blender):
    bpy.context.scene.render.fps = 30
    still = ACT.at_rest(ACT.skeleton, 20, 30)
    on_its_back = np.tile(Y_UP, (20, 1, 1))
    add_animated_armature("Clip", posed(still, {0: np.tile((0, 0, 0.1), (20, 1))}, {0: on_its_back}))
    hero = create_armature("Hero", body())
    skin = add_skin(hero, ["Spine1"])
    skin.data.vertices.foreach_set("co", np.ravel([(0.1, 0.4, 1.2), (-0.1, 0.4, 1.2), (0, -0.2, 1.2)]))
    ops.retarget(source="Clip")
    assert shown_vertices(skin, FRAMES[:20])[..., 2].min() == pytest.approx(0, abs=0.02)
    assert "up axis" not in action_of(hero).surefoot.summary


def test_the_reported_slide_is_that_of_the_result_whatever_the_contacts(clip):
    activate(clip)
    ops.detect_contacts()
    for leg in ("Left", "Right"):
        ops.release(leg=leg, frame_start=1, frame_end=40)
    short = create_armature("Short", proportioned(body(), Leg=0.4, Foot=1.5))
    ops.retarget(source="Clip")
    before, after = re.search(
        r"worst slide ([\d.]+) mm -> ([\d.]+) mm", action_of(short).surefoot.summary
    ).groups()
    slide = 1000 * measures.worst_slide(measures.at_human_size(stage.evaluated_legs(short, FRAMES)), PLANTS)
    assert 3 < float(after) <= 1.05 * slide and float(before) > 3


def test_travel_that_is_keyed_on_the_sources_object(blender):
    source = add_on_keyed_object(STROLL)
    target = create_armature("Hero", body())
    ops.retarget(source=source.name)
    got, wanted = (measures.at_human_size(stage.evaluated_legs(it, FRAMES)) for it in (target, source))
    assert_allclose(got[:, :, 0, :2].mean(axis=1), wanted[:, :, 0, :2].mean(axis=1), atol=0.002)


def test_edited_contacts_the_rate_and_markers_are_carried_over(clip, hero):
    activate(clip)
    ops.detect_contacts()
    ops.release(leg="Left", frame_start=1, frame_end=40)
    action_of(clip).surefoot.capture_rate = 33
    action_of(clip).pose_markers.new("Wave").frame = 12
    activate(hero)
    ops.retarget(source="Clip")
    got, wanted = (read_contacts(rig, action_of(rig), FRAMES) for rig in (hero, clip))
    assert got.points == wanted.points and (got.planted == wanted.planted).all()
    assert action_of(hero).surefoot.capture_rate == 33
    assert action_of(hero).pose_markers["Wave"].frame == 12


def test_running_again_replaces_the_result_unless_it_was_edited(clip, hero):
    ops.retarget(source="Clip")
    ops.retarget(source="Clip")
    assert sorted(bpy.data.actions.keys()) == ["Clip", "Clip on Hero"]
    stage.curve_of(hero, 'pose.bones["Head"].rotation_quaternion').keyframe_points[3].co.y += 0.1
    edited = stage.keys(action_of(hero))
    ops.retarget(source="Clip")
    ops.retarget(source="Clip")
    assert len(bpy.data.actions) == 3 and stage.keys(bpy.data.actions["Clip on Hero"]) == edited


def test_results_of_other_clips_and_targets_are_kept_whatever_their_names(clip, hero):
    action_of(clip).name = "x" * 62
    for target in (hero, create_armature("Other", HERO)):
        activate(target)
        ops.retarget(source="Clip")
    action_of(clip).name = "Run"
    assign(clip, action_of(clip).copy())
    action_of(clip).name = "x" * 62
    ops.retarget(source="Clip")
    assert sum(action.surefoot.job == "retarget" for action in bpy.data.actions) == 3


def test_a_map_for_a_poorer_skeleton_does_not_cost_a_clip_its_fingers(clip, hero):
    add_animated_armature("Poor", acting(drop=FINGERS)[0])
    activate(hero)
    ops.map_bones(source="Poor")
    ops.retarget(source="Clip")
    assert len(stage.curve_of(hero, 'pose.bones["LeftRing2"].rotation_quaternion').keyframe_points) > 1


def test_what_only_the_earlier_action_moved_goes_to_rest(clip, hero):
    add_bone(hero, "Tail", "Hips")
    hero.pose.bones["Tail"].location.x = 1
    hero.pose.bones["Tail"].keyframe_insert("location")
    for frame in (1, 9):
        hero.location.x = frame - 1
        hero.keyframe_insert("location", frame=frame)
    bpy.context.scene.frame_set(1)
    earlier = action_of(hero)
    ops.retarget(source="Clip")
    result = action_of(hero)
    for action in (earlier, result):
        assign(hero, action)
        bpy.context.scene.frame_set(9)
    assert (hero.pose.bones["Tail"].location.x, hero.location.x) == (0, 0)
    assert earlier.use_fake_user


@pytest.mark.parametrize("in_nla", [False, True])
def test_root_motion_on_the_object_does_not_displace_the_next_clip(clip, hero, in_nla):
    hero.location.x = 2
    ops.retarget(source="Clip")
    first = stage.evaluated_legs(hero, FRAMES)
    ops.extract_root_motion(to="OBJECT")
    if in_nla:
        hero.animation_data.nla_tracks.new().strips.new("Walk", 1, action_of(hero))
        hero.animation_data.action = None
    bpy.context.scene.frame_set(50)
    ops.retarget(source="Clip")
    assert_allclose(stage.evaluated_legs(hero, FRAMES), first, atol=1e-4)


def test_an_override_keeps_its_own_map_and_source(clip, hero, tmp_path):
    ops.map_bones(source="Clip")
    ops.retarget()
    hero.surefoot_retarget.source = hero.surefoot_retarget.mapped = None
    bpy.data.libraries.write(str(tmp_path / "hero.blend"), {hero})
    bpy.data.objects.remove(hero)
    with bpy.data.libraries.load(str(tmp_path / "hero.blend"), link=True) as (_, wanted):
        wanted.objects = ["Hero"]
    scene, layer = bpy.context.scene, bpy.context.view_layer
    scene.collection.objects.link(wanted.objects[0])
    hero = activate(wanted.objects[0].override_hierarchy_create(scene, layer, do_fully_editable=True))
    ops.map_bones(source="Clip")
    hero.surefoot_retarget.pairs["Head"].target = "Neck"
    pairs = pairs_of(hero)
    hero = stage.save_and_reopen(tmp_path)
    assert pairs_of(hero) == pairs and len(hero.surefoot_retarget.pairs) == len(pairs)
    assert ops.retarget() == {"FINISHED"}
    assert_follows(hero, hero.surefoot_retarget.source)


def test_a_loop_goes_on_repeating(blender):
    bpy.context.scene.render.fps = 30
    add_animated_armature("Clip", acting(replace(STROLL, seconds=4, turn=0))[0])
    ops.make_loop()
    target = create_armature("Hero", HERO)
    ops.retarget(source="Clip")
    frames = stage.key_frames(target)
    first, third = (stage.evaluated_legs(target, frames + count * np.ptp(frames)) for count in (0, 2))
    assert_allclose(third - first, np.broadcast_to(2 * (first[-1] - first[0]), first.shape), atol=2e-4)
    assert np.abs(first[-1] - first[0]).max() > 0.9


def test_all_of_a_sources_actions_in_one_go(clip, hero):
    other = add_animated_armature("Turn", acting(replace(STROLL, turn=-1, seconds=1.5))[0])
    stump = add_animated_armature("Stump", ACT[:2])
    stage.add_empty().keyframe_insert("location")
    bpy.data.batch_remove([other, stump])
    activate(hero)
    ops.retarget(source="Clip", clips="ALL")
    assert {it.name for it in bpy.data.actions if " on " in it.name} == {"Clip on Hero", "Turn on Hero"}
    assert action_of(clip).name == "Clip"
    assign(hero, bpy.data.actions["Clip on Hero"])
    assert_follows(hero, clip)


def test_an_action_that_keys_few_bones_does_not_depend_on_the_current_frame(clip, hero):
    whole = action_of(clip)
    assign(clip, whole.copy())
    action_of(clip).name = "Legs"
    stage.remove_curves(clip, lambda path: "Arm" in path)
    assign(clip, whole)
    results = []
    for frame in (10, 25):
        bpy.context.scene.frame_set(frame)
        ops.retarget(source="Clip", clips="ALL")
        results.append(stage.keys(bpy.data.actions["Legs on Hero"]))
    assert results[0] == results[1]


def test_selected_armatures_in_one_go(clip, hero):
    walk, _ = stage.add_walk(gait=STROLL)
    for obj in (clip, walk, activate(hero)):
        obj.select_set(True)
    ops.retarget(clips="SELECTED")
    assert {"Clip on Hero", "Walk on Hero"} < set(bpy.data.actions.keys())


def test_an_edited_map_is_used_and_survives_saving(clip, hero, tmp_path):
    for rig, name in ((clip, "Jaw"), (hero, "Mouth")):
        add_bone(activate(rig), name, "Head")
    clip.pose.bones["Jaw"].rotation_quaternion = (0.8, 0.6, 0, 0)
    ops.map_bones(source="Clip")
    assert pairs_of(hero)["Left Little 2"] == ("LeftPinky2", "LeftPinky2")
    ops.add_bone_pair()
    pairs = hero.surefoot_retarget.pairs
    pairs[-1].source, pairs[-1].target, pairs["Left Thumb 3"].target = "Jaw", "Mouth", ""
    hero = stage.save_and_reopen(tmp_path)
    ops.retarget()
    bpy.context.scene.frame_set(10)
    assert hero.pose.bones["Mouth"].rotation_quaternion.angle == pytest.approx(2 * np.arccos(0.8), abs=0.01)
    keyed = {curve.data_path.split('"')[1] for curve in every_curve(action_of(hero))}
    assert "LeftThumb2" in keyed and "LeftThumb3" not in keyed


def test_a_preset_fits_other_prefixes_and_letter_case(clip, hero):
    ops.map_bones(source="Clip")
    hero.surefoot_retarget.pairs["Head"].target = "Neck"
    ops.save_bone_map(name='../Our "map"')
    assert presets.preset_names() == ['../Our "map"']
    other = create_armature(
        "Other", replace(HERO, names=tuple(f"rig2:{name.upper()}" for name in HERO.names))
    )
    ops.map_bones(source="Clip", preset='../Our "map"')
    assert pairs_of(other)["Head"] == ("Head", "rig2:NECK")
    assert_refused('no bone map "Gone": choose from', ops.map_bones, source="Clip", preset="Gone")
    other.data.bones["rig2:NECK"].name = "Throat"
    assert_refused('no bone "Neck"', ops.map_bones, source="Clip", preset='../Our "map"')


@pytest.mark.parametrize("file", ["Jörg's (v2) + 100%.json", "地図.JSON"])
def test_a_map_loads_under_any_file_name_and_with_spaces_in_its_bones(clip, hero, file):
    for bone, name in (("Hips", " Bip01 Pelvis"), ("Head", "Bip01  Head "), ("Neck", "Bip01  Head")):
        hero.data.bones[bone].name = name
    ops.map_bones(source="Clip")
    hero.surefoot_retarget.pairs["Head"].target = "Bip01  Head "
    ops.save_bone_map(name="Ours")
    path, before = presets.preset_path("Ours"), pairs_of(hero)
    path = path.rename(path.with_name(file))
    hero.surefoot_retarget.pairs.clear()
    ops.map_bones(source="Clip", preset=path.stem)
    assert pairs_of(hero) == before
    ops.save_bone_map(name=path.stem)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_map_file_as_people_save_it(clip, hero, encoding):
    ops.map_bones(source="Clip")
    ops.save_bone_map(name="Ours")
    path, before = presets.preset_path("Ours"), pairs_of(hero)
    path.write_bytes(path.read_text().replace("\n", "\r\n\r\n").encode(encoding))
    hero.surefoot_retarget.pairs.clear()
    ops.map_bones(source="Clip", preset="Ours")
    assert pairs_of(hero) == before
    for text, message in (("[1]", "is no bone map"), (json.dumps({"format": 2}), "newer Surefoot")):
        path.write_text(text)
        assert_refused(message, ops.map_bones, source="Clip", preset="Ours")


def test_a_source_with_the_wrong_axis_up_is_named(clip, hero):
    clip.rotation_euler.x = np.pi / 2
    ops.retarget(source="Clip")
    assert "import it with another up axis" in action_of(hero).surefoot.summary


def test_bad_sources(clip, hero):
    stage.add_empty()
    clip.select_set(False)
    assert_refused("There is no source", ops.retarget)
    assert_refused('no object "Gone"', ops.retarget, source="Gone")
    assert_refused('"Empty" is not an armature', ops.retarget, source="Empty")
    assert_refused('"Hero" is both the source and the target', ops.retarget, source="Hero")
    track = clip.animation_data.nla_tracks.new()
    track.strips.new("Walk", 51, action_of(clip)).select = True
    clip.animation_data.nla_tracks.active, clip.animation_data.use_tweak_mode = track, True
    assert_refused('"Clip" is tweaking', ops.retarget, source="Clip", clips="ALL")
    clip.animation_data.use_tweak_mode, clip.animation_data.action, track.mute = False, None, True
    assert_refused('"Clip" has no action', ops.retarget, source="Clip")


def test_a_target_that_is_no_humanoid(clip):
    bpy.ops.object.armature_add()
    assert_refused('"Armature" does not look like a humanoid.*under Character', ops.retarget, source="Clip")


def test_a_wrong_map(clip, hero):
    ops.map_bones(source="Clip")
    hero.surefoot_retarget.pairs["Right Hand"].target = "LeftHand"
    assert_refused('"Hero".*"LeftHand" is mapped twice, as Left Hand and Right Hand', ops.retarget)
    ops.map_bones()
    hero.surefoot_retarget.pairs["Left Thumb 1"].source = "LeftUpLeg"
    assert_refused(r'"Clip".*"LeftUpLeg" is mapped twice.*under Bone Map', ops.retarget)


def test_a_constraint_that_would_hide_the_keys(clip, hero):
    hero.pose.bones["LeftArm"].constraints.new("COPY_ROTATION").target = stage.add_empty()
    assert_refused('"LeftArm"', ops.retarget, source="Clip")


@pytest.mark.parametrize(
    ("source", "character"),
    [
        ("skeletons/accad_Male1_B3_Walk.bvh", "pab_arnaud.fbx"),
        ("skeletons/cmu_daz_05_20.bvh", "cesium_man.gltf"),
        ("cmu_16/16_35.bvh", "mannequiny-0.3.0.glb"),
    ],
)
def test_real_clips_onto_real_characters(data, source, character):
    target = stage.import_file(data / "other/characters" / character)
    bpy.ops.import_anim.bvh(filepath=str(data / "bvh" / source), update_scene_fps=True)
    source = bpy.context.object
    activate(target)
    ops.map_bones(source=source.name)
    ops.retarget()
    pairs, frames = pairs_of(target), stage.key_frames(source)[1:240]
    limbs = [[f"{side} {part}" for part in ("Upper Arm", "Forearm", "Hand")] for side in ("Left", "Right")]
    wanted, got = (
        stage.evaluated_legs(rig, frames[::8], [[pairs[role][side] for role in limb] for limb in limbs])
        for side, rig in enumerate((source, target))
    )
    assert degrees_between(np.diff(got, axis=2), np.diff(wanted, axis=2)).max() < 0.5
    contacts = read_contacts(target, action_of(target), frames)
    legs = [
        [pairs[f"{side} {part}"][1] for part in ("Thigh", "Shin", "Foot", "Toe")]
        for side in ("Left", "Right")
    ]
    legs = measures.at_human_size(stage.evaluated_legs(target, frames, legs))
    assert measures.worst_slide(legs, measures.true_plants(contacts)) < 0.003


def test_an_animal_is_refused_until_it_is_mapped(data):
    fox = stage.import_file(data / "other/characters/Fox.glb")
    add_animated_armature("Clip", ACT)
    activate(fox)
    assert_refused("does not look like a humanoid.*b_LeftHand.*Map Bones", ops.retarget, source="Clip")
    ops.map_bones(source="Clip")
    assert ops.retarget() == {"FINISHED"}
