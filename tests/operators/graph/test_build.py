import types
from itertools import pairwise

import bpy
import numpy as np
import pytest

from support import figures, libraries, stage
from support.graph_stage import add_clip, add_curve, add_library, ops, played
from support.libraries import bends, check_follows, check_looks_walked, clip
from support.stage import assert_refused
from surefoot.operators.graph import freshness
from surefoot.operators.graph.build import SUREFOOT_OT_build_graph
from surefoot.operators.graph.make import SUREFOOT_OT_follow_path
from surefoot.scene.clip.writing import key_motion
from surefoot.scene.context import select_only
from surefoot.scene.fcurves.curves import every_curve
from surefoot.scene.jobs.graph.stored import name_of

pytestmark = pytest.mark.usefixtures("blender")


def test_clips_work_as_imported_and_outlive_their_armatures_and_the_file(tmp_path):
    stage.new_scene(24)
    rigs = [
        add_clip("straight", libraries.with_t_pose(clip("straight")), "ZXY"),
        add_clip("left", figures.placed(figures.rebuilt(clip("left"), rest_from=20), 17 * np.eye(3)), "YZX"),
        add_clip("right", figures.rebuilt(clip("right"), insert=[("Root", None, "Hips", 0)])),
        add_clip('br"isk', clip("brisk").carried(np.outer(range(240), (1e-5, 0, 0))), "AXIS_ANGLE"),
    ]
    rigs[0].delta_scale = (0.5, 0.5, 0.5)
    stage.retime(rigs[3], 0.4)
    for rig in rigs[:3]:
        stage.action_of(rig).surefoot.capture_rate = 60
    select_only(rigs)
    ops.build_graph()
    for other in rigs[1:]:
        bpy.data.objects.remove(other)
    rigs[0].name, bpy.data.actions["left"].name = "Hero", "renamed"
    rig = stage.save_and_reopen(tmp_path)
    before = {action.name: stage.keys(action) for action in bpy.data.actions}
    assert [round(it.rate) for it in rig.surefoot_graph.clips] == [60] * 4

    points = bends(90, -90) / 2
    add_curve(points)
    for _ in range(2):
        assert ops.follow_path(curve="Path") == {"FINISHED"}
        legs, contacts = played(rig)
        check_follows(legs, points, size=0.5)
        check_looks_walked(legs, contacts, 24)
        assert len(legs) / 24 == pytest.approx(16 / 1.1, rel=0.15)
        assert {"renamed", "right"} < {
            it.source.action.name for it in stage.action_of(rig).surefoot_route.stretches
        }
        ops.build_graph()
    assert {name: stage.keys(bpy.data.actions[name]) for name in before} == before
    assert len(bpy.data.actions) == len(before) + 1 and {bone.rotation_mode for bone in rig.pose.bones} == {
        "ZXY"
    }


def test_another_skeleton_is_named_and_never_used(capfd):
    rigs = [add_clip("straight"), add_clip("stranger", figures.rebuilt(clip("left"), drop=["LeftHand"]))]
    select_only(rigs)
    ops.build_graph()
    stranger = rigs[0].surefoot_graph.clips["stranger"]
    assert stranger.kept == 0 and "another skeleton" in stranger.note
    ops.random_walk(seconds=8)
    assert {it.name for it in stage.action_of(rigs[0]).surefoot_route.stretches} == {"straight"}


def test_frame_ranges_tags_and_mirrors_count():
    rig = add_library("straight", "left", build=False)
    ops.add_clips()
    left = rig.surefoot_graph.clips["left"]
    left.use_range, left.frame_start, left.frame_end, left.mirror = True, 50, 200, True
    ops.build_graph()
    left.tags = " Sharp  Turn; other,"  # Tags need no new build.
    ops.random_walk(seconds=20, tag="sharp turn")
    stretches = stage.action_of(rig).surefoot_route.stretches
    assert {(it.name, it.source.mirrored) for it in stretches} == {("left", False), ("left", True)}
    assert min(it.source.frame for it in stretches) >= 50 and max(it.source_last for it in stretches) <= 200


def nudge_a_key(rig):
    curve = every_curve(bpy.data.actions["left"])[0]
    curve.keyframe_points[5].co.y += 0.01
    curve.id_data.update_tag()


def move_a_bone(rig):
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["Head"].tail.x += 0.1
    bpy.ops.object.mode_set(mode="OBJECT")


CHANGES = {
    '"left" or its settings': nudge_a_key,
    '"left" was deleted': lambda rig: bpy.data.actions.remove(bpy.data.actions["left"]),
    '"left" or its': lambda rig: setattr(bpy.data.actions["left"].surefoot, "capture_rate", 50),
    '"left" or': lambda rig: setattr(rig.surefoot_graph.clips["left"], "mirror", True),
    '"left" was added': lambda rig: ops.add_clips(action="left"),
    "The library": lambda rig: ops.remove_clip(index=0),
    "its settings or": lambda rig: setattr(rig.surefoot_graph.metric, "window", 0.5),
    "the armature": move_a_bone,
}


@pytest.mark.parametrize("message", CHANGES)
def test_a_stale_graph_is_noticed_refused_and_can_be_built_again(message):
    rig = add_library("straight", "left")
    assert not freshness.staleness(rig)
    CHANGES[message](rig)
    bpy.context.view_layer.update()
    assert message in freshness.staleness(rig)
    assert_refused(f"{message}.*Build Graph again", ops.random_walk)
    ops.build_graph()
    assert ops.random_walk(seconds=2) == {"FINISHED"} and not freshness.staleness(rig)


