"""Jobs take strips, layers, Manual Frame Range and slots as they play."""

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import measures, noise, stage
from support.stage import action_of, evaluated, evaluated_legs
from surefoot.formats.clip_contents import animation_names
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.curves import HAS_SLOTS, Curves, assign
from surefoot.scene.fcurves.nla import played_frames
from surefoot.solvers.sample_walk import Gait, sample_walk

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
FRAMES = np.arange(1.0, 181)


def push_down(rig, start=1):
    animation = rig.animation_data
    strip = animation.nla_tracks.new().strips.new("Take", start, animation.action)
    animation.action = None
    return strip


def add_layer(rig, bone="LeftArm", blend="REPLACE"):
    """A few keys in a new assigned action."""
    rig.animation_data.action_blend_type = blend
    for frame, angle in ((40, 0.0), (70, 0.3), (100, 0.0)):
        rig.pose.bones[bone].rotation_quaternion = (np.cos(angle), 0, np.sin(angle), 0)
        rig.pose.bones[bone].keyframe_insert("rotation_quaternion", frame=frame)
    return action_of(rig)


def turns(rig, bone, frames=FRAMES[::10]):
    """Relative to its parent."""
    own, parent = np.moveaxis(evaluated(rig, [bone, rig.pose.bones[bone].parent.name], frames), 1, 0)
    return (np.linalg.inv(parent) @ own)[:, :3, :3]


def copy_of(rig):
    copy = rig.copy()
    copy.animation_data_clear()
    bpy.context.collection.objects.link(copy)
    stage.activate(copy)
    return copy


@pytest.mark.parametrize(
    ("bone", "blend", "in_track"),
    [("LeftArm", "REPLACE", False), ("LeftArm", "COMBINE", True), ("Head", "ADD", False)],
)
def test_a_job_works_beneath_a_layer_and_keeps_it(bone, blend, in_track):
    rig, plants = stage.add_walk()
    source, strip = action_of(rig), push_down(rig)
    layer = add_layer(rig, bone, blend)
    if in_track:
        push_down(rig, 40).blend_type = blend
    layer_keys, source_keys, shown = stage.keys(layer), stage.keys(source), turns(rig, bone)
    for _ in range(2):
        ops.clean_feet()
    assert measures.worst_slide(evaluated_legs(rig, FRAMES), plants) < 0.001
    assert_allclose(turns(rig, bone), shown, atol=1e-4)
    assert (stage.keys(layer), stage.keys(source)) == (layer_keys, source_keys)
    assert action_of(rig) == (None if in_track else layer) and len(bpy.data.actions) == 3
    assert strip.action.surefoot.source == source
    ops.compare(before=True)
    assert strip.action == source
    ops.compare(before=False)
    assert strip.action.surefoot.job == "clean_feet"


def test_a_loop_beneath_a_layer_goes_on_and_is_one_cycle_to_export(tmp_path):
    rig, _ = stage.add_walk()
    push_down(rig)
    add_layer(rig, "Head")
    ops.make_loop()
    first, last = played_frames(rig)[[0, -1]]
    hips = evaluated(rig, ["Hips"], first + (last - first) * np.arange(3))[:, 0, :3, 3]
    assert_allclose(hips[2] - hips[1], hips[1] - hips[0], atol=1e-3)
    assert np.linalg.norm(hips[1] - hips[0]) > 1 and last < 150


@pytest.mark.parametrize("in_track", [False, True])
def test_new_motion_goes_beneath_a_layer(in_track):
    rig, _ = stage.add_walk()
    names, strip = [{"name": action_of(rig).name}] * 2, push_down(rig)
    add_layer(rig, "Head", "COMBINE")
    if in_track:
        push_down(rig, 40).blend_type = "COMBINE"
    shown = turns(rig, "Head")
    ops.join_actions(actions=names)
    assert strip.action.surefoot.job == "join_actions" and strip.frame_end > 200
    assert_allclose(turns(rig, "Head")[:12], shown[:12], atol=1e-4)


