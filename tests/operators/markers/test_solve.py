from dataclasses import replace
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from mathutils import Euler
from numpy.testing import assert_allclose

from support import figures, stage
from support.performers import CENTRES, VICON, changed, distances, perform, swap
from surefoot.operators.markers.overlay import fit_lines
from surefoot.operators.markers.solve import SUREFOOT_OT_solve_markers
from surefoot.scene.clip.clips import read_clip
from surefoot.scene.jobs.markers.fits import ERROR_PROPERTY, read_fit
from surefoot.scene.jobs.markers.takes import read_take
from surefoot.scene.rig.armature import create_armature, read_skeleton
from surefoot.solvers.character.anatomy import NAMES

pytestmark = pytest.mark.usefixtures("blender")
TRUTH = perform(seconds=2, noise=0.001)
BONES = [NAMES[joint] for joint in CENTRES]


def solve(take, **settings):
    stage.activate(take)
    assert bpy.ops.surefoot.solve_markers(**settings) == {"FINISHED"}
    return bpy.context.object


def heads(rig, frames=range(1, 121), bones=BONES):
    return stage.evaluated(rig, bones, frames)[..., :3, 3]


def names(blocks):
    return sorted(block.name for block in blocks)


@pytest.fixture
def take(blender, tmp_path):
    return stage.import_take(TRUTH.take, tmp_path)


@pytest.mark.parametrize("fps", [100, 120])
def test_a_take_that_is_slower_than_the_scene_keeps_its_true_time(tmp_path, fps):
    bpy.context.scene.render.fps = fps
    rig = solve(stage.import_take(TRUTH.take, tmp_path))
    clip = read_clip(rig, stage.action_of(rig).surefoot.capture_rate)
    assert clip.motion.seconds[-1] == pytest.approx(119 / 60, rel=1e-3)


def test_the_armature_stands_in_a_t_pose_and_moves_as_the_performer_did(tmp_path):
    bpy.context.scene.render.fps = 24
    rig = solve(stage.import_take(TRUTH.take, tmp_path))
    assert (
        distances(heads(rig, 1 + 0.4 * np.arange(120)), TRUTH.joints[:, CENTRES]).mean(axis=0).max() < 0.012
    )
    assert stage.action_of(rig).surefoot.capture_rate == 60 and stage.action_of(rig).use_fake_user
    moving = {path for (path, _), keys in stage.keys(stage.action_of(rig)).items() if len(keys) > 8}
    assert {path for path in moving if "rotation" not in path} == {'pose.bones["Hips"].location'}

    bones = rig.data.bones
    for name, along in (("LeftArm", (1, 0, 0)), ("RightHand", (-1, 0, 0)), ("LeftLeg", (0, 0, -1))):
        assert_allclose(np.array(bones[name].matrix_local)[:3, 1:3].T, [along, (0, -1, 0)], atol=1e-5)
    assert 0.01 < bones["LeftToeBase"].head_local.z < 0.04
    for name in ("LeftLeg", "RightForeArm"):  # Hinges turn about their X axes alone.
        assert np.abs(np.array(rig.pose.bones[name].rotation_quaternion)[2:]).max() < 1e-5


def test_solving_again_replaces_the_result_unless_it_was_edited_or_is_in_use(take):
    rig = solve(take)
    rig.data.bones["Head"].use_deform = False
    assert solve(solve(take), smoothing=2) == rig  # From the armature, too.
    assert not rig.data.bones["Head"].use_deform
    assert distances(heads(rig), TRUTH.joints[:, CENTRES]).mean(axis=0).max() < 0.012
    assert names(bpy.data.objects) == ["take", "take skeleton"] and len(bpy.data.armatures) == 1
    assert names(bpy.data.actions) == ["take errors", "take solve"] and len(bpy.data.meshes) == 1

    stage.curve_of(rig, 'pose.bones["Head"].rotation_quaternion').keyframe_points[5].co.y += 0.1
    edited = stage.keys(stage.action_of(rig))
    second = solve(take)
    assert second != rig and stage.keys(stage.action_of(rig)) == edited
    stage.add_empty().parent = second
    assert solve(take) not in (rig, second) and len(bpy.data.armatures) == 3


