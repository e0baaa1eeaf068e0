from dataclasses import replace

import bpy
import numpy as np
import pytest

from support import characters, stage
from support.characters import BODY, add_bone, add_skin, add_walker, gap, shown_object, shown_vertices
from support.figures import swaying_idle
from support.measures import norm
from support.rigify import generated_rig
from support.stage import action_of, assert_refused, evaluated, key_frames
from surefoot.scene.clip.clips import read_clip
from surefoot.scene.fcurves.contact_curves import read_contacts
from surefoot.scene.fcurves.curves import assign
from surefoot.solvers.animation import moved
from surefoot.solvers.contacts.comparison import compare
from surefoot.solvers.contacts.metrics import ContactGeometry
from surefoot.solvers.sample_walk import Gait, sample_walk, with_skating

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
EXACT = 1e-4
BRIEF = Gait(seconds=0.5, rate=30, turn=0.6)
RIGS = {
    "from FBX": characters.add_from_fbx,
    "keyed object": characters.add_on_keyed_object,
    "hung": characters.add_hung,
}


@pytest.fixture(autouse=True)
def at_30_fps(blender):
    bpy.context.scene.render.fps = 30


def bearer(rig, to, frames):
    return evaluated(rig, ["root"], frames)[:, 0] if to == "ROOT" else shown_object(rig, frames)


def level_range(matrices):
    return norm(np.ptp(matrices[:, 0, :2, 3], axis=0))


@pytest.mark.parametrize(
    ("kind", "to"),
    [("from FBX", "ROOT"), ("keyed object", "ROOT"), ("keyed object", "OBJECT"), ("hung", "OBJECT")],
)
def test_extracts_takes_out_and_reverses_both(kind, to):
    rig = RIGS[kind]()
    frames, source = key_frames(rig)[::9], action_of(rig)
    before, keys, skin = evaluated(rig, BODY, frames), stage.keys(source), add_skin(rig)
    vertices, floor = shown_vertices(skin, frames), 2 if kind == "hung" else 0
    if to == "ROOT":
        ops.add_root_bone()
    ops.extract_root_motion()
    assert gap(evaluated(rig, BODY, frames), before) < EXACT
    assert norm(shown_vertices(skin, frames) - vertices).max() < EXACT
    root = bearer(rig, to, frames)
    assert norm((root - before[:, 0])[:, :2, 3]).max() < 0.1
    assert root[:, 2, 3] == pytest.approx(floor, abs=EXACT)
    up = root[:, 2, :3] / norm(root[:, 2, :3])[:, None]
    assert np.abs(up).max(axis=1) == pytest.approx(1, abs=1e-6)
    turn = root[-1, :3, :3] @ np.linalg.inv(root[0, :3, :3])
    assert np.arctan2(turn[1, 0], turn[0, 0]) == pytest.approx(0.6 * 2.1 / 1.1, abs=0.05)

    ops.in_place(keep_turning=False)
    assert gap(bearer(rig, to, frames), bearer(rig, to, frames[:1])) < EXACT
    assert level_range(evaluated(rig, BODY, frames)) < 0.15
    ops.restore_travel()
    assert gap(bearer(rig, to, frames), root) < EXACT
    ops.restore_travel()
    assert gap(bearer(rig, to, frames), bearer(rig, to, frames[:1])) < EXACT
    assert gap(evaluated(rig, BODY, frames), before) < EXACT
    assert stage.keys(source) == keys


@pytest.mark.parametrize(
    ("kind", "keep_turning"), [("from FBX", False), ("keyed object", True), ("hung", True)]
)
def test_in_place_from_the_hips_and_back(kind, keep_turning):
    rig = RIGS[kind]()
    frames = key_frames(rig)[::9]
    before = evaluated(rig, BODY, frames)
    ops.in_place(keep_turning=keep_turning)
    after = evaluated(rig, BODY, frames)
    assert level_range(after) < 0.15 and level_range(before) > 2
    assert after[..., 2, 3] == pytest.approx(before[..., 2, 3], abs=EXACT)
    hips = (after[:, 0] - before[:, 0]) if keep_turning else (after[:, 0] - after[0, 0])
    assert np.abs(hips[:, :3, :3]).max() < 0.1 * np.abs(before[0, 0, :3, :3]).max()
    ops.restore_travel()
    assert gap(evaluated(rig, BODY, frames), before) < EXACT
    assert not any("Travel" in path for path, _ in stage.keys(action_of(rig)))


