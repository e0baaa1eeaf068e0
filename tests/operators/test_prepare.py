from dataclasses import replace

import bpy
import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from support import characters, measures, rigify, stage
from support.characters import BODY, add_lean, add_skin, add_walker, gap, shown_vertices, walk_of
from support.figures import legs_of, on_the_spot
from support.measures import norm
from support.stage import action_of, evaluated, evaluated_legs, key_frames
from surefoot.scene.fcurves.contact_curves import read_contacts
from surefoot.scene.fcurves.curves import Curves, assign, set_keys
from surefoot.solvers.animation import Motion, concatenate
from surefoot.solvers.sample_walk import Gait, sample_walk

ops = bpy.ops.surefoot
CMU = 0.0254 / 0.45
GAIT = Gait(seconds=2.5, rate=120, turn=0.4)


@pytest.fixture(autouse=True)
def at_24_fps(blender):
    bpy.context.scene.render.fps = 24


def add_capture():
    """As a CMU file arrives: 120 Hz on whole frames, some 30 units tall, and after a T-pose."""
    walk = walk_of(GAIT)
    clip, old = concatenate([Motion.at_rest(walk.skeleton, 1, 120), walk]), walk.skeleton
    skeleton = replace(old, rest_heads=old.rest_heads / CMU, lengths=old.lengths / CMU)
    return add_lean("Take", replace(clip, skeleton=skeleton, locations=clip.locations / CMU), "ZYX")


def worst_slide(rig, bones=stage.LEG_BONES):
    frames = key_frames(rig)
    plants = measures.true_plants(read_contacts(rig, action_of(rig), frames))
    assert len(plants) > 1
    return measures.worst_slide(measures.at_human_size(evaluated_legs(rig, frames, bones)), plants)


