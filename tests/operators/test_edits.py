"""Mirror, Trim and Retime, judged by the pose that Blender evaluates."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from support import characters, measures, rigify, stage
from support.characters import BEND, add_lean
from support.game_rigs import with_loose_feet
from support.stage import action_of, evaluated, evaluated_legs, key_frames
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.contact_curves import read_contacts, write_contacts
from surefoot.scene.fcurves.curves import Curves
from surefoot.solvers.jobs.mirror import other_side
from surefoot.solvers.sample_walk import sample_walk

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
WALK, CONTACTS = sample_walk(BEND)
FRAMES = np.arange(1.0, len(WALK) + 1)


def add_walk(motion=WALK, name="Walk"):
    bpy.context.scene.render.fps = 30
    rig = add_lean(name, motion, "ZXY")
    write_contacts(rig, CONTACTS, FRAMES)
    action_of(rig).surefoot.capture_rate = 30
    return rig


def planted(rig, leg, frames):
    return read_contacts(rig, action_of(rig), frames).of(leg, "Ball")


def assert_mirror_image(after, before, plane_at=None, atol=2e-4):
    """Each joint and its twin's image have one upright plane halfway between them."""
    gaps, middles = (after - before[:, ::-1]).reshape(-1, 3), (after + before[:, ::-1]).reshape(-1, 3) / 2
    normal = np.linalg.svd(gaps, full_matrices=False)[2][0]
    assert np.abs(gaps).max() > 0.1 and abs(normal[2]) < atol
    assert_allclose(gaps, np.outer(gaps @ normal, normal), atol=atol)
    assert_allclose(
        middles @ normal, (middles[0] if plane_at is None else np.array(plane_at)) @ normal, atol=atol
    )


RIGS = {
    "plain": add_walk,
    "with a root": lambda: characters.add_walker(root=True),
    "as from FBX": characters.add_from_fbx,
    "on a keyed object": characters.add_on_keyed_object,
    "hung from a parent": characters.add_hung,
    "with loose feet": lambda: add_walk(with_loose_feet(WALK, ["LeftFoot", "RightFoot"])),
}


@pytest.mark.parametrize("kind", RIGS)
def test_mirror_gives_the_mirror_image_and_keeps_the_source(kind):
    rig = RIGS[kind]()
    source, keys, before = action_of(rig), stage.keys(action_of(rig)), evaluated_legs(rig, FRAMES)
    for _ in range(2):
        ops.mirror_clip()
    assert_mirror_image(evaluated_legs(rig, FRAMES), before)
    assert stage.keys(source) == keys and action_of(rig).surefoot.source == source
    action_of(rig).surefoot.source = None
    ops.mirror_clip()
    assert_allclose(evaluated_legs(rig, FRAMES), before, atol=2e-4)


def test_mirror_turns_with_the_object_and_swaps_contacts_and_markers():
    rig = add_walk()
    rig.location, rig.rotation_euler.z = (3, 1, 0), 0.7
    action_of(rig).pose_markers.new("Left step").frame = 9
    before = evaluated_legs(rig)
    ops.mirror_clip()
    assert_mirror_image(evaluated_legs(rig), before, plane_at=(3, 1, 0))
    assert np.array_equal(planted(rig, "Left", FRAMES), CONTACTS.of("Right", "Ball"))
    assert [(it.name, it.frame) for it in action_of(rig).pose_markers] == [("Right step", 9)]
    assert action_of(rig).surefoot.capture_rate == 30


def test_mirror_keeps_the_feet_of_unequal_legs_planted():
    heads = WALK.skeleton.rest_heads.copy()
    heads[WALK.skeleton.subtrees([WALK.skeleton.index("LeftFoot")]), 2] += 0.012
    rig = add_walk(replace(WALK, skeleton=replace(WALK.skeleton, rest_heads=heads)))
    ops.clean_feet()
    ops.mirror_clip()
    plants = [(1 - side, span) for side, span in measures.true_plants(CONTACTS)]
    assert measures.worst_slide(evaluated_legs(rig), plants) < 0.001


