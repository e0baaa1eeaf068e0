"""What is animated with a body stays in step with it, whichever job retimes the body."""

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import jumps, stage
from support.characters import add_lean, add_skin
from support.stage import action_of, key_frames
from surefoot.operators.framework.base import warnings_to
from surefoot.scene.fcurves.curves import HAS_SLOTS, Curves, assign, set_keys
from surefoot.solvers.sample_walk import Gait, sample_walk

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
WALK = sample_walk(Gait(seconds=2.5, rate=60))[0]
CLOCK = '["Clock"]'


def key(player, path, frames, values, index=0, action=None):
    animation = player.animation_data or player.animation_data_create()
    if not animation.action:
        animation.action = action or bpy.data.actions.new(player.name)
        if HAS_SLOTS:
            animation.action_slot = animation.action.slots.new(player.id_type, player.name)
    set_keys(Curves(player).new(path, index, "Keys"), np.array(frames, float), np.array(values, float))


def add_shape_keys(rig, *names):
    skin = add_skin(rig, ["Head"])
    return [skin.shape_key_add(name=name) for name in ("Basis", *names)][1:]


def add_character(motion=WALK, face="own action"):
    """Its own property, a shape key, a held prop and a hidden child all show the source's frame / 1000."""
    bpy.context.scene.render.fps = 30
    rig, ends = add_lean("Hero", motion), np.array([1, len(motion)])
    action_of(rig).surefoot.capture_rate, rig["Clock"] = motion.rate, 0.0
    key(rig, CLOCK, np.arange(1, len(motion) + 1), np.arange(1, len(motion) + 1) / 1000)
    (smile,) = add_shape_keys(rig, 'A "smile"')
    shared = action_of(rig) if face == "slot" else None
    key(smile.id_data, smile.path_from_id("value"), ends, ends / 1000, action=shared)
    if face == "strip":
        animation = smile.id_data.animation_data
        animation.nla_tracks.new().strips.new("Face", 1, animation.action)
        animation.action = None
    sword, hat = stage.add_empty("Sword"), stage.add_empty("Hat")
    sword.constraints.new("CHILD_OF").target, hat.parent = rig, rig
    hat.hide_set(True)
    for prop in (sword, hat):
        key(prop, "location", ends, ends / 1000)
    stage.activate(rig)

    def clocks():
        found = []
        for frame in key_frames(rig):
            bpy.context.scene.frame_set(int(frame))
            found.append([rig["Clock"], smile.value, sword.location.x, hat.location.x])
        return 1000 * np.array(found)

    return rig, clocks


def assert_in_step(clocks, last):
    found = clocks()
    assert_allclose(found[:, 1:], found[:, :1].repeat(3, axis=1), atol=0.05)
    assert found[-1, 0] == pytest.approx(last, abs=4)


@pytest.mark.parametrize("face", ["own action", "strip", *["slot"] * HAS_SLOTS])
def test_jobs_in_a_row_and_again_retime_everything_once(face):
    rig, clocks = add_character(face=face)
    sources = {action: stage.keys(action) for action in bpy.data.actions}
    body = action_of(rig)
    ops.prepare_clip()
    names = set(bpy.data.actions.keys())
    ops.prepare_clip(capture_rate=120)
    assert len(key_frames(rig)) == 38 and set(bpy.data.actions.keys()) == names
    assert_in_step(clocks, 150)
    ops.prepare_clip(capture_rate=60)
    ops.detect_contacts()
    prepared = action_of(rig)
    ops.trim_clip(frame_start=11, frame_end=51)
    ops.mirror_clip()
    ops.retime_clip(speed=0.8)
    retimed = action_of(rig)
    assert len(key_frames(rig)) == 51
    assert_in_step(clocks, 101)
    # The user assigns other actions to the body alone.
    for action, last in ((body, 150), (retimed, 101), (prepared, 150)):
        assign(rig, action)
        ops.retime_clip(speed=1.5)
        assert_in_step(clocks, last)
    assert all(stage.keys(action) == keys for action, keys in sources.items())


