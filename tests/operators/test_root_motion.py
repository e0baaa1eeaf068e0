import bpy
import numpy as np
import pytest

from support import characters, stage
from support.characters import BODY, add_bone, add_skin, add_walker, gap, shown_object, shown_vertices
from support.measures import norm
from support.stage import action_of, assert_refused, evaluated, key_frames
from surefoot.scene.contact_curves import read_contacts
from surefoot.scene.curves import assign
from surefoot.solvers.sample_walk import Gait

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
EXACT = 1e-4
RIGS = {
    "plain": add_walker,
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


@pytest.mark.parametrize("to", ["ROOT", "OBJECT"])
@pytest.mark.parametrize("kind", RIGS)
def test_extracts_takes_out_and_reverses_both(kind, to):
    rig = RIGS[kind]()
    frames, source = key_frames(rig)[::3], action_of(rig)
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


@pytest.mark.parametrize("keep_turning", [True, False])
@pytest.mark.parametrize("kind", RIGS)
def test_in_place_from_the_hips_and_back(kind, keep_turning):
    rig = RIGS[kind]()
    frames = key_frames(rig)[::3]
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
    before = evaluated(rig, ["Hips", "LeftArm"])
    ops.in_place(keep_turning=False)
    for key in stage.curve_of(rig, 'pose.bones["LeftArm"].rotation_quaternion', 2).keyframe_points:
        key.co.y += 0.3
    ops.in_place()
    ops.extract_root_motion()
    ops.restore_travel()
    ops.restore_travel()
    after = evaluated(rig, ["Hips", "LeftArm"])
    assert gap(after[:, 0], before[:, 0]) < EXACT and gap(after[:, 1], before[:, 1]) > 0.05

    ops.in_place()
    ops.clean_feet(correct_root=False)
    rig.location, rig.rotation_euler, rig.scale = (4, 0, 1), (0, 0, 2), (3, 3, 3)
    rig = stage.save_and_reopen(tmp_path)
    ops.restore_travel()
    assert gap(evaluated(rig, ["Hips"])[:, 0], np.array(rig.matrix_world) @ before[:, 0]) < 0.01


def test_a_game_clip_is_baked_into_the_hips_and_other_bones_stay():
    rig = add_walker(root=True)
    add_bone(rig, "Target", "Root")
    add_bone(rig, "Camera")
    names, source = [*BODY, "Target", "Camera"], action_of(rig)
    frames = key_frames(rig)[::4]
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


@pytest.mark.parametrize("to", ["ROOT", "OBJECT"])
def test_other_actions_play_as_before_when_they_are_assigned_again(to, tmp_path):
    rig = characters.add_from_fbx()
    ops.add_root_bone()
    rig.location.x, name = 2, action_of(rig).name
    before = evaluated(rig, [*BODY, "root"], [1, 40])
    ops.extract_root_motion(to=to)
    result = action_of(rig).name
    bpy.context.scene.frame_set(50)
    rig = stage.save_and_reopen(tmp_path)
    for _ in range(2):
        assign(rig, bpy.data.actions[name])
        assert gap(evaluated(rig, [*BODY, "root"], [1, 40]), before) < EXACT
        assign(rig, bpy.data.actions[result])
        assert gap(evaluated(rig, BODY, [1, 40]), before[:, :-1]) < EXACT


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
    rig = add_walker(Gait(seconds=4, rate=30))
    ops.add_root_bone()
    add_bone(rig, "Target", "root")
    ops.make_loop()
    frames, names = np.arange(-20, 120, 7), [*BODY, "Target"]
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
        assert least < np.ptp(evaluated(rig, ["Hips"])[:, 0, 2, 3]) < most


def test_nothing_to_do_changes_nothing():
    add_walker(Gait(seconds=2, rate=30, stride=0.001), root=False)
    ops.add_root_bone()
    before = stage.snapshot(), len(bpy.context.object.data.bones)
    assert ops.in_place() == ops.restore_travel() == ops.add_root_bone() == {"FINISHED"}
    assert (stage.snapshot(), len(bpy.context.object.data.bones)) == before


def test_a_rig_with_constraints_comes_home_too():
    rig = add_walker()
    rig.pose.bones["LeftArm"].constraints.new("LIMIT_ROTATION").owner_space = "LOCAL"
    before = evaluated(rig, BODY, [1, 50])
    for job in (ops.extract_root_motion, ops.extract_root_motion, ops.restore_travel):
        job()
        assert gap(evaluated(rig, BODY, [1, 50]), before) < EXACT
    assert gap(shown_object(rig, [50]), np.eye(4)) < EXACT


def test_refuses_what_keys_cannot_hold():
    rig = add_walker()
    rig.scale = (1, 1.3, 1)
    assert_refused("uneven scale", ops.extract_root_motion)
    rig.scale = (1, 1, 1)
    held = rig.constraints.new("COPY_LOCATION")
    held.target = stage.add_empty()
    assert_refused("held by a constraint", ops.extract_root_motion)
    rig.constraints.remove(held)
    ik = rig.pose.bones["LeftLeg"].constraints.new("IK")
    ik.target, ik.chain_count = stage.add_empty(), 2
    before = evaluated(rig, BODY, [1, 30])
    assert_refused("off its place", ops.in_place)
    assert gap(evaluated(rig, BODY, [1, 30]), before) < 1e-6


@pytest.mark.parametrize("suffix", [".fbx", ".glb", ".bvh"])
@pytest.mark.parametrize("to", ["ROOT", "OBJECT", "IN_PLACE"])
def test_survives_export(to, suffix, tmp_path):
    rig = characters.add_from_fbx(Gait(seconds=1.2, rate=30, turn=0.6))
    add_skin(rig)
    ops.add_root_bone()
    ops.extract_root_motion(to="ROOT" if to == "ROOT" else "OBJECT")
    if to == "IN_PLACE":
        ops.in_place(keep_turning=False)
    names, frames = ["root", *BODY], key_frames(rig)
    before = evaluated(rig, names)[..., :3, 3]
    ops.export(filepath=str(path := tmp_path / f"clip{suffix}"))
    assert norm(evaluated(rig, names)[..., :3, 3] - before).max() < 1e-6
    stage.new_scene(30)
    rig = stage.import_file(path)
    frames = key_frames(rig)[0] + np.arange(len(frames))
    assert norm(evaluated(rig, names, frames)[..., :3, 3] - before).max() < EXACT
    if to == "OBJECT" and suffix != ".bvh":
        assert norm(shown_object(rig, frames)[:, :3, 3] - before[:, 0]).max() < EXACT


@pytest.mark.parametrize(
    ("file", "metres"),
    [
        ("bvh/cmu_misc/49_06.bvh", 0.056444),
        ("other/characters/pab_walk.fbx", 1),
        ("other/characters/cesium_man.gltf", 1),
    ],
)
def test_recordings_keep_their_pose(data, file, metres):
    rig = stage.import_file(data / file)
    names, frames = rig.pose.bones.keys(), key_frames(rig)[::8]
    before = evaluated(rig, names, frames)
    for job in (ops.extract_root_motion, ops.in_place, ops.restore_travel, ops.restore_travel):
        job()
        if job.idname_py() != "surefoot.in_place":
            assert norm((evaluated(rig, names, frames) - before)[..., :3, 3]).max() * metres < EXACT


@pytest.mark.skipif(bpy.app.version < (4, 5), reason="Generating a Rigify rig can crash later glTF tests")
def test_rigify_controls_stay_where_they_are():
    import addon_utils

    addon_utils.enable("rigify", default_set=True)
    bpy.ops.object.armature_basic_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    rig, frames = bpy.context.object, [1, 7, 15]
    for name in ("torso", "foot_ik.L", "foot_ik.R", "hand_ik.L", "hand_ik.R"):
        bone = rig.pose.bones[name]
        for frame, way in ((1, 0), (15, 1)):
            bone.location, bone.rotation_quaternion = (
                (0, -way, -0.1 * (name == "torso")),
                (1, 0, 0, 0.2 * way),
            )
            bone.keyframe_insert("location", frame=frame)
            bone.keyframe_insert("rotation_quaternion", frame=frame)
    names = [bone.name for bone in rig.data.bones if bone.use_deform]
    before = evaluated(rig, names, frames)
    ops.extract_root_motion()
    assert gap(evaluated(rig, names, frames), before) < EXACT
    assert level_range(evaluated(rig, ["root"], frames)) > 0.9
    ops.in_place()
    assert level_range(evaluated(rig, names, frames)) < 0.2
    ops.restore_travel()
    assert gap(evaluated(rig, names, frames), before) < EXACT
