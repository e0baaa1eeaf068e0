"""Clean Feet on clips that loop, walk in place or are carried along, and Add Travel."""

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import hard_clips, measures, stage
from support.characters import add_lean
from support.hard_clips import FRAMES, RATE, TREADMILL, add_cycle, assert_holds, over_the_treadmill, plants_of
from support.rigify import LEGS, generated_rig
from support.stage import action_of, assert_refused, evaluated_legs
from surefoot.scene.fcurves.curves import assign, get_points
from surefoot.solvers.animation import forward_kinematics, moved
from surefoot.solvers.sample_walk import Gait, sample_walk

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
THRICE = np.arange(1.0, 3 * FRAMES + 1)


def summary_of(rig):
    return action_of(rig).surefoot.summary


@pytest.mark.parametrize("in_place", [True, False])
def test_a_cycle_still_loops_with_its_plant_held_across_the_seam(in_place):
    rig, contacts = add_cycle(in_place)
    before, plants = evaluated_legs(rig, THRICE), plants_of(contacts, len(THRICE))
    assert any(span.start < FRAMES < span.stop - 1 for _, span in plants)
    assert measures.worst_slide(over_the_treadmill(before, plants)[0], plants) > 0.02
    ops.clean_feet()
    after = evaluated_legs(rig, THRICE)
    seen, step = over_the_treadmill(after, plants)
    assert_holds(seen, before, plants, RATE)
    assert_allclose(step * RATE, in_place * TREADMILL, atol=0.03)
    travel = after[FRAMES] - after[0]
    assert_allclose(
        travel, np.broadcast_to(travel[0, 0] * (not in_place, not in_place, 0), travel.shape), atol=2e-4
    )
    assert "still loops" in summary_of(rig)
    assert ("on a treadmill at 1." in summary_of(rig)) == in_place


def test_a_cycle_that_ends_a_frame_before_its_start_loops_too():
    rig, contacts = add_cycle(repeating=False, closed=False)
    before, plants = np.tile(evaluated_legs(rig), (3, 1, 1, 1)), plants_of(contacts, len(THRICE))
    ops.clean_feet()
    assert_holds(
        over_the_treadmill(np.tile(evaluated_legs(rig), (3, 1, 1, 1)), plants)[0], before, plants, RATE
    )


def test_a_kick_that_comes_back_to_its_spot_still_does(data):
    bpy.context.scene.render.fps = 30
    rig = stage.import_file(data / "other/characters/mannequiny-0.3.0.glb")
    assign(rig, next(it for it in bpy.data.actions if it.name.startswith("fight_kick")))
    ops.clean_feet()
    assert (
        np.ptp(stage.evaluated(rig, ["pelvis"], stage.key_frames(rig)[[0, -1]])[..., 3], axis=0).max() < 0.002
    )


@pytest.mark.parametrize("cleaned_first", [True, False])
def test_add_travel_walks_a_cycle_forward_from_where_it_stood(cleaned_first):
    rig, contacts = add_cycle()
    before = evaluated_legs(rig, THRICE)
    if cleaned_first:
        ops.clean_feet()
    for _ in range(2):
        ops.add_travel()
    after = evaluated_legs(rig, THRICE)
    assert_holds(after, before, plants_of(contacts, len(THRICE)), RATE)
    assert_allclose(after[0, 0, 0, :2], before[0, 0, 0, :2], atol=1e-4)
    assert_allclose(after[2 * FRAMES, 0, 0] - after[0, 0, 0], -2 * FRAMES / RATE * TREADMILL, atol=0.06)
    assert len(bpy.data.actions) == 2 + cleaned_first


def test_add_travel_leaves_a_clip_that_travels():
    stage.add_walk()
    before = stage.snapshot()
    assert ops.add_travel() == {"FINISHED"}
    assert stage.snapshot() == before


