import re

import bpy
import numpy as np
import pytest

from support import hard_clips, jumps, measures, stage
from support.characters import add_lean
from support.rigify import generated_rig
from support.stage import path_of
from surefoot.operators.framework.base import warnings_to
from surefoot.scene.fcurves.contact_curves import read_contacts
from surefoot.scene.fcurves.curves import Curves, assign
from surefoot.scene.fcurves.cycles import make_repeat

pytestmark = pytest.mark.usefixtures("blender")
RATE = 30
JUMP, FLIGHT = jumps.jump(rate=RATE)
ALOFT = slice(FLIGHT.start + 1, FLIGHT.stop - 1)
fix_flight = bpy.ops.surefoot.fix_flight


def add_jumper(motion=None):
    bpy.context.scene.render.fps = RATE
    return add_lean("Jumper", motion or jumps.swerved(JUMP, FLIGHT), "XYZ")


@pytest.mark.parametrize("scale", [1, 0.01, 100])
def test_a_swerve_is_undone_in_any_unit_on_planted_feet_and_the_source_is_kept(scale):
    rig = add_jumper()
    rig.scale, rig.rotation_euler.z = (scale,) * 3, 1
    source, before = stage.action_of(rig), stage.evaluated_legs(rig) / scale
    keys = stage.keys(source)
    for _ in range(2):
        assert fix_flight() == {"FINISHED"}
    after = stage.evaluated_legs(rig) / scale
    assert jumps.off_parabola(path_of(rig)[ALOFT] / scale, RATE) < 0.005
    assert np.abs(after - before)[np.r_[: FLIGHT.start, FLIGHT.stop : len(JUMP)], :, 2:].max() < 0.001
    assert stage.keys(source) == keys and len(bpy.data.actions) == 2
    assert stage.action_of(rig).surefoot.summary.startswith("1 flight, off the parabola 15")


def test_a_true_jump_and_a_range_without_a_flight_get_no_new_action():
    add_jumper(JUMP)
    assert fix_flight() == {"FINISHED"} and len(bpy.data.actions) == 1
    add_jumper()
    assert fix_flight(frame_start=1, frame_end=10) == {"FINISHED"} and len(bpy.data.actions) == 2


def test_gravity_follows_the_stated_size_and_rate():
    rig = add_jumper(JUMP)
    fix_flight(leg_length=0.425)
    assert jumps.off_parabola(path_of(rig)[ALOFT], RATE, gravity=2 * 9.81) < 0.015
    stage.action_of(rig).surefoot.capture_rate = RATE * 2**0.5
    fix_flight(leg_length=0.425)
    assert jumps.off_parabola(path_of(rig)[ALOFT], RATE) < 0.003


@pytest.mark.parametrize("height", [0.5, 2])
def test_a_jump_of_another_height_takes_its_time_and_all_that_follows_moves(height):
    rig = add_jumper(JUMP)
    rig["Blink"] = 0.0
    for frame in (3, 60):
        rig.keyframe_insert('["Blink"]', frame=frame)
    stage.action_of(rig).pose_markers.new("Landed").frame = 55
    before = stage.evaluated_legs(rig)
    for factor in (3, height):
        fix_flight(height=factor)
    action, after, hips = stage.action_of(rig), stage.evaluated_legs(rig), path_of(rig)
    added = len(after) - len(before)
    assert abs(added - 0.5 * RATE * (height**0.5 - 1)) < 1.5 and len(bpy.data.actions) == 2
    assert (hips[:, 2].max() - hips[0, 2]) / (9.81 * 0.5**2 / 8) == pytest.approx(height, rel=0.2)
    assert jumps.off_parabola(hips[ALOFT.start : ALOFT.stop + added], RATE) < 0.015
    assert np.abs(after[-12:] - before[-12:]).max() < 1e-5 and np.abs(after[:12] - before[:12]).max() < 1e-5
    blinks = [key.co.x for key in stage.curve_of(rig, '["Blink"]').keyframe_points]
    assert blinks == [3, 60 + added] and action.pose_markers[0].frame == 55 + added
    planted = read_contacts(rig, action, stage.key_frames(rig)).of("Left")
    assert measures.worst_slide(after, [(0, span) for span in measures.runs(planted)]) < 0.001