def test_travel_comes_back_after_edits_other_jobs_and_moving_the_rig(tmp_path):
    rig = add_walker()
    frames = key_frames(rig)[::9]
    before = evaluated(rig, ["Hips", "LeftArm"], frames)
    ops.in_place(keep_turning=False)
    for key in stage.curve_of(rig, 'pose.bones["LeftArm"].rotation_quaternion', 2).keyframe_points:
        key.co.y += 0.3
    ops.in_place()
    ops.extract_root_motion()
    ops.restore_travel()
    ops.restore_travel()
    after = evaluated(rig, ["Hips", "LeftArm"], frames)
    assert gap(after[:, 0], before[:, 0]) < EXACT and gap(after[:, 1], before[:, 1]) > 0.05

    ops.in_place()
    ops.clean_feet(correct_root=False)
    rig.location, rig.rotation_euler, rig.scale = (4, 0, 1), (0, 0, 2), (3, 3, 3)
    rig = stage.save_and_reopen(tmp_path)
    ops.restore_travel()
    assert gap(evaluated(rig, ["Hips"], frames)[:, 0], np.array(rig.matrix_world) @ before[:, 0]) < 0.01


def test_a_game_clip_is_baked_into_the_hips_and_other_bones_stay():
    rig = add_walker(root=True)
    add_bone(rig, "Target", "Root")
    add_bone(rig, "Camera")
    names, source = [*BODY, "Target", "Camera"], action_of(rig)
    frames = key_frames(rig)[::9]
    before = evaluated(rig, names, frames)
    for job, settings in [
        (ops.extract_root_motion, {}),
        (ops.extract_root_motion, {"to": "OBJECT"}),
        (ops.restore_travel, {}),
    ]:
        job(**settings)
        assert gap(evaluated(rig, names, frames), before) < EXACT
    assert gap(evaluated(rig, ["Root"], frames), np.eye(4)) < EXACT
    assign(rig, source)
    assert gap(evaluated(rig, names, frames), before) < EXACT


def test_running_again_starts_from_the_source_and_keeps_edited_contacts():
    rig = add_walker()
    ops.add_root_bone()
    ops.clean_feet()
    frames = key_frames(rig)
    ops.extract_root_motion()
    first, count = stage.keys(action_of(rig)), len(bpy.data.actions)
    ops.extract_root_motion(to="OBJECT", smoothing=0)
    bpy.context.scene.frame_set(30)
    ops.extract_root_motion()
    assert stage.keys(action_of(rig)) == first and len(bpy.data.actions) == count
    assert gap(shown_object(rig, [1, 50]), np.eye(4)) < EXACT
    stage.curve_of(rig, '["Planted Left Ball"]').keyframe_points[1].co.x += 2
    edited = read_contacts(rig, action_of(rig), frames).planted
    ops.extract_root_motion(smoothing=0.2)
    assert (read_contacts(rig, action_of(rig), frames).planted == edited).all()


@pytest.mark.parametrize("to", ["ROOT", "OBJECT"])
def test_a_loop_still_repeats_and_travels(to):
    rig = add_walker(Gait(seconds=3, rate=30))
    ops.add_root_bone()
    add_bone(rig, "Target", "root")
    ops.make_loop()
    frames, names = np.arange(-20, 120, 19), [*BODY, "Target"]
    before = evaluated(rig, names, frames)
    ops.extract_root_motion(to=to)
    assert gap(evaluated(rig, names, frames), before) < EXACT
    assert np.ptp(np.diff(bearer(rig, to, frames)[:, :3, 3], axis=0), axis=0).max() < EXACT
    ops.in_place()
    assert level_range(evaluated(rig, BODY, frames)) < 0.05
    ops.restore_travel()
    assert gap(evaluated(rig, names, frames), before) < EXACT


def test_a_skin_that_is_no_child_comes_along():
    rig = characters.add_from_fbx()
    skin, frames = add_skin(rig, is_child=False), [1, 30, 60]
    before = shown_vertices(skin, frames)
    ops.extract_root_motion()
    assert norm(shown_vertices(skin, frames) - before).max() < EXACT


def test_a_root_with_skin_on_it_is_a_part_of_the_body():
    rig = add_walker(root=True)
    skin, frames = add_skin(rig, ["Root", *BODY]), [1, 30, 60]
    before = shown_vertices(skin, frames)
    assert_refused("no root bone", ops.extract_root_motion, to="ROOT")
    ops.extract_root_motion()
    assert norm(shown_vertices(skin, frames) - before).max() < EXACT