def test_a_walk_that_turns_on_the_spot_stays_there_and_gets_its_bend_back():
    truth, contacts = sample_walk(Gait(seconds=4, rate=RATE, turn=0.5))
    path = forward_kinematics(truth).heads[:, 0] * (1, 1, 0)
    bpy.context.scene.render.fps = RATE
    rig = add_lean("Turning", moved(truth, 0, -path))
    ops.clean_feet()
    assert measures.norm(stage.evaluated(rig, ["Hips"])[:, 0, :2, 3]).max() < 0.08
    assert "with its turns" in summary_of(rig)
    ops.add_travel()
    assert measures.worst_slide(evaluated_legs(rig), measures.true_plants(contacts)[1:-1]) < 0.003
    assert measures.norm(stage.evaluated(rig, ["Hips"])[:, 0, :2, 3] - path[:, :2]).max() < 0.2


@pytest.mark.parametrize(
    ("carry", "pace", "settings"),
    [
        (hard_clips.carry_by_constraint, 1, {}),
        (hard_clips.carry_by_constraint, 1, {"climb": 0.1}),
        (hard_clips.carry_by_parent, 1.45, {}),
        (hard_clips.carry_by_parent, 0.6, {}),
    ],
)
def test_a_cycle_that_is_carried_along_a_curve_is_planted_in_the_bends(carry, pace, settings):
    rig, contacts = add_cycle()
    frames = np.arange(1.0, 4 * FRAMES)
    bpy.context.scene.frame_end = len(frames)
    carry(rig, len(frames), pace * TREADMILL[1], **settings)
    before, plants = evaluated_legs(rig, frames), plants_of(contacts, len(frames))
    assert measures.worst_slide(before, plants) > 0.05
    ops.clean_feet()
    after = evaluated_legs(rig, frames)
    assert_holds(after, before, plants, RATE)
    assert_allclose(after[:, 0, 0, :2], before[:, 0, 0, :2], atol=1e-4)
    assert np.abs(measures.plant_heights(after - before, plants[1:-1])).max() < 0.04
    assert "carried along" in summary_of(rig)
    assert np.ptp(evaluated_legs(rig, frames[-1] + np.array([0, 1]))[:, :, 3], axis=0).max() < 0.1


def test_a_cycle_that_the_nla_repeats_along_a_path_is_planted_too():
    rig, contacts = add_cycle(repeating=False)
    frames, animation = np.arange(1.0, 3 * FRAMES), rig.animation_data
    animation.nla_tracks.new().strips.new("Walk", 1, animation.action).repeat = 3
    animation.action = None
    hard_clips.carry_by_constraint(rig, len(frames), TREADMILL[1])
    before, arm = evaluated_legs(rig, frames), stage.evaluated(rig, ["LeftHand"], frames)
    assert_refused("posed by its NLA already", as_layer=True)
    for _ in range(2):
        ops.clean_feet()
    assert_holds(evaluated_legs(rig, frames), before, plants_of(contacts, len(frames)), RATE)
    assert_allclose(stage.evaluated(rig, ["LeftHand"], frames), arm, atol=0.04)
    assert len(bpy.data.actions) == 4  # The cycle, the path's, the stand-in and one result.


def test_a_control_rig_is_given_its_travel():
    source, contacts = add_cycle()
    rig = generated_rig()
    ops.retarget(source=source.name)
    ops.add_travel()
    legs = measures.at_human_size(evaluated_legs(rig, THRICE, LEGS))
    assert measures.worst_slide(legs, plants_of(contacts, len(THRICE))) < 0.003
    assert measures.norm(legs[-1, 0, 0] - legs[0, 0, 0]) > 3


def test_a_carried_cycle_keeps_the_contacts_that_were_edited_in_a_later_repeat():
    rig, _ = add_cycle()
    bpy.context.scene.frame_end = 3 * FRAMES
    hard_clips.carry_by_parent(rig, 3 * FRAMES, TREADMILL[1])
    ops.detect_contacts()
    ops.release(leg="Left", frame_start=FRAMES + 20, frame_end=3 * FRAMES)
    ops.clean_feet()
    assert [
        plant.first < FRAMES + 20 for plant in action_of(rig).surefoot.plants if plant.name == "Left"
    ] == [True] * 2


def test_a_cycle_under_a_parent_that_stands_still_is_not_lengthened():
    rig, _ = add_cycle()
    rig.parent = stage.add_empty()
    rig.parent.keyframe_insert("location", frame=200)
    ops.clean_feet()
    assert stage.key_frames(rig)[-1] == FRAMES + 1


