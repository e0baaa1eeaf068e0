import bpy
import numpy as np
import pytest

from support import measures, rigify, stage
from support.characters import write_placement
from support.figures import named_skeleton
from support.noise import jittered
from support.stage import action_of
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.clip.keyed import read_keyed_clip
from surefoot.scene.fcurves.contact_curves import read_contacts, write_contacts
from surefoot.scene.fcurves.curves import assign, every_curve, set_points
from surefoot.scene.fcurves.cycles import make_repeat
from surefoot.solvers.animation import Motion
from surefoot.solvers.sample_walk import Gait, sample_walk

pytestmark = pytest.mark.usefixtures("blender")
WALK, CONTACTS = sample_walk(Gait(seconds=0.75))
FRAMES = np.arange(1.0, len(WALK) + 1)
PLANTS = measures.true_plants(CONTACTS)


def reduce_keys(**settings):
    assert bpy.ops.surefoot.reduce_keys(**settings) == {"FINISHED"}


def add_walk(rotation_mode="XYZ", motion=WALK):
    rig = add_animated_armature("Walk", motion, rotation_mode)
    stage.remove_curves(rig, lambda path: path.endswith("scale"))
    write_contacts(rig, CONTACTS, FRAMES)
    return rig


def add_arm(angles):
    """Three bones, of which the second turns about X."""
    rig = add_animated_armature(
        "Arm", Motion.at_rest(named_skeleton("Base>Arm>Claw"), len(angles), 60), "XYZ"
    )
    curve = stage.curve_of(rig, 'pose.bones["Arm"].rotation_euler')
    set_points(curve, "co", np.column_stack([np.arange(len(angles)) + 1, angles]))
    return rig, curve.data_path


def count(rig):
    return sum(len(curve.keyframe_points) for curve in every_curve(action_of(rig)))


def points(rig, names, frames):
    """(frames, bones, 2, 3): heads and tails, as Blender shows them."""
    matrices, lengths = stage.evaluated(rig, names, frames), [[rig.data.bones[name].length] for name in names]
    return np.stack([matrices[..., :3, 3], matrices[..., :3, 3] + lengths * matrices[..., :3, 1]], axis=2)


def errors_of_reducing(rig, frames=FRAMES, names=WALK.skeleton.names, legs=stage.LEG_BONES, **settings):
    """In millimetres on a leg of 0.85 m: those of all points (frames, bones, 2), and of planted balls."""
    before = points(rig, names, frames)
    reduce_keys(**settings)
    leg = measures.norm(np.diff(before[0, [names.index(name) for name in legs[0][:3]], 0], axis=0)).sum()
    errors = measures.norm(points(rig, names, frames) - before) * 850 / leg
    planted = [
        errors[(frames > span.start) & (frames <= span.stop), names.index(legs[side][-1]), 0]
        for side, span in PLANTS
    ]
    return errors, np.concatenate(planted)


@pytest.mark.parametrize(("rotation_mode", "tolerance"), [("QUATERNION", 2), ("ZXY", 20)])
def test_few_keys_keep_the_pose_within_the_tolerance(rotation_mode, tolerance):
    rig = add_walk(rotation_mode)
    rig.scale, rig.rotation_euler = (0.01, 0.01, 0.01), (0, 0, 1)
    source, keys, before = action_of(rig), stage.keys(action_of(rig)), count(rig)
    errors, planted = errors_of_reducing(rig, tolerance=tolerance)
    assert tolerance / 4 < errors.max() < tolerance and planted.max() < 1
    assert count(rig) < before / 5 and stage.keys(source) == keys
    assert np.array_equal(read_contacts(rig, action_of(rig), FRAMES).planted, CONTACTS.planted)
    reported = float(action_of(rig).surefoot.summary.split("error ")[1].split()[0])
    assert reported == pytest.approx(errors.max(), rel=0.06)


def test_a_swing_gets_flat_keys_at_its_extremes_and_full_turns_cost_none():
    frames = np.arange(121)
    rig, path = add_arm(np.cos(frames * np.pi / 30) + 2 * np.pi * (frames > 50))
    reduce_keys(tolerance=100)
    keys = stage.curve_of(rig, path).keyframe_points
    assert [key.co.x for key in keys] == [1, 31, 61, 91, 121]
    assert {(key.interpolation, key.handle_left_type) for key in keys} == {("BEZIER", "ALIGNED")}
    assert all(key.handle_right.y == pytest.approx(key.co.y, abs=1e-4) for key in keys[1:-1])
    assert len(stage.curve_of(rig, 'pose.bones["Claw"].location').keyframe_points) == 1


def test_the_motion_after_a_jump_does_not_overshoot():
    rig, path = add_arm(np.r_[-2, np.arange(30) / 20])
    reduce_keys()
    assert stage.curve_of(rig, path).evaluate(2.5) == pytest.approx(0.025, abs=0.002)


def test_a_cycle_goes_on_repeating_and_has_no_kink_at_its_seam():
    rig, path = add_arm(np.cos(np.arange(31) * np.pi / 15 + 0.3))
    make_repeat(stage.curve_of(rig, path), goes_on=False)
    reduce_keys()
    curve = stage.curve_of(rig, path)
    before, seam, after = (curve.evaluate(frame) for frame in (60.9, 61, 61.1))
    assert len(curve.keyframe_points) < 12 and seam == pytest.approx(np.cos(0.3))
    assert after - seam == pytest.approx(seam - before, abs=0.001)


