import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import measures, stage
from support.stage import action_of
from surefoot.solvers.sample_walk import Gait

pytestmark = pytest.mark.usefixtures("blender")


def clean(**settings):
    assert bpy.ops.surefoot.clean_feet(**settings) == {"FINISHED"}


def assert_holds(rig, plants, frames=None):
    assert measures.worst_slide(measures.at_human_size(stage.evaluated_legs(rig, frames)), plants) < 0.001


@pytest.mark.parametrize("rotation_mode", ["QUATERNION", "AXIS_ANGLE", "XYZ", "ZYX"])
@pytest.mark.parametrize("mode", ["OBJECT", "POSE"])
def test_writes_a_new_action_whose_feet_hold(rotation_mode, mode):
    rig, plants = stage.add_walk(rotation_mode)
    bpy.ops.object.mode_set(mode=mode)
    source, keys, before = action_of(rig), stage.keys(action_of(rig)), stage.evaluated_legs(rig)
    clean()
    result, after = action_of(rig), stage.evaluated_legs(rig)
    assert measures.worst_slide(after, plants) < 0.001 < 0.05 < measures.worst_slide(before, plants)
    assert measures.added_jerk(after, before, 60) < 0.006
    assert result != source and result.use_fake_user and source.use_fake_user
    assert stage.keys(source) == keys
    assert tuple(result.frame_range) == tuple(source.frame_range)
    assert (rig.mode, rig.pose.bones["LeftLeg"].rotation_mode) == (mode, rotation_mode)


def test_other_channels_are_carried_over_untouched():
    rig, _ = stage.add_walk()
    rig["blink"] = 0.5
    rig.keyframe_insert('["blink"]', frame=7)
    before = stage.keys(action_of(rig))
    clean()
    after = stage.keys(action_of(rig))
    changed = {path for path, index in before if before[path, index] != after[path, index]}
    legs = {f'pose.bones["{bone}"].rotation_quaternion' for leg in stage.LEG_BONES for bone in leg}
    assert changed == legs | {'pose.bones["Hips"].location'}


def test_says_what_it_did_and_lists_the_plants_worst_first():
    rig, _ = stage.add_walk()
    clean()
    record = action_of(rig).surefoot
    slides = [plant.slide_before for plant in record.plants]
    assert slides == sorted(slides, reverse=True)
    assert record.summary.startswith(
        f"{len(slides)} plants locked, worst slide {1000 * slides[0]:.0f} mm -> 0.0 mm"
    )
    assert "root moved" in record.summary
    record.active_plant = 2
    assert record.plants[2].first < bpy.context.scene.frame_current < record.plants[2].last


def test_a_clip_in_slow_motion_is_taken_at_its_true_rate():
    bpy.context.scene.render.fps = 24
    rig, plants = stage.add_walk(gait=Gait(seconds=3, rate=120))
    clean()
    assert "120 Hz" in action_of(rig).surefoot.summary
    assert_holds(rig, plants)
    action_of(rig).surefoot.capture_rate = 100
    clean()
    assert "100 Hz" in action_of(rig).surefoot.summary
    assert action_of(rig).surefoot.capture_rate == 100


def test_keys_between_frames_stay_where_they_are():
    bpy.context.scene.render.fps = 24
    rig, plants = stage.add_walk()
    stage.retime(rig, 0.4)
    frames = stage.key_frames(rig)
    clean()
    assert np.array_equal(stage.key_frames(rig), frames)
    assert_holds(rig, plants)


@pytest.mark.parametrize("scale", [(0.01, 0.01, 0.01), (-1, 1, 1), (1.2, 0.9, 1)])
def test_on_a_transformed_and_drifting_object(scale):
    rig, plants = stage.add_walk()
    rig.scale, rig.rotation_euler.z = scale, 1
    for frame, x in ((1, 0), (180, 0.5 * scale[0])):
        rig.location.x = x
        rig.keyframe_insert("location", frame=frame)
    clean()
    assert_holds(rig, plants)


def test_over_an_nla_strip_and_beside_a_constrained_head():
    rig, plants = stage.add_walk()
    rig.animation_data.nla_tracks.new().strips.new("Under", 1, action_of(rig).copy())
    stage.remove_curves(rig, lambda path: "Left" in path or "location" in path)
    rig.pose.bones["Head"].constraints.new("DAMPED_TRACK").target = stage.add_empty()
    clean()
    assert_holds(rig, plants)


def test_settings_reach_the_solver():
    rig, plants = stage.add_walk()
    before = stage.evaluated_legs(rig)
    clean(floor="HEIGHT", floor_height=0.25)
    assert_allclose(measures.plant_heights(stage.evaluated_legs(rig), plants), 0.25, atol=0.002)
    clean(correct_root=False)
    assert_allclose(stage.evaluated_legs(rig)[:, :, 0], before[:, :, 0], atol=1e-6)
    clean(strength=0)
    assert_allclose(stage.evaluated_legs(rig), before, atol=1e-5)
    clean(frame_start=60)
    assert "1 only eased" in action_of(rig).surefoot.summary
    change = measures.norm(stage.evaluated_legs(rig) - before).max(axis=(1, 2))
    assert change[:59].max() < 1e-5 < 0.02 < change[-1]


def test_a_clip_with_no_plants_is_a_success_that_changes_nothing():
    rig, _ = stage.add_walk()
    rig.rotation_euler.x = np.pi / 2
    before = stage.snapshot()
    clean()
    assert stage.snapshot() == before


def test_legs_chosen_by_hand_are_used_and_survive_renaming():
    rig, plants = stage.add_walk()
    bpy.ops.surefoot.add_leg()
    leg = rig.surefoot.legs["Left"]
    leg.upper, leg.lower, leg.end, leg.digit = stage.LEG_BONES[0]
    rig.data.bones["LeftFoot"].name = 'odd "name"'
    assert leg.end == 'odd "name"'
    clean()
    rig.data.bones['odd "name"'].name = "LeftFoot"
    assert {plant.name for plant in action_of(rig).surefoot.plants} == {"Left"}
    assert_holds(rig, [plant for plant in plants if plant[0] == 0])
    bpy.ops.surefoot.find_legs()
    assert [leg.lower for leg in rig.surefoot.legs] == ["LeftLeg", "RightLeg"]
    bpy.ops.surefoot.remove_leg(index=0)
    assert [leg.name for leg in rig.surefoot.legs] == ["Right"]