def test_a_calibration_is_shared_with_other_takes_after_saving(take, tmp_path):
    solve(take).name = "Actor"
    rig = stage.save_and_reopen(tmp_path)
    rest, first = read_skeleton(rig).rest_heads, stage.action_of(rig)
    other = perform(seconds=2, noise=0.001, motion_seed=9)
    second = stage.import_take(other.take.only(other.take.labels[2:]), tmp_path, "second")
    second.surefoot_take.armature = rig

    assert solve(second) == rig and len(bpy.data.armatures) == 1 and first.use_fake_user
    assert np.array_equal(read_skeleton(rig).rest_heads, rest) and not second.surefoot_take.warnings
    assert distances(heads(rig), other.joints[:, CENTRES]).mean(axis=0).max() < 0.012


def test_a_calibration_of_other_markers_is_refused_and_that_of_another_performer_is_doubted(take, tmp_path):
    rig = solve(take)
    vicon = stage.import_take(perform(VICON, seconds=1).take, tmp_path, "vicon")
    before = stage.snapshot()
    with pytest.raises(RuntimeError, match="calibrated for other markers"):
        solve(vicon, armature=rig.name)
    assert stage.snapshot() == before
    assert solve(vicon, armature=rig.name, refit=True) == rig and "LIEL" in rig.surefoot_calibration.offsets

    child = stage.import_take(perform(VICON, seconds=1, size=0.8, seed=5).take, tmp_path, "child")
    solve(child, armature=rig.name)
    assert "refit the markers" in child.surefoot_take.warnings


def test_a_users_armature_keeps_its_bones_and_follows_the_markers(take):
    """In an A-pose, with odd rolls, fewer bones, Euler angles, and a turned and scaled object."""
    solved = solve(take)
    skeleton = figures.body(drop=("Spine1", "LeftForeArmRoll", "RightForeArmRoll", "Neck"))
    rig = create_armature("Character", skeleton)
    bpy.ops.object.mode_set(mode="POSE")
    for side, drop in (("Left", 0.7), ("Right", -0.7)):
        arm = rig.pose.bones[side + "Arm"]
        arm.matrix = Euler((0, drop, 0)).to_matrix().to_4x4() @ arm.matrix.to_3x3().to_4x4()
        arm.location = 0, 0, 0
    bpy.ops.pose.armature_apply()
    bpy.ops.object.mode_set(mode="EDIT")
    for number, bone in enumerate(rig.data.edit_bones):
        bone.roll = number
    bpy.ops.object.mode_set(mode="OBJECT")
    for bone in rig.pose.bones:
        bone.rotation_mode = "ZXY"
    rig.location, rig.rotation_euler, rig.scale = (4, 5, 6), (1.5, 0, 1), (3, 3, 3)
    rest = read_skeleton(rig)

    assert (
        solve(take, armature="Character") == rig
        and "times the performer's size" in take.surefoot_take.warnings
    )
    assert np.array_equal(read_skeleton(rig).rest_axes, rest.rest_axes) and tuple(rig.location) == (4, 5, 6)
    limbs = [
        side + name
        for side in ("Left", "Right")
        for name in ("UpLeg", "Leg", "Foot", "Arm", "ForeArm", "Hand")
    ]
    got, true = heads(rig, bones=limbs), TRUTH.joints[:, [NAMES.index(name) for name in limbs]]
    size = (got * true).sum() / (true * true).sum()
    assert 2.5 < size < 3.5 and distances(got / size, true).mean() < 0.03
    assert rig.pose.bones["Head"].rotation_mode == "ZXY" and solved.name in bpy.data.objects