@pytest.mark.parametrize("start", [1, 101])
def test_a_clip_under_a_layer_is_one_clip_to_export_with_its_layer(start, tmp_path):
    rig, _ = stage.add_walk()
    push_down(rig, start)
    add_layer(rig, "Head")
    ops.retime_clip(speed=2)
    shown = turns(rig, "Head", played_frames(rig)[::10])
    ops.export(filepath=str(tmp_path / "all.glb"), clips="ALL")
    assert animation_names(tmp_path / "all.glb") == ["Walk"]
    stage.new_scene()
    rig = stage.import_file(tmp_path / "all.glb")
    assert_allclose(turns(rig, "Head", stage.key_frames(rig)[::10]), shown, atol=1e-3)


RETIMINGS = {  # The jobs in turn, and the scale of time that they come to.
    "faster": ([("retime_clip", {"speed": 2})], 0.5),
    "slower, on second thought": ([("retime_clip", {"speed": 2}), ("retime_clip", {"speed": 0.5})], 2),
    "true time, then cleaned": ([("prepare_clip", {"capture_rate": 120}), ("clean_feet", {})], None),
    "cut": ([("trim_clip", {"frame_start": 51, "frame_end": 91})], 1),
}


@pytest.mark.parametrize("in_track", [False, True])
@pytest.mark.parametrize("case", RETIMINGS)
def test_a_layer_is_retimed_with_its_clip(case, in_track):
    rig, _ = stage.add_walk()
    strip, (jobs, scale) = push_down(rig), RETIMINGS[case]
    layer = add_layer(rig, "Head")
    if in_track:
        push_down(rig, 40)
    scale = scale or bpy.context.scene.render.fps / 120
    old, keys = np.array([53.0, 61, 69, 77, 85]), stage.keys(layer)
    shown = turns(rig, "Head", old)
    for job, settings in jobs:
        getattr(ops, job)(**settings)
    assert_allclose(turns(rig, "Head", 1 + scale * (old - 1)), shown, atol=1e-4)
    assert_allclose(played_frames(rig)[[0, -1]], [strip.frame_start, strip.frame_end], atol=0.01)
    assert stage.keys(layer) == keys


@pytest.mark.parametrize("has_layer", [False, True])
def test_a_strip_that_was_moved_and_slowed_is_cleaned_as_it_plays(has_layer):
    rig, plants = stage.add_walk()
    push_down(rig, 21).scale = 2
    if has_layer:
        add_layer(rig)
    frames = 21 + 2 * (FRAMES - 1)
    arm = turns(rig, "LeftArm", frames[::10])
    for _ in range(2):
        ops.clean_feet()
    assert measures.worst_slide(evaluated_legs(rig, frames), plants) < 0.001
    assert_allclose(turns(rig, "LeftArm", frames[::10]), arm, atol=1e-4)
    assert len(bpy.data.actions) == 3 + has_layer  # The walk, what it was baked to, and one result.


def test_strips_in_a_row_are_one_clip():
    rig, plants = stage.add_walk()
    walk, first = action_of(rig), push_down(rig)
    first.action_frame_end = 90
    second = rig.animation_data.nla_tracks[0].strips.new("Rest", 91, walk)
    second.action_frame_start, second.frame_start_ui = 91, 91
    ops.clean_feet()
    assert measures.worst_slide(evaluated_legs(rig, FRAMES), plants) < 0.001


@pytest.mark.parametrize(
    "job", ["denoise", "detect_contacts", "extract_root_motion", "in_place", "reduce_keys", "make_loop"]
)
def test_each_job_makes_of_a_strip_what_it_makes_of_the_action(job):
    motion = noise.jittered(sample_walk(Gait(seconds=3))[0], 0.3)
    results = []
    for is_pushed_down in (False, True):
        stage.new_scene()
        rig = add_animated_armature("Walk", motion)
        if is_pushed_down:
            push_down(rig)
        getattr(ops, job)()
        assert action_of(rig).surefoot.job == job
        results.append(evaluated_legs(rig, FRAMES[:60:6]))
    assert_allclose(*results, atol=1e-5)