def test_root_motion_under_a_parent_that_stands_still_is_not_carried():
    rig, _ = stage.add_walk()
    ops.extract_root_motion(to="OBJECT")
    rig.parent = stage.add_empty()
    rig.parent.keyframe_insert("location")
    ops.clean_feet()
    assert "root moved" in summary_of(rig)
    assert "carried" not in summary_of(rig)


def test_a_bend_that_in_place_took_out_stays_out_and_suits_the_feet_when_it_is_restored():
    rig, plants = stage.add_walk(gait=Gait(seconds=3, turn=0.7))
    ops.in_place()
    ops.clean_feet()
    assert np.ptp(stage.evaluated(rig, ["Hips"])[:, 0, :2, 3], axis=0).max() < 0.5
    ops.restore_travel()
    assert measures.worst_slide(evaluated_legs(rig), plants) < 0.003


def test_a_carry_too_long_and_a_treadmill_on_a_ground_are_refused():
    rig, _ = add_cycle()
    bpy.ops.mesh.primitive_plane_add(size=20)
    stage.activate(rig)
    assert_refused("press Add Travel first", ground="Plane")
    hard_clips.carry_by_parent(rig, 10, 1)
    bpy.context.scene.frame_end = 1_040_000
    assert_refused("shorten the scene's range")


def without_travel(rig):
    for axis in (0, 2):
        curve = stage.curve_of(rig, 'pose.bones["Hips"].location', axis)
        points = get_points(curve)
        points[1:, 1] -= np.linspace(0, points[-1, 1] - points[1, 1], len(points) - 1)
        curve.keyframe_points.foreach_set("co", points.ravel())
    action_of(rig).update_tag()


def recorded(data, name):
    """A clip that walks in place, and the frames to judge."""
    if name == "makehuman":
        rig = stage.import_file(data / "bvh/skeletons/makehuman_walk1.bvh", axis_up="Z", axis_forward="Y")
    elif name == "treadmill":
        ops.import_markers(filepath=str(data / "trc/gait2354/subject01_walk1.trc"))
        ops.solve_markers()
        rig = bpy.context.object
    elif name == "mannequin":
        rig = stage.import_file(data / "other/characters/mannequiny-0.3.0.glb")
        assign(rig, next(it for it in bpy.data.actions if it.name.startswith("run")))
    else:
        without_travel(rig := stage.import_file(data / "bvh" / f"{name}.bvh"))
    return rig, stage.key_frames(rig)[name.startswith("cmu") :]


@pytest.mark.parametrize(
    ("name", "rate"),
    [("makehuman", 24), ("mannequin", 30), ("treadmill", 60), ("cmu_16/16_21", 120), ("cmu_16/16_35", 120)],
)
def test_recordings_in_place_move_with_one_even_treadmill(data, name, rate):
    bpy.context.scene.render.fps = rate
    rig, frames = recorded(data, name)
    ops.find_legs()
    bones = [(leg.upper, leg.lower, leg.end, leg.digit) for leg in rig.surefoot.legs]
    before = measures.at_human_size(evaluated_legs(rig, frames, bones))
    ops.clean_feet()
    after, plants = (
        measures.at_human_size(evaluated_legs(rig, frames, bones)),
        hard_clips.stored_plants(rig, frames),
    )
    assert {side for side, span in plants if span.stop - span.start > 0.12 * rate} == {0, 1}
    seen, step = over_the_treadmill(after, plants)
    assert_holds(seen, before, plants, rate)
    assert measures.norm(step) * rate > 1
    assert measures.norm(after - before)[:, 0, 0, None].max() < 0.06


@pytest.mark.parametrize("name", ["cmu_misc/02_05", "skeletons/cmu_daz_05_20"])
def test_a_boxer_or_a_dancer_is_not_on_a_treadmill(data, name):
    rig = stage.import_file(data / "bvh" / f"{name}.bvh")
    ops.clean_feet()
    assert "plants locked" in summary_of(rig)
    assert "treadmill" not in summary_of(rig)