def test_a_range_is_solved_again_after_a_fix_and_the_rest_keeps_its_keys(tmp_path):
    spoilt = changed(TRUTH.take, lambda paths: swap(paths, "LKNE", "RKNE", slice(50, 70)))
    take = stage.import_take(spoilt, tmp_path)
    take.surefoot_take.repair = False
    rig, record = solve(take), take.surefoot_take
    record.worst_index = 0
    assert record.worst[0].name in ("LKNE", "RKNE") and 51 <= bpy.context.scene.frame_current <= 70
    assert take.evaluated_get(bpy.context.evaluated_depsgraph_get())[ERROR_PROPERTY] > 20
    stage.curve_of(rig, 'pose.bones["Hips"].location').keyframe_points[5].co.y += 0.1
    edited, before = stage.action_of(rig), heads(rig)

    bpy.ops.surefoot.edit_markers(change="SWAP", marker="LKNE", other="RKNE", frame_start=51, frame_end=70)
    assert solve(rig, frame_start=51, frame_end=70) == rig
    after = heads(rig)
    assert_allclose(after[np.r_[0:42, 78:120]], before[np.r_[0:42, 78:120]], atol=1e-6)
    assert distances(after, TRUTH.joints[:, CENTRES])[50:70].max() < 0.03
    assert record.worst[0].error < 0.02 and edited.use_fake_user and edited != stage.action_of(rig)


def refit(take, rig):
    other = take.copy()
    bpy.context.scene.collection.objects.link(other)
    other.surefoot_take.markers["LKNE"].weight = 0
    solve(other, armature=rig.name, refit=True)


def move(obj):
    obj.location.x += 1


@pytest.mark.parametrize("change", [lambda take, rig: move(take), lambda take, rig: move(rig), refit])
def test_a_range_is_refused_once_it_would_no_longer_match(take, change):
    rig = solve(take)
    change(take, rig)
    with pytest.raises(RuntimeError, match="has changed since the solve"):
        solve(take, frame_start=50, frame_end=60)


def test_a_range_inside_an_empty_stretch_or_after_other_jobs_matches_the_whole_solve(tmp_path):
    points = perform(seconds=6).take.points.copy()
    points[60:300] = np.nan
    take = stage.import_take(replace(TRUTH.take, points=points), tmp_path)
    rig = solve(take)
    before = heads(rig, range(1, 361, 4))
    bpy.ops.surefoot.detect_contacts()
    assert solve(rig, frame_start=170, frame_end=190) == rig
    assert distances(heads(rig, range(1, 361, 4)), before).max() < 0.01


def test_solving_again_onto_a_character_keeps_the_keys_of_its_other_bones(take):
    rig = create_armature("Character", figures.body(figures.FINGERS))
    solve(take, armature="Character")
    finger = rig.pose.bones["LeftHand"].children[0]
    finger.keyframe_insert("rotation_quaternion", frame=5)
    solve(take, armature="Character")
    assert (finger.path_from_id("rotation_quaternion"), 0) in stage.keys(stage.action_of(rig))


def test_a_solved_take_can_be_appended_and_have_its_transform_applied(take, tmp_path):
    solve(take)
    stage.save_and_reopen(tmp_path)
    stage.new_scene()
    bpy.ops.wm.append(directory=str(tmp_path / "saved.blend" / "Object"), filename="take")
    assert names(bpy.data.objects) == ["take", "take skeleton"]
    take = stage.activate(bpy.data.objects["take"])
    move(take)
    bpy.ops.object.transform_apply()
    assert_allclose(read_fit(take).observed, TRUTH.take.points + np.array([1, 0, 0]), atol=1e-5)


