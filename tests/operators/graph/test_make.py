import re

import bpy
import numpy as np
import pytest

from support import figures, measures, stage
from support.graph_stage import add_clip, add_curve, add_library, ops, played, whole_frames
from support.libraries import RATE, bends, check_follows, check_looks_walked, clip
from support.stage import action_of, assert_refused
from surefoot.scene.fcurves.curves import Curves, every_curve, set_keys
from surefoot.scene.jobs.graph.requests import curve_points
from surefoot.solvers.contacts import Contacts
from surefoot.solvers.sample_walk import Gait, sample_walk, with_skating

pytestmark = pytest.mark.usefixtures("blender")
KNOTS = np.array([(0, 0, 0), (4, 1, 0), (6, 5, 0), (2, 7, 0), (-2, 4, 0.0)])


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("kind", ["BEZIER", "NURBS", "POLY"])
def test_a_curves_points_are_those_that_blender_draws_whatever_its_thickness_and_fill(kind, closed):
    curve = add_curve(KNOTS, kind, closed=closed)
    curve.parent, curve.rotation_euler.z, curve.scale = stage.add_empty(), 1, (2, -1, 1)
    curve.parent.location, curve.data.resolution_u = (5, 6, 7), 64
    drawn = curve.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh().vertices
    expected = np.array([curve.matrix_world @ vertex.co for vertex in drawn])
    curve.data.resolution_u, curve.data.dimensions, curve.data.fill_mode = 2, "2D", "BOTH"
    curve.data.bevel_depth, curve.data.extrude = 0.3, 0.5
    assert curve_points(curve) == pytest.approx(np.vstack([expected, expected[: int(closed)]]), abs=1e-5)
    assert len(bpy.data.curves) == 1


def test_a_closed_bezier_is_walked_once_round_at_its_height_in_the_given_time():
    rig, curve = add_library(), add_curve(KNOTS, "BEZIER", closed=True)
    curve.location, bpy.context.scene.frame_start = (3, 4, 2), 101
    curve.select_set(True)
    ops.follow_path(duration=21)
    legs, contacts = played(rig)
    assert list(whole_frames(rig)[[0, -1]]) == [101, 101 + 21 * RATE]
    assert legs[..., 2].min() == pytest.approx(2, abs=0.005)
    check_follows(legs, curve_points(curve))
    check_looks_walked(legs, contacts, RATE)


def test_each_stretch_names_the_frames_that_it_shows():
    rig = add_library()
    ops.random_walk(seconds=12, seed=3)
    stretches = action_of(rig).surefoot_route.stretches
    assert [it.first for it in stretches] == [1] + [it.last + 1 for it in stretches[:-1]]
    alone = [it for it in stretches if it.alone_first <= it.alone_last]
    assert len(alone) > 3
    for it in alone:
        source = it.source.frame + it.alone_first - it.first
        swing = Curves(rig, it.source.action, "OB" + it.name).playing(
            'pose.bones["LeftArm"].rotation_quaternion', 1
        )
        assert stage.curve_of(rig, swing.data_path, 1).evaluate(it.alone_first) == pytest.approx(
            swing.evaluate(source), abs=0.002
        )


def test_the_sidebars_settings_count_unless_a_script_gives_its_own():
    rig = add_library()
    rig.surefoot_graph.walk.seconds, rig.surefoot_graph.walk.seed = 3, 7
    made = []
    for settings in ({}, {"seed": 8}, {"seed": 7}, {"seconds": 2}):
        ops.random_walk(**settings)
        made.append(stage.keys(action_of(rig)))
        bpy.context.scene.frame_set(50 * len(made))
    assert made[0] == made[2] != made[1] and len(whole_frames(rig)) == 2 * RATE + 1


def test_an_attempt_replaces_the_last_unless_that_was_edited_or_renamed():
    rig = add_library("straight")
    ops.random_walk(seconds=2)
    ops.random_walk(seconds=2, seed=1)
    assert [action.name for action in bpy.data.actions] == ["Random walk", "straight"]
    action_of(rig).name = "Keeper"
    ops.random_walk(seconds=2)
    every_curve(action_of(rig))[0].keyframe_points[3].co.y += 0.1
    ops.random_walk(seconds=2)
    assert len(bpy.data.actions) == 4 and all(action.use_fake_user for action in bpy.data.actions)


def test_the_result_for_another_curve_is_no_attempt_at_this_one():
    add_library("straight")
    for name in ("Path", "Path.001", "Path2"):
        add_curve(bends(), name=name).hide_set(True)
        ops.follow_path(curve=name)
        ops.follow_path(curve=name, seed=1)
    assert bpy.data.actions.keys() == ["Along Path", "Along Path.001", "Along Path2", "straight"]