def test_mirror_takes_the_travel_of_in_place_along():
    rig = add_walk()
    before = evaluated_legs(rig)
    ops.in_place()
    ops.mirror_clip()
    ops.restore_travel()
    assert_mirror_image(evaluated_legs(rig), before, plane_at=(0, 0, 0))


def test_edits_of_a_rigify_rig_with_one_leg_in_fk():
    rig = characters.add_on_rigify()
    stage.curve_of(rig, 'pose.bones["foot_ik.L"].location').keyframe_points[20].co.y += 0.1
    rig.pose.bones["thigh_parent.R"]["IK_FK"] = 1.0
    rig.update_tag()
    frames, source = FRAMES[::4], action_of(rig)
    before = [evaluated_legs(rig, frames, bones) for bones in (rigify.LEGS, rigify.ARMS)]
    for _ in range(2):
        ops.mirror_clip()
    for bones, was in zip((rigify.LEGS, rigify.ARMS), before, strict=True):
        assert_mirror_image(evaluated_legs(rig, frames, bones), was, atol=1e-3)
    assert not [it.data_path for it in Curves(rig) if "MCH-" in it.data_path or "DEF-" in it.data_path]
    mirrored = evaluated_legs(rig, frames, rigify.LEGS)
    ops.trim_clip(frame_start=5, frame_end=45)
    ops.retime_clip(speed=0.5)
    assert_allclose(evaluated_legs(rig, 2 * frames[1:12] - 5, rigify.LEGS), mirrored[1:12], atol=1e-3)
    assert action_of(rig).name == f"{source.name} retimed"


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["plain", "on a keyed object", "with loose feet"]),
    st.integers(-5, 60),
    st.integers(7, 90),
)
def test_trim_keeps_just_those_frames(kind, first, count):
    stage.new_scene()
    rig = RIGS[kind]()
    rig["Grip"] = 0.0
    for frame, value in ((1, 0.0), (66, 1.0)):
        rig["Grip"] = value
        rig.keyframe_insert('["Grip"]', frame=frame)
    kept = FRAMES[(first <= FRAMES) & (first + count >= FRAMES)]
    before, grip = evaluated_legs(rig, kept), stage.curve_of(rig, '["Grip"]').evaluate(kept[1])
    ops.trim_clip(frame_start=20, frame_end=21)
    ops.trim_clip(frame_start=first, frame_end=first + count)
    assert action_of(rig).frame_range[:] == (kept[0], kept[-1]) and len(bpy.data.actions) == 2
    assert_allclose(evaluated_legs(rig, kept), before, atol=1e-5)
    assert stage.curve_of(rig, '["Grip"]').evaluate(kept[1]) == pytest.approx(grip, abs=1e-5)


def test_trim_carries_contacts_and_markers_and_takes_the_preview_range():
    rig, scene = add_walk(), bpy.context.scene
    for frame in (5, 30):
        action_of(rig).pose_markers.new(f"At {frame}").frame = frame
    scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end = True, 11, 50
    ops.trim_clip()
    assert np.array_equal(planted(rig, "Left", key_frames(rig)), CONTACTS.of("Left", "Ball")[10:50])
    assert [(it.name, it.frame) for it in action_of(rig).pose_markers] == [("At 30", 30)]


