"""Which actions Retarget reads, and which it makes, keeps and replaces."""

from dataclasses import replace

import bpy
import pytest
from numpy.testing import assert_allclose

from support import stage
from support.acting import (
    STROLL,
    acting,
)
from support.characters import add_bone
from support.retargeting import ACT, FRAMES, HERO, assert_follows
from support.stage import action_of, activate
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.contact_curves import read_contacts
from surefoot.scene.fcurves.curves import assign
from surefoot.scene.rig.armature import create_armature

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot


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