def test_in_place_takes_the_climb_out_if_asked():
    rig = add_walker(Gait(seconds=4, rate=30, stride=0.56, period=1.3, stair=0.16))
    for height, least, most in [("FLOOR", 0.9, 1.1), ("GROUND", 0, 0.15)]:
        ops.in_place(height=height)
        assert least < np.ptp(evaluated(rig, ["Hips"], range(1, 121, 7))[:, 0, 2, 3]) < most


def test_nothing_to_do_changes_nothing():
    add_walker(Gait(seconds=2, rate=30, stride=0.001), root=False)
    ops.add_root_bone()
    before = stage.snapshot(), len(bpy.context.object.data.bones)
    assert ops.in_place() == ops.restore_travel() == ops.add_root_bone() == {"FINISHED"}
    assert (stage.snapshot(), len(bpy.context.object.data.bones)) == before


def test_refuses_what_keys_cannot_hold():
    rig = add_walker(BRIEF)
    rig.scale = (1, 1.3, 1)
    assert_refused("uneven scale", ops.extract_root_motion)
    rig.scale = (1, 1, 1)
    rig.data.pose_position = "REST"
    assert_refused("rest position", ops.in_place)
    rig.data.pose_position = "POSE"
    held = rig.constraints.new("COPY_LOCATION")
    held.target = stage.add_empty()
    assert_refused("held by a constraint", ops.extract_root_motion)
    rig.constraints.remove(held)
    ik = rig.pose.bones["LeftLeg"].constraints.new("IK")
    ik.target, ik.chain_count = stage.add_empty(), 2
    before = evaluated(rig, BODY, [1, 30])
    assert_refused("off its place", ops.in_place)
    assert gap(evaluated(rig, BODY, [1, 30]), before) < 1e-6


@pytest.mark.parametrize(
    ("to", "suffixes"),
    [("ROOT", [".fbx", ".glb"]), ("OBJECT", [".fbx", ".glb", ".bvh"]), ("IN_PLACE", [".fbx"])],
)
def test_survives_export(to, suffixes, tmp_path):
    rig = characters.add_from_fbx(BRIEF)
    add_skin(rig)
    ops.add_root_bone()
    ops.extract_root_motion(to="ROOT" if to == "ROOT" else "OBJECT")
    if to == "IN_PLACE":
        ops.in_place(keep_turning=False)
    names, steps = ["root", *BODY], np.array([0, 5, 14])
    before = evaluated(rig, names, 1 + steps)[..., :3, 3]
    for suffix in suffixes:
        ops.export(filepath=str(tmp_path / f"clip{suffix}"))
    assert norm(evaluated(rig, names, 1 + steps)[..., :3, 3] - before).max() < 1e-6
    for suffix in suffixes:
        stage.new_scene(30)
        rig = stage.import_file(tmp_path / f"clip{suffix}")
        frames = key_frames(rig)[0] + steps
        assert norm(evaluated(rig, names, frames)[..., :3, 3] - before).max() < EXACT
        if to == "OBJECT" and suffix != ".bvh":
            assert norm(shown_object(rig, frames)[:, :3, 3] - before[:, 0]).max() < EXACT


def test_the_root_is_steady_through_a_recorded_cartwheel(data):
    rig = stage.import_file(data / "bvh/cmu_misc/49_06.bvh", global_scale=0.056444)
    names, frames = rig.pose.bones.keys(), key_frames(rig)[1::12]
    before = evaluated(rig, names, frames)
    ops.extract_root_motion()
    assert gap(evaluated(rig, names, frames), before) < EXACT
    root = shown_object(rig, frames)
    headings = np.degrees(np.unwrap(np.arctan2(root[:, 1, 0], root[:, 0, 0])))
    # The samples are 0.1 s apart. Metres, or degrees, a second squared:
    assert norm(np.diff(root[:, :3, 3], n=2, axis=0)).max() * 100 < 2
    assert np.abs(np.diff(headings, n=2)).max() * 100 < 400
    assert root[:, 2, 2] == pytest.approx(1)


def test_a_biped_from_an_fbx_file_keeps_its_pose(data):
    rig = stage.import_file(data / "other/characters/pab_walk.fbx")
    names, frames = rig.pose.bones.keys(), key_frames(rig)[::8]
    before = evaluated(rig, names, frames)
    ops.extract_root_motion()
    assert gap(evaluated(rig, names, frames), before) < EXACT
    assert norm((shown_object(rig, frames) - before[:, names.index("Pelvis")])[:, :2, 3]).max() < 0.1