def test_a_keyed_speed_and_tags_from_a_script():
    rig, curve = add_library("straight", "brisk", "run"), add_curve(bends(straight=14))
    assert_refused("no speed", ops.follow_path, curve="Path", use_speed=True)
    for frame, speed in ((240, 1.0), (360, 1.4)):
        curve.surefoot_speed = speed
        curve.keyframe_insert("surefoot_speed", frame=frame)
    ops.follow_path(curve="Path", use_speed=True)
    hips = played(rig, np.array([61, 181, 421, 541]))[0][:, 0, 0, :2]
    assert measures.norm(hips[1::2] - hips[::2]) / 2 == pytest.approx([1.0, 1.4], abs=0.05)
    ops.follow_path(curve="Path", tags=[{"name": "RUN", "start": 0, "end": 1}])
    assert {it.name for it in action_of(rig).surefoot_route.stretches} == {"run"}


def test_it_stands_on_a_transformed_mesh_and_passes_under_a_roof():
    rig, points = add_library(), bends(straight=6)
    add_curve(points)
    bpy.ops.mesh.primitive_cube_add(size=1, location=(32, -10, 0.5), rotation=(0.1, -0.15, 0.3))
    slab = bpy.context.object
    slab.scale = (20, 20, 2)
    slab.modifiers.new("Roof", "ARRAY").relative_offset_displace = (0, 0, 0)
    bpy.context.view_layer.update()
    normal = np.array(slab.matrix_world.to_quaternion().to_matrix())[:, 2]
    stage.activate(rig)
    ops.follow_path(curve="Path", ground=slab.name)
    legs, contacts = played(rig)
    above, plants = (legs - slab.location) @ normal - 1, measures.true_plants(contacts)
    assert np.abs([above[span, side, 3].min() for side, span in plants]).max() < 0.005
    assert measures.worst_slide(legs, plants) < 0.003

    slab.modifiers[0].relative_offset_displace, slab.location.z = (0, 0, 3), -1.2
    ops.follow_path(curve="Path", ground=slab.name)
    assert played(rig, np.arange(1, 300, 50))[0][..., 2].max() < 2
    slab.scale = (3, 3, 2)
    assert_refused("not under the curve", ops.follow_path, curve="Path", ground=slab.name)


def test_bad_requests_are_refused():
    rig, curve = add_library(), add_curve(bends(straight=8))
    add_curve(np.zeros((3, 3)), name="Dot")
    add_curve(KNOTS, name="Two").data.splines.new("POLY")
    add_curve(KNOTS, name="Hidden").hide_viewport = True
    bpy.context.scene.collection.objects.unlink(add_curve(KNOTS, name="Gone"))
    add_curve(KNOTS, name="Driven").driver_add("surefoot_speed")
    add_curve(KNOTS, name="None").data.splines.clear()
    for message, settings in {
        "No curve is chosen": {"curve": ""},
        "no object": {"curve": "Nothing"},
        "not a curve": {"curve": rig.name},
        "draw a longer one": {"curve": "Dot"},
        "2 splines": {"curve": "Two"},
        "0 splines": {"curve": "None"},
        "enable it": {"curve": "Hidden"},
        "deleted": {"ground": "Gone"},
        "has a driver": {"curve": "Driven", "use_speed": True},
        "not a mesh": {"ground": "Dot"},
        "choose from walk": {"tags": [{"name": "swim", "start": 0, "end": 1}]},
        "take .* not 1 s": {"duration": 1},
    }.items():
        assert_refused(message, ops.follow_path, **{"curve": curve.name} | settings)
    assert_refused("choose from walk", ops.random_walk, tag="swim")
    assert_refused("not made by Follow Path", ops.regenerate)
    assert_refused("two clips or more", ops.join_actions)
    assert_refused("no transition at place", ops.preview_transition, index=10**6)
    rig.scale.x = 0
    assert_refused("scale of zero", ops.random_walk)
    rig.constraints.new("COPY_LOCATION").target = curve
    assert_refused("moved by a constraint", ops.random_walk)


@pytest.mark.parametrize("job", ["follow_path", "random_walk"])
def test_regenerating_keeps_the_past_with_its_edits_and_makes_another_future(job):
    rig, points = add_library(), bends(60, -60)
    add_curve(points)
    getattr(ops, job)(**{"curve": "Path"} if job == "follow_path" else {"seconds": 12})
    for key in stage.curve_of(rig, 'pose.bones["Head"].rotation_quaternion', 2).keyframe_points:
        key.co.y += 0.3
    add_mood(rig, [1.0, 2.0])
    mood = stage.keys(action_of(rig))['["mood"]', 0]
    edited, before = action_of(rig), played(rig)[0]
    head = stage.evaluated(rig, ["Head"], [100, 300])
    bpy.context.scene.frame_set(300)
    ops.regenerate()
    legs, contacts = played(rig)
    assert legs[:300] == pytest.approx(before[:300], abs=2e-5) and not np.allclose(
        legs[400:700], before[400:700], atol=0.01
    )
    assert stage.evaluated(rig, ["Head"], [100, 300]) == pytest.approx(head, abs=2e-5) and edited.name
    check_looks_walked(legs, contacts, RATE, jerk=0.025)
    stretches = action_of(rig).surefoot_route.stretches
    assert [it.first for it in stretches] == [1] + [it.last + 1 for it in stretches[:-1]]
    if job == "follow_path":
        check_follows(legs, points)
    else:
        assert len(legs) == len(before)

    assert stage.keys(action_of(rig))['["mood"]', 0] == mood

    count = len(bpy.data.actions)
    bpy.context.scene.frame_set(450)
    ops.regenerate()
    assert len(bpy.data.actions) == count and played(rig, np.arange(1, 451))[0] == pytest.approx(
        legs[:450], abs=2e-5
    )
    bpy.context.scene.frame_set(5000)
    assert_refused("Nothing is left", ops.regenerate)
    bpy.context.scene.frame_set(200)
    ops.clean_feet()
    assert ops.regenerate() == {"FINISHED"}
    set_keys(Curves(rig).new("location", 0, "Object"), np.array([1.0, 100]), np.array([0.0, 1]))
    assert_refused("moves the object itself", ops.regenerate)


