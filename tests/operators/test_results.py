"""Running a job again: nothing piles up, and no edit is lost."""

import bpy
import pytest
from numpy.testing import assert_allclose

from support import measures, stage
from support.stage import action_of

pytestmark = pytest.mark.usefixtures("blender")

operators = bpy.ops.surefoot
LEFT_BALL = '["Planted Left Ball"]'


def names():
    return sorted(action.name for action in bpy.data.actions)


def test_trying_settings_starts_again_from_the_source(tmp_path):
    rig, _ = stage.add_walk()
    operators.clean_feet()
    first = stage.keys(action_of(rig))
    operators.clean_feet(strength=0.5, correct_root=False)
    rig.name, bpy.data.actions["Walk"].name = "Renamed", "Take"
    rig = stage.save_and_reopen(tmp_path)
    operators.clean_feet()
    assert stage.keys(action_of(rig)) == first
    assert names() == ["Take", "Walk clean"]


@pytest.mark.parametrize("edit", ["value", "interpolation", "new curve", "lost curve", "leg value", "marker"])
def test_an_edited_result_is_kept_and_becomes_the_input(edit):
    rig, _ = stage.add_walk()
    operators.clean_feet()
    edited = action_of(rig)
    key = stage.curve_of(rig, 'pose.bones["Head"].location').keyframe_points[5]
    if edit == "value":
        key.co.y += 0.1
    elif edit == "interpolation":
        key.interpolation = "CONSTANT"
    elif edit == "leg value":
        stage.curve_of(rig, 'pose.bones["LeftLeg"].rotation_quaternion').keyframe_points[5].co.y += 0.01
    elif edit == "lost curve":
        stage.remove_curves(rig, lambda path: path == 'pose.bones["Head"].scale')
    elif edit == "new curve":
        rig.keyframe_insert("color", frame=3)
    else:
        edited.pose_markers.new("Here")
    operators.clean_feet()
    assert action_of(rig).surefoot.source == edited
    assert len(names()) == 3


def test_another_frame_range_adds_to_the_result():
    rig, _ = stage.add_walk()
    operators.clean_feet(frame_start=1, frame_end=90)
    operators.clean_feet(frame_start=1, frame_end=90)
    first = action_of(rig)
    operators.clean_feet(frame_start=91, frame_end=180)
    assert action_of(rig).surefoot.source == first
    assert len(names()) == 3


def test_a_result_in_use_elsewhere_is_not_deleted():
    rig, _ = stage.add_walk()
    operators.clean_feet()
    track = rig.animation_data.nla_tracks.new()
    strip, track.mute = track.strips.new("Kept", 1, action_of(rig)), True
    operators.clean_feet(strength=0.5)
    assert strip.action not in (None, action_of(rig))


@pytest.mark.parametrize("set_up", ["asset", "frame range", "property"])
def test_a_result_that_the_user_has_set_up_is_not_deleted(set_up):
    rig, _ = stage.add_walk()
    operators.clean_feet()
    if set_up == "asset":
        action_of(rig).asset_mark()
    elif set_up == "frame range":
        action_of(rig).use_frame_range = True
    else:
        action_of(rig)["note"] = "approved"
    operators.clean_feet()
    assert action_of(rig).surefoot.source.name == "Walk"
    assert len(names()) == 3


def test_on_a_library_override(tmp_path):
    rig, plants = stage.add_walk()
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {rig})
    stage.new_scene()
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, loaded):
        loaded.objects = ["Walk"]
    scene, layer = bpy.context.scene, bpy.context.view_layer
    scene.collection.objects.link(loaded.objects[0])
    layer.objects.active = loaded.objects[0].override_hierarchy_create(scene, layer, do_fully_editable=True)
    operators.clean_feet()
    rig = stage.save_and_reopen(tmp_path)
    assert measures.worst_slide(stage.evaluated_legs(rig), plants) < 0.001
    operators.clean_feet(strength=0.5)
    assert names() == ["Walk", "Walk clean"]