def test_the_root_of_a_rigify_rig_takes_the_travel():
    rig, frames = generated_rig(), [1, 3, 6]
    for name in ("torso", "foot_ik.L", "foot_ik.R", "hand_ik.L", "hand_ik.R"):
        bone = rig.pose.bones[name]
        for frame, way in ((1, 0), (6, 0.8)):
            bone.location = (0, -way, -0.1 * (name == "torso"))
            bone.rotation_quaternion = (1, 0, 0, 0.2 * way)
            bone.keyframe_insert("location", frame=frame)
            bone.keyframe_insert("rotation_quaternion", frame=frame)
    names = [bone.name for bone in rig.data.bones if bone.use_deform]
    before = evaluated(rig, names, frames)
    ops.extract_root_motion()
    assert gap(evaluated(rig, names, frames), before) < EXACT
    assert level_range(evaluated(rig, ["root"], frames)) > 0.7
    ops.in_place()
    assert level_range(evaluated(rig, names, frames)) < 0.2
    ops.restore_travel()
    assert gap(evaluated(rig, names, frames), before) < EXACT


@pytest.mark.parametrize("smoothing", [None, 0.35, 0])
@pytest.mark.parametrize("away", [0, 3])
def test_in_place_leaves_the_feet_of_an_idle_planted(smoothing, away):
    """Without steadying, Extract makes a root that sways with the hips, as some files have."""
    rig = characters.add_lean("Idle", moved(swaying_idle(151 / 30, period=1), 0, np.array([away, 0, 0])))
    if smoothing is not None:
        ops.add_root_bone()
        ops.extract_root_motion(smoothing=smoothing)
    ops.in_place(keep_turning=False)
    legs = stage.evaluated_legs(rig, key_frames(rig)[::5])
    assert np.ptp(legs[:, :, 3], axis=0).max() < EXACT and np.ptp(legs[:, 0, 0, 0]) > 0.1
    assert np.abs(legs[..., :2]).max() < 0.6


@pytest.mark.parametrize(("unit", "scene_unit"), [(1, 1), (0.01, 1), (0.01, 0.01), (0.0254, 1)])
def test_travel_is_reported_in_real_metres(unit, scene_unit):
    walk, _ = sample_walk(Gait(seconds=61 / 30, rate=30, stride=1.2, period=1))
    old = walk.skeleton
    skeleton = replace(old, rest_heads=old.rest_heads / unit, lengths=old.lengths / unit)
    rig = characters.add_lean("Walk", replace(walk, skeleton=skeleton, locations=walk.locations / unit))
    bpy.context.scene.unit_settings.scale_length = scene_unit
    for job in (ops.in_place, ops.restore_travel, ops.extract_root_motion):
        job()
        summary = action_of(rig).surefoot.summary
        assert summary.startswith("2.40 m of travel") and summary.endswith("worst slide 0.0 mm -> 0.0 mm")


@pytest.mark.parametrize("seed", range(6))
def test_no_job_makes_a_generated_clip_worse(seed):
    random = np.random.default_rng(seed)
    gait = Gait(2.5, 30, random.uniform(0.7, 1.4), random.uniform(0.9, 1.3), turn=random.uniform(-0.5, 0.5))
    idle = swaying_idle(3, *random.uniform((0.03, 0, 2), (0.15, 0.5, 5)))
    rig = characters.add_lean("Clip", idle if seed % 2 else with_skating(sample_walk(gait)[0], 0.05))
    clip = read_clip(rig, 30)
    geometry = ContactGeometry.fitted(clip.motion, clip.character)
    for job in (ops.in_place, ops.restore_travel, ops.extract_root_motion, ops.restore_travel):
        job()
        if seed % 2 or job.idname_py() != "surefoot.in_place":  # A walk in place needs its treadmill.
            comparison = compare(clip.motion, read_clip(rig, 30).motion, geometry)
            assert comparison.before.stays and not comparison.harms
            assert comparison.joint_move.size < EXACT


def test_a_root_bone_that_rests_at_the_hips_is_meant_to_move():
    rig = add_walker(BRIEF, root=True)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["Root"].translate(rig.data.edit_bones["Hips"].head - rig.data.edit_bones["Root"].head)
    bpy.ops.object.mode_set(mode="OBJECT")
    for job in (ops.extract_root_motion, ops.restore_travel):
        job()
        assert "moved by" not in action_of(rig).surefoot.summary