@pytest.mark.parametrize(("fps", "base"), [(30, 1.001), (144, 1)])
def test_gives_true_time_and_size_without_the_t_pose(fps, base):
    render, rig = bpy.context.scene.render, add_capture()
    render.fps, render.fps_base = fps, base
    source = action_of(rig)
    keys = stage.keys(source)
    ops.prepare_clip(capture_rate=120 * (fps > 120))
    frames, truth = key_frames(rig), CubicSpline(np.arange(300) / 120, legs_of(walk_of(GAIT)))
    assert frames.tolist() == list(range(1, int(299 / 120 * fps / base) + 2))
    frames = frames[:: fps // 10]
    errors = norm(evaluated_legs(rig, frames) - truth((frames - 1) * base / fps))
    assert errors.mean() < 0.002 and errors.max() < 0.02
    assert action_of(rig).surefoot.capture_rate == pytest.approx(fps / base)
    assert stage.keys(source) == keys


def test_each_part_can_be_left_out_and_nothing_compounds():
    rig = add_capture()
    before = evaluated(rig, BODY, [1, 2, 100, 101])
    ops.prepare_clip(resample=False, real_size=False)
    assert gap(evaluated(rig, BODY, [1, 99]), before[[1, 2]]) < 1e-4
    assert action_of(rig).surefoot.capture_rate == 120
    ops.prepare_clip(drop_t_pose=False, real_size=False)
    assert gap(evaluated(rig, BODY, [1]), before[:1]) < 1e-4 and len(key_frames(rig)) == 61
    ops.prepare_clip()
    first = stage.keys(action_of(rig))
    ops.prepare_clip()
    assert stage.keys(action_of(rig)) == first and len(bpy.data.actions) == 2
    assert tuple(rig.scale) == pytest.approx((CMU,) * 3)
    for _ in range(2):
        ops.prepare_clip(leg_length=0.5)
        assert tuple(rig.scale) == pytest.approx((CMU * 0.5 / 0.85,) * 3)


def test_locked_feet_stay_still_and_contacts_follow():
    rig, fps = add_capture(), 25
    bpy.context.scene.render.fps = fps
    ops.clean_feet()
    old = read_contacts(rig, action_of(rig), key_frames(rig))
    ops.prepare_clip()
    frames = key_frames(rig)
    new = read_contacts(rig, action_of(rig), frames)
    assert (new.planted == old.planted[1 + np.rint((frames - 1) * 120 / fps).astype(int)]).mean() > 0.98
    assert worst_slide(rig) < 0.0005


def test_locked_feet_stay_still_on_a_control_rig():
    rig = characters.add_on_rigify(Gait(seconds=0.8, rate=40, period=0.7))
    rigify.set_switch(rig, "IK_FK", 1)
    ops.prepare_clip(capture_rate=40)
    assert worst_slide(rig, rigify.LEGS) < 0.001


def test_other_curves_and_markers_are_retimed():
    rig = add_capture()
    rig["Blink"] = rig["Breath"] = 0.0
    frames, action = key_frames(rig), action_of(rig)
    set_keys(
        Curves(rig).new('["Blink"]', 0, "Face"),
        np.array([1, 2, 122, 301]),
        np.array([9, 0, 1, 2]),
        "CONSTANT",
    )
    set_keys(Curves(rig).new('["Breath"]', 0, "Face"), frames, frames + np.sin(frames * 1.3))
    set_keys(Curves(rig).new("location", 0, "Object"), np.array([2, 242]), np.array([0, 10]))
    action.pose_markers.new("Step").frame = 242
    ops.prepare_clip(real_size=False)
    assert [stage.curve_of(rig, '["Blink"]').evaluate(frame) for frame in (1, 24.9, 25)] == [0, 0, 1]
    assert stage.curve_of(rig, '["Breath"]').evaluate(25) == pytest.approx(122, abs=0.02)
    assert stage.curve_of(rig, "location").evaluate(25) == pytest.approx(5, abs=1e-3)
    assert action_of(rig).pose_markers[0].frame == 49
    assert tuple(action_of(rig).frame_range) == (1, 60)


@pytest.mark.parametrize(
    ("add", "is_child"),
    [(add_walker, True), (characters.add_on_keyed_object, True), (characters.add_hung, False)],
)
def test_the_skin_and_the_source_are_scaled_alike(add, is_child):
    rig = add()
    skin, source, frames = add_skin(rig, is_child=is_child), action_of(rig), [1, 30, 60]
    before, pivot = shown_vertices(skin, frames), rig.matrix_world.translation * (add is characters.add_hung)
    for leg in (2.0, 0.425):
        ops.prepare_clip(leg_length=leg)
    assign(rig, source)
    assert norm(shown_vertices(skin, frames) - (before + pivot) / 2).max() < 1e-4


def test_a_loop_still_repeats_and_gets_its_travel_back():
    rig = add_walker(Gait(seconds=3, rate=60, period=1.07))
    action_of(rig).surefoot.capture_rate = 60
    ops.make_loop()
    ops.in_place()
    ops.prepare_clip(leg_length=0.425)
    ops.restore_travel()
    period = len(key_frames(rig)) - 1
    laps = [evaluated(rig, BODY, np.arange(1, period, 6) + lap * period)[..., :3, 3] for lap in (0, 2)]
    assert period == round(1.07 * 24)
    assert norm(laps[1] - laps[0] - (0, -1.2, 0)).max() < 0.01


def test_a_game_cycle_still_ends_in_its_first_pose():
    rig = add_lean("Cycle", sample_walk(Gait(seconds=3, rate=30, period=1.1))[0][33:67])
    ops.prepare_clip(capture_rate=30)
    first, last = evaluated(rig, BODY, key_frames(rig)[[0, -1]])
    assert np.abs((last - first)[:, :3, :3]).max() < 1e-4
    assert not any(curve.modifiers for curve in Curves(rig))


def test_says_when_the_rate_cannot_be_told(capfd):
    rig = add_lean("Idle", on_the_spot(0.01 * np.sin(np.arange(121) / 20)))
    before = stage.snapshot()
    ops.prepare_clip()
    assert "steps do not show the capture rate" in "".join(capfd.readouterr())
    assert stage.snapshot() == before
    ops.prepare_clip(capture_rate=120)
    assert len(key_frames(rig)) == 25


def test_a_rate_that_is_entered_afterwards_counts_for_the_source():
    rig = add_capture()
    ops.prepare_clip(capture_rate=60)
    ops.prepare_clip()
    assert len(key_frames(rig)) == 120
    action_of(rig).surefoot.capture_rate = 48  # It still plays at half its speed.
    ops.prepare_clip()
    assert len(key_frames(rig)) == 60 and len(bpy.data.actions) == 2


def test_what_bones_follow_is_not_left_behind():
    rig, target = add_capture(), stage.add_empty("Gaze")
    target.keyframe_insert("location", frame=121)
    rig.pose.bones["Head"].constraints.new("DAMPED_TRACK").target = target
    stage.assert_refused('follow "Gaze"', ops.prepare_clip)
    target.parent = rig
    ops.prepare_clip()
    assert key_frames(target) == pytest.approx([25], abs=0.3)


def test_bad_input_changes_nothing():
    rig = add_walker()
    stage.assert_refused("too low", ops.prepare_clip, capture_rate=1)
    stage.assert_refused("check both rates", ops.prepare_clip, capture_rate=2000, leg_length=2)
    rig.constraints.new("COPY_SCALE").target = stage.add_empty()
    stage.assert_refused("turn Real Size off", ops.prepare_clip, leg_length=2)
    assert tuple(rig.scale) == (1, 1, 1)


def test_a_cmu_file_as_blender_imports_it(data):
    rig = stage.import_file(data / "bvh/cmu_misc/02_01.bvh")
    before = evaluated_legs(rig, key_frames(rig)[1::5]) * CMU
    ops.prepare_clip()
    assert norm(evaluated_legs(rig) - before).mean() < 0.003


def test_a_giant_keeps_its_size():
    rig = characters.add_from_fbx()
    rig.scale *= 1.75
    height = evaluated(rig, ["Head"], [1])[0, 0, 2, 3]
    ops.prepare_clip()
    assert height > 2.3 and evaluated(rig, ["Head"], [1])[0, 0, 2, 3] == pytest.approx(height, abs=0.01)