def test_a_higher_jump_warps_them_and_a_plain_fix_undoes_that():
    jump = jumps.jump(rate=30)[0]
    rig, clocks = add_character(jump)
    for height in (2, 1):
        ops.fix_flight(height=height)
        assert (len(key_frames(rig)) > len(jump)) == (height == 2)
        assert_in_step(clocks, len(jump))


def test_a_loop_cuts_and_closes_the_face():
    rig, _ = add_character()
    (keys,) = bpy.data.shape_keys
    path, frames = keys.key_blocks[1].path_from_id("value"), np.arange(1.0, 151)
    key(keys, path, frames, np.sin(frames / 9) / 4 + 0.5)
    ops.make_loop()
    new, shift = key_frames(rig), action_of(rig).surefoot.time_shift
    shown = np.array([stage.curve_of(keys, path).evaluate(it) for it in (*new, new[5] + np.ptp(new))])
    old = 1000 * stage.curve_of(rig, CLOCK).evaluate(new[0]) + new - new[0]
    assert old[0] + shift == pytest.approx(new[0], abs=0.01)
    assert_allclose(np.diff(shown[:-1], 2), np.diff(np.sin(old / 9) / 4, 2), atol=1e-5)
    assert shown[-2:] == pytest.approx(shown[[0, 5]])


def test_mirror_swaps_sided_shape_keys_also_when_it_is_run_again():
    rig = add_lean("Hero", WALK)
    left, right = add_shape_keys(rig, "Blink_L", "Blink_R")
    right.value = 0.25
    key(left.id_data, left.path_from_id("value"), [1, 11], [0, 1])
    stage.activate(rig)
    for _ in range(2):
        ops.mirror_clip()
        bpy.context.scene.frame_set(9)
        assert (left.value, right.value) == pytest.approx((0.25, 0.8))


def test_an_edited_companion_is_kept_and_a_layer_is_named():
    rig, _ = add_character(face="strip")
    bpy.data.shape_keys[0].animation_data.action_blend_type = "ADD"
    with warnings_to((warnings := []).append):
        ops.retime_clip(speed=2)
        edited = action_of(bpy.data.objects["Sword"])
        stage.curve_of(bpy.data.objects["Sword"], "location").keyframe_points[0].co.y = 5
        ops.retime_clip(speed=3)
    assert '"Key" could not follow' in warnings[0] and f'edits stay in "{edited.name}"' in warnings[1]
    assert action_of(rig).surefoot.summary.startswith("3 times")


@pytest.mark.skipif(not HAS_SLOTS, reason="Actions have slots from 4.4")
@pytest.mark.parametrize("all_selected", [False, True])
def test_a_second_actor_of_one_action_is_retimed_once(all_selected):
    rig, _ = add_character()
    other = add_lean("Other", WALK)
    other.animation_data.action = None
    key(other, 'pose.bones["Hips"].location', [1, 150], [0, 149], action=action_of(rig))
    other.select_set(True)
    stage.activate(rig).select_set(True)
    for _ in range(2):
        ops.retime_clip(speed=2, all_selected=all_selected)
        bpy.context.scene.frame_set(31)
        assert other.pose.bones["Hips"].location.x == pytest.approx(60, abs=0.5)


@pytest.mark.parametrize("face", ["own action", "strip", *["slot"] * HAS_SLOTS])
def test_they_follow_before_and_after_and_the_history_even_once_it_is_tidied(face):
    rig, clocks = add_character(face=face)
    source = action_of(rig)
    ops.prepare_clip()
    ops.detect_contacts()
    ops.trim_clip(frame_start=11, frame_end=51)
    ops.retime_clip(speed=0.8)
    latest = action_of(rig)
    for _ in range(2):
        for before in (True, False):
            ops.compare(before=before)
            assert (action_of(rig) == latest) != before
            assert_in_step(clocks, 101)
        for action, last in ((source, 150), (latest, 101)):
            ops.go_to_action(action=action.name)
            assert_in_step(clocks, last)
        ops.tidy_history()
