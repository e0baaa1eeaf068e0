"""Clean Feet as an NLA layer."""

import bpy
import numpy as np
import pytest

from support import stage
from support.characters import BODY, add_on_rigify, gap
from support.hard_clips import FRAMES, add_cycle
from support.rigify import LEGS
from support.stage import action_of, assert_refused, evaluated
from surefoot.scene.fcurves.curves import assign, every_curve
from surefoot.solvers.sample_walk import Gait

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
SHORT = Gait(seconds=1.5)


def plain_and_source(rig, frames, bones=BODY, **settings):
    """The poses with Clean Feet and without. The source is left assigned."""
    source, before = action_of(rig), evaluated(rig, bones, frames)
    ops.clean_feet(**settings)
    plain = evaluated(rig, bones, frames)
    ops.compare(before=True)
    bpy.data.actions.remove(rig.surefoot.set_aside)
    assert action_of(rig) == source
    assert gap(plain, before) > 0.002
    return plain, before


def strip_of(rig):
    return rig.animation_data.nla_tracks[-1].strips[0]


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
def test_the_layer_gives_the_plain_result_and_without_influence_the_source(mode):
    rig, _ = stage.add_walk(mode, SHORT)
    stage.retime(rig, 0.4, offset=7.3)
    frames, source = stage.key_frames(rig)[::3], action_of(rig)
    keys, (plain, before) = stage.keys(source), plain_and_source(rig, frames)
    ops.clean_feet(as_layer=True)
    assert gap(evaluated(rig, BODY, frames), plain) < 1e-4
    assert (rig.animation_data.nla_tracks[0].strips[0].action, stage.keys(source)) == (source, keys)
    strip_of(rig).influence = 0
    assert gap(evaluated(rig, BODY, frames), before) < 1e-4


def test_a_keyed_influence_outlives_saving_and_cleaning_again(tmp_path):
    rig, _ = stage.add_walk(gait=SHORT)
    frames = np.array([10.0, 60])
    plain, before = plain_and_source(rig, frames, correct_root=False)
    ops.clean_feet(as_layer=True)
    for frame, influence in zip(frames, (0, 1), strict=True):
        strip_of(rig).influence = influence
        strip_of(rig).keyframe_insert("influence", frame=frame)
    rig = stage.save_and_reopen(tmp_path)
    ops.clean_feet(correct_root=False)
    assert gap(evaluated(rig, BODY, frames), np.array([before[0], plain[1]])) < 1e-4
    assert (len(rig.animation_data.nla_tracks), len(bpy.data.actions)) == (2, 3)


@pytest.mark.parametrize("leave", [ops.remove_layer, lambda: ops.clean_feet(as_layer=False)])
def test_the_way_back_to_one_action(leave):
    rig, _ = stage.add_walk(gait=SHORT)
    frames = stage.key_frames(rig)[::9]
    plain, _ = plain_and_source(rig, frames)
    ops.clean_feet(as_layer=True)
    assert_refused("holds nothing of the clip", frame_start=500, frame_end=600)
    assert gap(evaluated(rig, BODY, frames), plain) < 1e-4
    leave()
    assert gap(evaluated(rig, BODY, frames), plain) < 1e-5
    assert (len(rig.animation_data.nla_tracks), len(bpy.data.actions)) == (0, 2)
    assert_refused("plays no layer", ops.remove_layer)


def test_a_layer_that_was_slid_along_is_cleaned_further_in_a_range():
    rig, _ = stage.add_walk(gait=SHORT)
    source, frames = action_of(rig), np.arange(5.0, 90, 9)
    ops.clean_feet(strength=0.5)
    ops.clean_feet(frame_start=20, frame_end=70)
    plain = evaluated(rig, BODY, frames)
    assign(rig, source)
    ops.clean_feet(strength=0.5, as_layer=True)
    for track in rig.animation_data.nla_tracks:
        track.strips[0].frame_start_ui += 50
    ops.clean_feet(frame_start=20, frame_end=70)
    assert gap(evaluated(rig, BODY, frames + 50), plain) < 1e-4
    assert ops.remove_layer() == {"FINISHED"}


@pytest.mark.parametrize("track", [0, 1])
def test_edits_under_or_in_a_layer_go_on_playing(track):
    rig, _ = stage.add_walk(gait=SHORT)
    frames = stage.key_frames(rig)[::9]
    ops.clean_feet(as_layer=True)
    action = rig.animation_data.nla_tracks[track].strips[0].action
    for curve in (it for it in every_curve(action) if it.data_path.endswith('"Hips"].location')):
        for key in curve.keyframe_points:
            key.co.y += 0.2
    action.update_tag()
    rig.data.bones["LeftLeg"].name = "Shin"
    edited = evaluated(rig, ["Hips", "LeftFoot"], frames)
    assert_refused("holds nothing of the clip", frame_start=500, frame_end=600)
    ops.clean_feet() if track else ops.remove_layer()
    assert gap(evaluated(rig, ["Hips", "LeftFoot"], frames), edited) < (0.03 if track else 1e-4)


def test_a_cycle_in_a_layer_goes_on_repeating():
    rig, _ = add_cycle(in_place=False)
    frames = np.arange(1.0, 4 * FRAMES, 7)
    plain, _ = plain_and_source(rig, frames)
    ops.clean_feet(as_layer=True)
    assert gap(evaluated(rig, BODY, frames), plain) < 1e-4


def test_a_control_rig_takes_a_layer():
    rig, bones = add_on_rigify(Gait(seconds=1.2, rate=30)), [name for leg in LEGS for name in leg]
    frames = stage.key_frames(rig)[::4]
    plain, _ = plain_and_source(rig, frames, bones, floor="HEIGHT", floor_height=0.02)
    ops.clean_feet(floor="HEIGHT", floor_height=0.02, as_layer=True)
    assert gap(evaluated(rig, bones, frames), plain) < 1e-4