def add_mood(rig, values):
    rig["mood"] = 0.0
    set_keys(Curves(rig).new('["mood"]', 0, "Face"), np.array([1.0, 240]), np.array(values))


def test_joining_needs_no_graph_keeps_the_lists_order_and_carries_other_curves():
    for name, mood in (("stop", 3.0), ("left", 2.0), ("straight", 1.0)):
        add_mood(rig := add_clip(name), [mood, mood])
        ops.add_clips(clips="SEQUENCE")
    for name in ("stop", "left"):
        ops.add_clips(clips="SEQUENCE", action=name)
    ops.move_clip(clips="SEQUENCE", index=2, to=1)
    ops.join_actions()
    check_looks_walked(*played(rig), RATE)
    stretches = action_of(rig).surefoot_route.stretches
    assert [it.name for it in stretches] == ["straight", "left", "stop"]
    moods = [stage.curve_of(rig, '["mood"]').evaluate(frame) for frame in whole_frames(rig)]
    assert (moods[0], moods[-1]) == (1, 3) and np.diff(moods).min() >= 0 and np.diff(moods).max() < 0.15
    ops.join_actions(actions=[{"name": "left"}, {"name": "left"}])
    assert [it.name for it in action_of(rig).surefoot_route.stretches] == ["left", "left"]


@pytest.mark.parametrize("mode", ["QUATERNION", "ZYX"])
@pytest.mark.parametrize("root", [[], [("Root", None, "Hips", 0)]])
def test_a_loop_played_past_its_ends_repeats_and_travels_on(mode, root):
    rig = add_clip("left", figures.rebuilt(clip("left"), insert=root), mode)
    add_mood(rig, [0.0, 239])
    source = stage.keys(action_of(rig))
    ops.make_loop()
    period = len(whole_frames(rig)) - 1
    frames = np.arange(1 - period, 2 * period + 1)
    legs = stage.evaluated_legs(rig, frames)
    names = [(side, part) for side in ("Left", "Right") for part in ("Heel", "Ball")]
    planted = [
        [stage.curve_of(rig, '["Planted {} {}"]'.format(*it)).evaluate(frame) for it in names]
        for frame in frames
    ]
    check_looks_walked(legs, Contacts(played(rig, frames[:1])[1].points, np.array(planted) > 0.5), RATE)
    travel = legs[period:] - legs[:-period]
    assert np.ptp(travel.reshape(-1, 3), axis=0).max() < 1e-4 and measures.norm(travel).min() > 1
    assert stage.curve_of(rig, '["mood"]').evaluate(1) == pytest.approx(
        action_of(rig).surefoot_route.stretches[0].source.frame - 1
    )

    ops.make_loop(in_place=True, shortest=1.5)
    assert (
        len(whole_frames(rig)) > 1.5 * RATE
        and np.ptp(stage.evaluated_legs(rig, frames)[:, 0, 0], axis=0).max() < 0.15
    )
    assert [action.name for action in bpy.data.actions] == ["left", "left loop"]
    assert stage.keys(bpy.data.actions["left"]) == source


def test_a_report_gives_the_slide_that_blender_plays_and_what_the_lock_cost():
    walk, contacts = sample_walk(Gait(seconds=4))
    rig = add_clip("skating", with_skating(walk, overshoot=0.05, wobble=0))
    recorded = measures.worst_slide(
        figures.legs_of(with_skating(walk, 0.05, 0)), measures.true_plants(contacts)
    )
    source = action_of(rig)
    for job in (ops.make_loop, lambda: ops.join_actions(actions=[{"name": source.name}] * 2)):
        rig.animation_data.action = source
        job()
        summary = action_of(rig).surefoot_route.summary
        before, after = map(float, re.search(r"worst slide (\S+) mm -> (\S+) mm", summary).groups())
        legs, planted = played(rig)
        assert before == pytest.approx(1000 * recorded, rel=0.3)
        assert after == pytest.approx(1000 * measures.worst_slide(legs, measures.true_plants(planted)), abs=2)
        assert re.search(r"by the foot lock, .*root moved by up to", summary)
