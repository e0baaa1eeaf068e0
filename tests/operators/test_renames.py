"""A renamed bone is no edit: jobs start again from the source, and Before shows it."""

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import stage
from support.stage import action_of, evaluated
from surefoot.scene.fcurves.curves import assign
from surefoot.solvers.sample_walk import Gait

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
FRAMES = [1, 20, 45]
RENAMES = {"LeftUpLeg": 'Thigh "L" \\ ü.x', "Hips": "Pelvis", "Head": "Skull"}


def add_walk():
    return stage.add_walk(gait=Gait(seconds=2.5))[0]


def rename(rig, names):
    bones = {new: rig.data.bones[old] for old, new in names.items()}
    for bone in bones.values():
        bone.name = "between"
    for new, bone in bones.items():
        bone.name = new


def poses(rig):
    return evaluated(rig, [bone.name for bone in rig.data.bones], FRAMES)


@pytest.mark.parametrize(
    ("job", "first", "second"),
    [
        ("clean_feet", {}, {"strength": 0.3}),
        ("clean_feet", {"as_layer": True}, {"strength": 0.3}),
        ("reduce_keys", {"tolerance": 50}, {"tolerance": 5}),
        ("denoise", {"strength": 3}, {}),
        ("make_loop", {}, {}),
        ("prepare_clip", {}, {}),
        ("extract_root_motion", {}, {}),
        ("in_place", {}, {}),
        ("detect_contacts", {}, {}),
    ],
)
def test_a_job_gives_what_it_would_have_given_without_the_rename(job, first, second):
    outcomes = []
    for names in ({}, RENAMES):
        stage.new_scene()
        rig = add_walk()
        getattr(ops, job)(**first)
        rename(rig, names)
        getattr(ops, job)(**second)
        outcomes.append((poses(rig), sorted(bpy.data.actions.keys())))
    assert_allclose(outcomes[1][0], outcomes[0][0], atol=1e-5)
    assert outcomes[1][1] == outcomes[0][1]


@pytest.mark.parametrize("seed", range(4))
def test_before_and_after_outlive_any_renames_also_swaps(seed, tmp_path):
    rng, rig = np.random.default_rng(seed), add_walk()
    shown = {True: poses(rig)}
    ops.clean_feet()
    shown[False] = poses(rig)
    for step in range(6):
        old = rng.choice(rig.data.bones.keys(), 4, replace=False).tolist()
        rename(rig, dict(zip(old, rng.permutation([*old, f"New {step}"]).tolist(), strict=False)))
        rig = stage.save_and_reopen(tmp_path) if step == 3 else rig
        ops.compare(before=(before := bool(rng.integers(2))))
        assert_allclose(poses(rig), shown[before], atol=1e-5)
    ops.clean_feet()
    assert sorted(bpy.data.actions.keys()) == ["Walk", "Walk clean"]


def test_an_edit_is_still_told_from_a_rename():
    rig = add_walk()
    before = poses(rig)
    ops.clean_feet()
    edited = action_of(rig)
    stage.curve_of(rig, 'pose.bones["LeftUpLeg"].rotation_quaternion').keyframe_points[5].co.y += 0.01
    rename(rig, RENAMES)
    ops.compare(before=True)
    assert_allclose(poses(rig), before, atol=1e-5)
    ops.compare(before=False)
    ops.clean_feet()
    assert action_of(rig).surefoot.source == edited


def test_a_source_that_another_armature_plays_keeps_its_names():
    other, rig = add_walk(), add_walk()
    assign(rig, source := action_of(other))
    keys, before = stage.keys(source), poses(rig)
    ops.clean_feet()
    rename(rig, RENAMES)
    stage.assert_refused("holds nothing of the clip", frame_start=500, frame_end=600)
    ops.clean_feet(strength=0.5)
    ops.compare(before=True)
    assert_allclose(poses(rig), before, atol=1e-5)
    assert stage.keys(source) == keys


def test_a_result_that_was_not_playing_at_the_rename_is_mended_too():
    rig = add_walk()
    ops.clean_feet()
    result, cleaned = action_of(rig), poses(rig)
    assign(rig, bpy.data.actions.new("Other"))
    rename(rig, RENAMES)
    assign(rig, result)
    ops.clean_feet()
    assert_allclose(poses(rig), cleaned, atol=1e-5)
    assert action_of(rig).surefoot.source.name == "Walk"