def test_a_job_that_fails_or_only_reads_leaves_the_stack_as_it_was():
    rig, _ = stage.add_walk()
    push_down(rig, 11)
    add_layer(rig, blend="COMBINE")
    shown, before = evaluated(rig, ["LeftHand"], FRAMES[::20]), stage.snapshot()
    stage.assert_refused("holds nothing of the clip", frame_start=500, frame_end=600)
    ops.check_physics()
    ops.refresh()
    assert stage.snapshot() == before and len(rig.animation_data.nla_tracks) == 1
    assert_allclose(evaluated(rig, ["LeftHand"], FRAMES[::20]), shown, atol=1e-6)


def test_contacts_are_edited_beneath_a_layer():
    rig, plants = stage.add_walk()
    push_down(rig)
    add_layer(rig)
    ops.detect_contacts()
    ops.release(leg="Left", frame_start=1, frame_end=180)
    ops.clean_feet(correct_root=False)
    after = evaluated_legs(rig, FRAMES)
    left, right = (measures.worst_slide(after, [it for it in plants if it[0] == side]) for side in (0, 1))
    assert right < 0.01 < 0.05 < left


def test_a_source_is_retargeted_with_its_layer_and_all_of_its_strip():
    rig, plants = stage.add_walk()
    push_down(rig)
    add_layer(rig)
    target = copy_of(rig)
    stage.lengthen_neck(target)
    for _ in range(2):
        ops.retarget(source=rig.name)
    assert action_of(target).frame_range[:] == (1, 180) and len(bpy.data.actions) == 3
    assert_allclose(turns(target, "LeftArm"), turns(rig, "LeftArm"), atol=0.05)
    assert measures.worst_slide(evaluated_legs(target, FRAMES), plants) < 0.001


def test_a_job_keeps_to_a_manual_frame_range():
    rig, plants = stage.add_walk()
    source, before = action_of(rig), evaluated_legs(rig, FRAMES)
    source.use_frame_range, source.frame_start, source.frame_end = True, 31, 130
    ops.clean_feet()
    after = evaluated_legs(rig, FRAMES)
    assert (
        measures.worst_slide(after, [it for it in plants if it[1].start >= 30 and it[1].stop <= 130]) < 0.001
    )
    assert_allclose(np.delete(after - before, range(30, 130), axis=0), 0, atol=1e-6)
    target = copy_of(rig)
    ops.retarget(source=rig.name)
    assert action_of(target).frame_range[:] == (31, 130)


@pytest.mark.skipif(not HAS_SLOTS, reason="Actions have slots from Blender 4.4")
def test_two_actors_of_one_action_get_a_result_each(tmp_path):
    for name, stride in (("Ann", 1.2), ("Bob", 0.7)):
        add_animated_armature(name, sample_walk(Gait(seconds=2, stride=stride))[0])
    path = tmp_path / "duet.glb"
    bpy.ops.export_scene.gltf(filepath=str(path), export_animation_mode="ACTIVE_ACTIONS")
    stage.new_scene()
    ops.import_clips(filepath=str(path))
    (duet,), actors = bpy.data.actions, [bpy.data.objects[name] for name in ("Ann", "Bob")]
    actors[1].animation_data.action = None
    assign(actors[1], duet)
    assert len({next(iter(Curves(actor))).as_pointer() for actor in actors}) == 2
    target = copy_of(actors[0])
    for _ in range(2):
        for actor in actors:
            ops.retarget(source=actor.name)
    travels = []
    for name in ("Ann", "Bob"):
        assign(target, bpy.data.actions[f"duet ({name}) on {target.name}"])
        travels.append(np.ptp(stage.path_of(target)[:, 1]))
    assert len(bpy.data.actions) == 3 and travels[0] / travels[1] == pytest.approx(1.2 / 0.7, rel=0.02)


def test_a_layer_follows_before_and_after_of_a_retimed_clip():
    rig, _ = stage.add_walk()
    push_down(rig)
    add_layer(rig, "Head", "COMBINE")
    layer = push_down(rig, 40)
    layer.blend_type, ends = "COMBINE", (layer.frame_start, layer.frame_end)
    ops.retime_clip(speed=2)
    retimed = layer.frame_start, layer.frame_end
    assert retimed[1] < 0.6 * ends[1]
    for before, expected in ((True, ends), (False, retimed)):
        ops.compare(before=before)
        assert (layer.frame_start, layer.frame_end) == pytest.approx(expected, abs=0.01)