def test_edits_can_be_taken_back_and_the_imported_data_is_kept(tmp_path):
    take = stage.import_take(replace(TRUTH.take, labels=("odd", *TRUTH.take.labels[1:])), tmp_path)
    imported, markers = read_take(take).points, take.surefoot_take.markers
    bpy.ops.surefoot.edit_markers(change="RENAME", marker="odd", other="LFHD")
    bpy.ops.surefoot.edit_markers(change="OFF", marker="C7", frame_start=11, frame_end=20)
    assert markers["LFHD"].site == "Left head, front"
    markers["T10"].weight = 0
    solve(take)
    assert [(it.name, it.first_sample, it.last_sample) for it in take.surefoot_take.repairs] == [
        ("C7", 10, 19)
    ]
    assert {"odd", "T10"} == {marker.name for marker in markers if marker.error == 0}

    for _ in range(2):
        bpy.ops.surefoot.remove_marker_edit(index=0)
    assert np.array_equal(read_take(take).points, imported) and "LFHD" not in markers


def test_the_overlay_joins_observed_markers_to_where_the_armature_has_them(take):
    take.rotation_euler.z = 1
    rig = solve(take)
    fit = read_fit(take, 30)
    ends, colours = fit_lines(fit)
    marker = fit.labels.index("LKNE")
    observed, predicted = ends.reshape(41, -1, 3)[marker, :2]
    assert_allclose(observed, stage.shown_markers(take, 31)[marker], atol=1e-5)
    thigh = rig.pose.bones["LeftUpLeg"]
    offset = thigh.bone.matrix_local.to_3x3().inverted() @ type(thigh.head)(
        rig.surefoot_calibration.offsets["LKNE"].offset
    )
    assert_allclose(predicted, thigh.matrix @ offset, atol=1e-4)
    assert len(colours) == len(ends)


def test_nothing_is_written_before_the_last_step_so_esc_changes_nothing(take):
    operator = SimpleNamespace(is_set=lambda *_: False, tell=lambda *_: None, warn=lambda _: None)
    for name, member in vars(SUREFOOT_OT_solve_markers).items():
        if name == "steps" or (name.startswith("_") and hasattr(member, "__code__")):
            setattr(operator, name, member.__get__(operator))
    before = stage.snapshot()
    assert {stage.snapshot() == before for _ in operator.steps(take)} == {True}
    assert stage.snapshot() != before


def constrained(take):
    rig = create_armature("Rig", figures.body())
    rig.pose.bones["LeftFoot"].constraints.new("LIMIT_ROTATION")
    return {"armature": "Rig"}


def squashed(take):
    create_armature("Rig", figures.body()).scale.z = 2
    return {"armature": "Rig"}


def legs_only(take):
    body = figures.body()
    create_armature("Rig", body.only(map(body.index, ("LeftToeBase", "RightToeBase"))))
    return {"armature": "Rig"}


def carried(take):
    create_armature("Rig", figures.body()).parent = parent = stage.add_empty()
    parent.keyframe_insert("location")
    return {"armature": "Rig"}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda take: {"armature": "nobody"}, 'no object "nobody"'),
        (lambda take: {"armature": take.name}, "is not an armature"),
        (constrained, "bake it first"),
        (carried, '"Empty" is moved by keys'),
        (lambda take: {} if take.keyframe_insert("location") else None, '"take" is moved by keys'),
        (squashed, "unevenly scaled"),
        (legs_only, "No pair of arms"),
        (lambda take: {"frame_start": 5}, "solve all of it first"),
        (lambda take: {"frame_start": 500, "frame_end": 600}, "holds nothing"),
        (lambda take: setattr(take.surefoot_take.markers[0], "site", "Tail"), 'no site "Tail"'),
        (lambda take: setattr(take, "scale", (0.01,) * 3), "m tall"),
        (lambda take: take.data.vertices.add(1), "was changed"),
        (lambda take: setattr(take.surefoot_take, "version", 99), "newer Surefoot"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(take, spoil, message):
    settings = spoil(take) or {}
    stage.activate(take)
    before = stage.snapshot()
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.surefoot.solve_markers(**settings)
    assert stage.snapshot() == before