@pytest.mark.parametrize("kind", ["plain", "with loose feet"])
@pytest.mark.parametrize(
    ("given", "speed"), [({"speed": 0.4}, 0.4), ({"speed": 1.7}, 1.7), ({"length": 27}, 2.5)]
)
def test_retime_plays_the_same_poses_on_planted_feet(kind, given, speed):
    rig = RIGS[kind]()
    action_of(rig).pose_markers.new("Step").frame = 35
    frames = 1 + np.arange(int(65 / speed + 1e-6) + 1.0)
    before = evaluated_legs(rig, 1 + (frames - 1) * speed)
    ops.retime_clip(speed=3)
    ops.retime_clip(**given)
    record, after = action_of(rig).surefoot, evaluated_legs(rig, frames)
    assert action_of(rig).frame_range[:] == (1, frames[-1]) and len(bpy.data.actions) == 2
    assert measures.norm(after - before).mean() < 0.005
    sides = enumerate(("Left", "Right"))
    plants = [(side, span) for side, leg in sides for span in measures.runs(planted(rig, leg, frames))]
    assert len(plants) == len(measures.true_plants(CONTACTS)) and measures.worst_slide(after, plants) < 0.001
    assert action_of(rig).pose_markers[0].frame == round(1 + 34 / speed)
    assert (record.capture_rate, record.key_step) == (30, 1)
    assert (record.time_scale, record.time_shift) == pytest.approx((1 / speed, 1 - 1 / speed))


def test_a_cycle_stays_a_cycle():
    bpy.context.scene.render.fps = 30
    rig = add_lean("Walk", sample_walk(replace(BEND, turn=0, seconds=3))[0])
    ops.make_loop()

    def assert_repeats():
        frames = key_frames(rig)
        once, again = (evaluated_legs(rig, frames + laps * np.ptp(frames)) for laps in (0, 2))
        assert (
            np.ptp((again - once).reshape(-1, 3), axis=0).max() < 1e-4
            and measures.norm(again - once).min() > 1
        )
        assert np.array_equal(*(planted(rig, "Left", frames[:-1] + it * np.ptp(frames)) for it in (0, 2)))

    period = round(np.ptp(key_frames(rig)))
    for edit in (
        ops.mirror_clip,
        lambda: ops.trim_clip(frame_start=8, frame_end=8 + period),
        lambda: ops.retime_clip(speed=1.3),
    ):
        edit()
        assert_repeats()
    assert key_frames(rig)[0] == 8
    ops.trim_clip(frame_start=10, frame_end=15)
    assert_allclose(*evaluated(rig, ["LeftFoot"], [15, 40]))


def test_all_selected_and_an_armature_without_legs():
    walk, tail = add_walk(), add_animated_armature("Tail", WALK.only([WALK.skeleton.index("Spine")]))
    for rig in (walk, tail):
        rig.select_set(True)
    stage.assert_refused("leg", ops.mirror_clip)
    ops.trim_clip(frame_end=41, all_selected=True)
    ops.retime_clip(speed=2, all_selected=True)
    assert [action_of(rig).frame_range[:] for rig in (walk, tail)] == [(1, 21)] * 2


def test_bad_input_and_no_change_leave_all_as_it_is():
    rig = add_walk()
    stage.assert_refused("holds nothing", ops.trim_clip, frame_start=30, frame_end=10)
    stage.assert_refused("under 2 frames", ops.trim_clip, frame_start=30, frame_end=30)
    stage.assert_refused("under 2 frames", ops.retime_clip, speed=100)
    stage.assert_refused("under 2 frames", ops.retime_clip, length=1)
    stage.assert_refused("more than", ops.retime_clip, length=2**31 - 1)
    before = stage.snapshot()
    assert ops.retime_clip() == ops.trim_clip(frame_start=-4) == {"FINISHED"} and stage.snapshot() == before
    rig.pose.bones["Head"].constraints.new("DAMPED_TRACK").target = stage.add_empty("Gaze")
    stage.assert_refused('follow "Gaze"', ops.mirror_clip)


def test_names_change_sides_only_by_whole_words():
    names = {"eyeBlinkLeft": "eyeBlinkRight", "Fcl_EYE_Close_R": "Fcl_EYE_Close_L", "l step": "r step"}
    assert all(other_side(name) == twin for name, twin in names.items())
    assert all(other_side(name) == name for name in ("bright", "Roll", "cleft", "Rightly"))