def test_a_banned_transition_is_not_used_even_after_another_build_and_can_be_allowed_again():
    rig = add_library()
    add_curve(bends(90))

    def blends():
        ops.follow_path(curve="Path")
        stretches = stage.action_of(rig).surefoot_route.stretches
        return [
            (a.name, round(a.source_last / 6), b.name, round(b.source.frame / 6))
            for a, b in pairwise(stretches)
        ]

    first = blends()
    ops.ban_transition(stretch=1)
    assert first[0] not in blends()
    rig.surefoot_graph.clips[0].mirror = True
    ops.build_graph()
    rig.surefoot_graph.clips[0].mirror = False
    ops.build_graph()
    assert first[0] not in blends()
    ops.ban_transition(index=[it.banned for it in rig.surefoot_graph.transitions].index(True), banned=False)
    assert blends() == first and not rig.surefoot_graph.bans


def test_the_list_is_worst_first_and_previews_show_its_transitions():
    rig = add_library()
    record = rig.surefoot_graph
    record.only_active, record.clips_index = True, 1
    distances = [it.distance for it in record.transitions]
    assert distances == sorted(distances, reverse=True)
    assert {it.source.action for it in record.transitions} == {record.clips[1].action}
    for index in (0, 5):
        ops.preview_transition(index=index)
        before, after = stage.action_of(rig).surefoot_route.stretches
        assert (after.name, bpy.context.scene.frame_current) == (
            record.transitions[index].target.name,
            after.first,
        )
        assert before.source_last == pytest.approx(record.transitions[index].source.frame, abs=1.01)
    assert len(bpy.data.actions) == 5


def test_the_picture_is_bright_on_the_diagonal_and_marks_the_transitions(tmp_path):
    add_library("straight", "run")
    ops.ban_transition(index=0)
    for _ in range(2):
        ops.show_distances()
    (image,) = bpy.data.images
    assert image.packed_file
    pixels = np.reshape(image.pixels[:], (*image.size, 4))[::-1][14:, 14:, :3]
    grey = np.ptp(pixels, axis=2) == 0
    assert np.median(np.diagonal(pixels)) > 0.7 and pixels[:240, 280:][grey[:240, 280:]].max() < 0.6
    assert (pixels == (1, 0, 0)).all(axis=2).sum() == 5 and (pixels[..., 1] > pixels[..., 0] + 0.7).sum() > 50


def test_bad_libraries_are_refused():
    rig = add_clip("short", clip("straight")[:4])
    assert_refused("no motion graph", ops.random_walk)
    assert_refused('"short".*shorter than the window', ops.build_graph)
    assert_refused("no action", ops.add_clips, action="nothing")
    assert_refused("no clip at place", ops.remove_clip, index=3)
    rig.animation_data.action = None
    assert_refused("library is empty", ops.build_graph)
    add_clip("one step", clip("straight")[:50])
    assert_refused("do not connect", ops.build_graph)


@pytest.mark.parametrize("operator", [SUREFOOT_OT_build_graph, SUREFOOT_OT_follow_path])
def test_nothing_changes_while_it_can_still_be_cancelled(operator):
    rig = add_library(build=operator is SUREFOOT_OT_follow_path)
    rig.surefoot_graph.path.curve = add_curve(bends(90))
    stand_in = types.SimpleNamespace(
        settings=lambda sidebar: sidebar, tell=lambda _: None, warn=lambda _: None
    )
    stand_in.deliver = types.MethodType(SUREFOOT_OT_follow_path.deliver, stand_in)
    before = stage.snapshot()
    shares = [
        share
        for share in operator.steps(stand_in, rig)
        if stage.snapshot() == before or pytest.fail("written")
    ]
    assert len(shares) > 10 and shares == sorted(shares) and stage.snapshot() != before


@pytest.mark.skipif(bpy.app.version < (4, 4), reason="actions have slots from 4.4 on")
def test_the_slots_of_one_action_are_clips_of_their_own():
    rigs = [add_clip(name) for name in ("straight", "brisk")]
    shared, motion = stage.action_of(rigs[0]), clip("brisk")
    rigs[1].animation_data.action, rigs[1].animation_data.action_slot = (
        shared,
        shared.slots.new("OBJECT", "other"),
    )
    key_motion(rigs[1], motion, np.arange(1.0, len(motion) + 1))
    select_only(rigs)
    ops.build_graph()
    record = rigs[0].surefoot_graph
    assert [name_of(it) for it in record.clips] == ["straight (other)", "straight (straight)"]
    ops.ban_transition(index=0)
    assert sum(it.banned for it in record.transitions) == 1
    shared.slots["OBother"].name_display = "renamed"
    ops.build_graph()
    assert record.clips[0].kept > 0.5


def test_a_library_override_is_refused_since_it_would_lose_the_graph(tmp_path):
    add_clip("straight")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
    stage.new_scene()
    with bpy.data.libraries.load(str(tmp_path / "rig.blend"), link=True) as (_, linked):
        linked.objects = ["straight"]
    rig = linked.objects[0].override_create()
    rig.override_library.is_system_override = False
    bpy.context.scene.collection.objects.link(rig)
    stage.activate(rig)
    assert_refused("library override, which cannot", ops.build_graph)
    assert ops.make_loop() == {"FINISHED"}