def test_travel_on_a_parented_object_is_reduced():
    rig = add_walk()
    write_placement(rig, WALK.carried(np.outer(np.sin(FRAMES / 10), (0.1, 0.2, 0))).placement, FRAMES)
    rig.parent = stage.add_empty()
    rig.parent.rotation_euler, rig.parent.scale = (0, 0, 1), (20, 20, 20)
    errors, planted = errors_of_reducing(rig)
    assert errors.max() < 5 and planted.max() < 1
    assert 2 < len(stage.curve_of(rig, "location").keyframe_points) < 20


def test_a_rerun_starts_from_the_source_and_the_capture_rate_stays_true():
    rig, _ = add_arm(np.sin(np.arange(121) / 20))
    stage.retime(rig, 0.25)
    source = action_of(rig)
    source.surefoot.capture_rate = 120
    reduce_keys(tolerance=0.1)
    write_contacts(rig, CONTACTS, FRAMES)
    for tolerance in (20, 50):
        reduce_keys(tolerance=tolerance)
        clip = read_keyed_clip(rig, action_of(rig).surefoot.capture_rate)
        assert len(clip.frames) < 121 and clip.motion.seconds[-1] == pytest.approx(1)
        assert action_of(rig).surefoot.source == source and len(bpy.data.actions) == 2
    assert np.array_equal(read_contacts(rig, action_of(rig), FRAMES[:30]).planted, CONTACTS.planted[:30])


def test_curves_with_modifiers_and_other_channels_are_left_alone():
    rig, path = add_arm(np.sin(np.arange(60) / 10))
    stage.curve_of(rig, path).modifiers.new("NOISE")
    rig["Blink"] = 0.0
    for frame in range(1, 9):
        rig.keyframe_insert('["Blink"]', frame=frame)
    before = stage.keys(action_of(rig))
    reduce_keys()
    after = stage.keys(action_of(rig))
    assert after != before and all(after[key] == before[key] for key in ((path, 0), ('["Blink"]', 0)))


def test_a_noisy_clip_does_not_wobble_between_frames_and_other_jobs_take_it(tmp_path):
    rig = add_walk(motion=jittered(WALK, 0.05))
    errors, planted = errors_of_reducing(rig, FRAMES[:-1] + 0.5)
    assert errors.max() < 7 and planted.max() < 1.5
    reduced, legs = action_of(rig), stage.evaluated_legs(rig, FRAMES)
    bpy.ops.surefoot.denoise()
    assert np.abs(stage.evaluated_legs(rig, FRAMES) - legs).max() < 0.005
    assign(rig, reduced)
    bpy.ops.surefoot.clean_feet()
    assert measures.worst_slide(stage.evaluated_legs(rig, FRAMES), PLANTS) < 0.0003
    assign(rig, reduced)
    bpy.ops.surefoot.export(filepath=str(tmp_path / "walk.bvh"))
    stage.new_scene()
    again = stage.import_file(tmp_path / "walk.bvh")
    assert np.abs(stage.evaluated_legs(again) - legs).max() < 0.0002


def test_bad_input_is_refused_and_sparse_keys_are_a_success():
    rig, path = add_arm(np.zeros(2))
    stage.assert_refused("too short", bpy.ops.surefoot.reduce_keys)
    rig, path = add_arm(np.where(np.arange(9) == 4, np.nan, 0))
    stage.assert_refused("not a number at frame 5", bpy.ops.surefoot.reduce_keys)
    rig, path = add_arm(np.array([0, 1, -1, 1, 0]))
    stage.remove_curves(rig, lambda other: other != path)
    source = action_of(rig)
    reduce_keys()
    assert action_of(rig) == source


def test_an_error_that_a_driver_magnifies_is_held_to_the_tolerance():
    rig, path = add_arm(0.2 * np.sin(FRAMES / 4))
    stage.remove_curves(rig, lambda other: other != path)
    driver = rig.pose.bones["Claw"].driver_add("rotation_euler", 0).driver
    target = driver.variables.new().targets[0]
    target.id, target.data_path, driver.expression = rig, f"{path}[0]", "30 * max(var - 0.12, 0)"
    before = points(rig, ["Claw"], FRAMES)
    reduce_keys(tolerance=17)
    # Half the rig's extent of 1 stands in for a leg.
    assert 0.002 < measures.norm(points(rig, ["Claw"], FRAMES) - before).max() < 0.017 * 0.5 / 0.85
    assert len(bpy.data.actions) == 2


def test_the_controls_of_a_rigify_rig_are_reduced():
    rig, frames = rigify.generated_rig(), FRAMES[:24]
    torso, head = rig.pose.bones["torso"], rig.pose.bones["head"]
    for frame, shake in zip(frames, np.random.default_rng(0).normal(0, 0.001, (24, 4)), strict=True):
        torso.location = 0.1 * np.sin(frame / 5), 0, 0.02 * np.cos(frame / 4) - 0.06
        head.rotation_quaternion = np.array([1, 0.2 * np.sin(frame / 9), 0, 0]) + shake
        torso.keyframe_insert("location", frame=frame)
        head.keyframe_insert("rotation_quaternion", frame=frame)
    skin = [bone.name for bone in rig.data.bones if bone.use_deform]
    errors, planted = errors_of_reducing(rig, frames, skin, rigify.LEGS)
    assert 1 < errors.max() < 5 and planted.max() < 1
    # The head's constraints lead down the spine, but its shake moves nothing but the head.
    assert max(len(curve.keyframe_points) for curve in every_curve(action_of(rig))) < 8