def test_before_shows_the_source_even_in_channels_that_it_does_not_key():
    rig, _ = stage.add_walk()
    stage.remove_curves(rig, lambda path: "ToeBase" in path or "Foot" in path)
    bones = [bone.name for bone in rig.pose.bones]
    before = stage.evaluated(rig, bones)
    operators.clean_feet()
    after, keys = stage.evaluated(rig, bones), stage.keys(action_of(rig))
    bpy.context.scene.frame_set(25)
    for show_before, expected in ((True, before), (False, after), (True, before)):
        operators.compare(before=show_before)
        assert_allclose(stage.evaluated(rig, bones), expected, atol=1e-6)
    operators.clean_feet()
    assert stage.keys(action_of(rig)) == keys
    assert names() == ["Walk", "Walk clean"]


def test_detect_contacts_keys_steps_and_leaves_the_pose():
    rig, plants = stage.add_walk()
    source = stage.keys(action_of(rig))
    operators.detect_contacts(tolerance=0.5)
    operators.detect_contacts()
    assert names() == ["Walk", "Walk contacts"]
    assert source.items() < stage.keys(action_of(rig)).items()
    curve = stage.curve_of(rig, LEFT_BALL)
    assert {(key.interpolation, key.co.y, key.type) for key in curve.keyframe_points} == {
        ("CONSTANT", 1, "JITTER"),
        ("CONSTANT", 0, "KEYFRAME"),
    }
    for span in (span for side, span in plants if side == 0):
        bpy.context.scene.frame_set((span.start + span.stop) // 2)
        assert rig["Planted Left Ball"]


@pytest.mark.parametrize("first", [operators.detect_contacts, operators.clean_feet])
def test_release_and_plant_are_respected_run_after_run(first):
    rig, plants = stage.add_walk()
    side, span = plants[1]
    first()
    operators.release(leg="Left", frame_start=span.start - 20, frame_end=span.stop + 10)
    for _ in range(2):
        operators.clean_feet(correct_root=False)
        assert measures.worst_slide(stage.evaluated_legs(rig), [(side, span)]) > 0.03
    operators.plant(leg="Left", part="BALL", frame_start=span.start + 1, frame_end=span.stop)
    operators.clean_feet()
    assert measures.worst_slide(stage.evaluated_legs(rig), [(side, span)]) < 0.001
    assert stage.curve_of(rig, '["Planted Left Heel"]').evaluate(span.start + 5) == 0


def test_keys_moved_in_the_dope_sheet_are_respected():
    rig, _ = stage.add_walk()
    operators.clean_feet()
    lift = [key for key in stage.curve_of(rig, LEFT_BALL).keyframe_points if key.co.y == 0][1]
    lift.co.x -= 4
    frame = lift.co.x
    operators.clean_feet()
    assert frame - 1 in [plant.last for plant in action_of(rig).surefoot.plants]
    assert names() == ["Walk", "Walk clean"]


def test_detecting_again_after_cleaning_goes_by_the_source_and_keeps_edits():
    rig, _ = stage.add_walk()
    operators.detect_contacts(tolerance=0.4)
    strict = stage.keys(action_of(rig))[LEFT_BALL, 0]
    rig.animation_data.action = bpy.data.actions["Walk"]
    operators.clean_feet()
    operators.detect_contacts(tolerance=0.4)
    operators.clean_feet()
    assert stage.keys(action_of(rig))[LEFT_BALL, 0] == strict
    assert action_of(rig).surefoot.source.name == "Walk"
    assert len(names()) == 3

    operators.release(leg="Left", frame_start=1, frame_end=90)
    edited, keys = action_of(rig), stage.keys(action_of(rig))
    operators.detect_contacts()
    assert action_of(rig) != edited
    assert stage.keys(edited) == keys


def test_an_appended_character_brings_its_legs_result_and_source(tmp_path):
    rig, _ = stage.add_walk()
    operators.clean_feet()
    first = stage.keys(action_of(rig))
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {rig})
    stage.new_scene()
    with bpy.data.libraries.load(str(tmp_path / "library.blend")) as (_, loaded):
        loaded.objects = ["Walk"]
    (rig,) = loaded.objects
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    assert [leg.end for leg in rig.surefoot.legs] == ["LeftFoot", "RightFoot"]
    operators.clean_feet()
    assert stage.keys(action_of(rig)) == first
    assert names() == ["Walk", "Walk clean"]