def test_a_cycle_with_its_flight_across_the_seam_still_loops():
    motion, flight = jumps.jump(way=(0, 0, 0), rate=RATE, loops=True)
    period = len(motion) - 1
    rig = add_jumper(jumps.swerved(motion, flight)[(np.arange(period + 1) + flight.start + 5) % period])
    for curve in Curves(rig):
        make_repeat(curve, goes_on=False)
    fix_flight()
    assert jumps.off_parabola(path_of(rig, frames=period + np.arange(-3.0, 10)), RATE) < 0.005


@pytest.mark.parametrize("height", [1, 1.8])
def test_a_rigify_rig_gets_keys_on_its_controls(height):
    source, rig = add_jumper(jumps.tucked(jumps.swerved(JUMP, FLIGHT), FLIGHT)), generated_rig()
    bpy.ops.surefoot.retarget(source=source.name)
    before = path_of(rig, "DEF-toe.L")
    bpy.ops.surefoot.check_physics()
    faults = bpy.context.window_manager.surefoot_physics.faults
    assert {"FLIGHT", "SPIN"} <= {fault.kind for fault in faults}
    fix_flight(height=height)
    bpy.ops.surefoot.check_physics()
    after = path_of(rig, "DEF-toe.L")
    assert not {"FLIGHT", "SPIN"} & {fault.kind for fault in faults}
    grounded = np.r_[: FLIGHT.start, FLIGHT.stop - len(JUMP) : 0]
    # Its knees are all but straight at take-off, where the toes may leave the ground a little early.
    assert (np.abs(after[grounded] - before[grounded]).max(axis=0) < (0.001, 0.001, 0.004)).all()


def test_bad_input_is_refused_and_changes_nothing():
    rig = add_jumper()
    for operator in (fix_flight, bpy.ops.surefoot.check_physics):
        stage.assert_refused("0 kg.*Mass", operator, mass=0)
    stage.assert_refused("Friction above 0", bpy.ops.surefoot.check_physics, friction=0)
    stage.assert_refused("holds nothing", fix_flight, frame_start=500)
    hard_clips.carry_by_parent(rig, len(JUMP), speed=0.01)
    stage.assert_refused("old timing", fix_flight, height=2)

    add_jumper()
    bpy.ops.surefoot.detect_contacts()
    for leg in ("Left", "Right"):
        bpy.ops.surefoot.release(leg=leg, frame_start=1, frame_end=len(JUMP))
    stage.assert_refused("Nothing is ever planted", fix_flight)
    add_jumper(JUMP[18:23])
    stage.assert_refused("too short", fix_flight)


@pytest.mark.parametrize("name", ["49_06", "14_31"])
def test_a_cartwheel_and_a_stool_have_no_flight(data, name):
    stage.import_file(data / "bvh" / "cmu_misc" / f"{name}.bvh")
    assert fix_flight() == {"FINISHED"} and len(bpy.data.actions) == 1


def test_the_report_gives_the_cost_and_lists_what_was_left_out():
    rig, warnings = add_jumper(), []
    before = path_of(rig)
    fix_flight()
    told = re.search(r"root moved by up to (\d+) mm", stage.action_of(rig).surefoot.summary)[1]
    leg = measures.norm(np.diff(stage.evaluated_legs(rig, [1])[0, 0, :3], axis=0)).sum()
    assert int(told) == pytest.approx(850 / leg * measures.norm(path_of(rig) - before).max(), abs=3)
    add_jumper(jumps.jump(1, gravity=3, rate=RATE)[0])
    with warnings_to(warnings.append):
        assert fix_flight() == {"FINISHED"} and len(bpy.data.actions) == 3
    assert re.search(r"frames 2\d to 5\d left out", *warnings)


def test_a_body_that_is_afloat_is_left_as_it_is(data):
    bpy.context.scene.render.fps = 24
    rig = stage.import_file(data / "other/game/AnimationLibrary_Godot_Standard.gltf")
    for name in ("Jump_Start", "Jump_Loop", "Swim_Fwd_Loop", "Swim_Idle_Loop"):
        assign(rig, source := next(it for it in bpy.data.actions if it.name.startswith(name)))
        assert fix_flight() == {"FINISHED"} and stage.action_of(rig) == source
