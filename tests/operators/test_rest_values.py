"""After root motion, the object and the root bone return to their saved rest values for other actions."""

import bpy
import numpy as np
import pytest

from support import characters, stage
from support.characters import BODY, add_walker, gap, shown_object
from support.stage import action_of, assert_refused, evaluated
from surefoot.scene.fcurves.curves import assign
from surefoot.solvers.sample_walk import Gait

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
EXACT = 1e-4
BRIEF = Gait(seconds=0.5, rate=30, turn=0.6)


@pytest.fixture(autouse=True)
def at_30_fps(blender):
    bpy.context.scene.render.fps = 30


@pytest.mark.parametrize("to", ["ROOT", "OBJECT"])
def test_other_actions_play_as_before_when_they_are_assigned_again(to, tmp_path):
    rig = characters.add_from_fbx()
    ops.add_root_bone()
    rig.location.x, name = 2, action_of(rig).name
    before = evaluated(rig, [*BODY, "root"], [1, 40])
    ops.extract_root_motion(to=to)
    bpy.context.scene.frame_set(50)
    rig.name = rig.data.bones["root"].name = action_of(rig).name = result = "Renamed"
    rig = stage.save_and_reopen(tmp_path)
    for _ in range(2):
        assign(rig, bpy.data.actions[name])
        assert gap(evaluated(rig, [*BODY, "Renamed"], [1, 40]), before) < EXACT
        assign(rig, bpy.data.actions[result])
        assert gap(evaluated(rig, BODY, [1, 40]), before[:, :-1]) < EXACT


def test_an_appended_rig_returns_to_rest(tmp_path):
    rig = add_walker(root=True)
    before, name = evaluated(rig, BODY, [1, 40]), action_of(rig).name
    ops.extract_root_motion(to="OBJECT")
    bpy.context.scene.frame_set(50)
    bpy.data.libraries.write(path := str(tmp_path / "library.blend"), {rig})
    stage.new_scene(30)
    with bpy.data.libraries.load(path) as (_, wanted):
        wanted.objects = ["Walker"]
    bpy.context.scene.collection.objects.link(rig := wanted.objects[0])
    assign(rig, bpy.data.actions[name])
    assert gap(evaluated(rig, BODY, [1, 40]), before) < EXACT
    rig.surefoot_root_motion = '{"version": 2}'
    stage.activate(rig)
    assert_refused("newer Surefoot", ops.extract_root_motion)


@pytest.mark.parametrize("to", ["ROOT", "OBJECT"])
def test_a_library_override_returns_to_rest(to, tmp_path):
    rig = add_walker(BRIEF)
    ops.add_root_bone()
    before, name = evaluated(rig, BODY, [1, 15]), action_of(rig).name
    bpy.data.libraries.write(path := str(tmp_path / "library.blend"), {rig})
    stage.new_scene(30)
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.objects = ["Walker"]
    scene = bpy.context.scene
    scene.collection.objects.link(linked := wanted.objects[0])
    stage.activate(linked.override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=True))
    ops.extract_root_motion(to=to)
    scene.frame_set(12)
    rig = stage.save_and_reopen(tmp_path)
    assign(rig, bpy.data.actions[name])
    assert gap(evaluated(rig, BODY, [1, 15]), before) < EXACT


def test_returns_to_rest_by_way_of_the_nla_and_of_an_action_that_keys_the_object():
    rig = add_walker(BRIEF)
    before, source = evaluated(rig, BODY, [1, 15]), action_of(rig)
    ops.extract_root_motion()
    track = rig.animation_data.nla_tracks.new()
    track.strips.new("Pushed down", 1, action_of(rig))
    rig.animation_data.action = None
    assert gap(evaluated(rig, BODY, [1, 15]), before) < EXACT
    track.mute = True
    for name in ("location", "rotation_euler"):
        rig.keyframe_insert(name)
    bpy.context.scene.frame_set(5)
    assign(rig, source)
    assert gap(evaluated(rig, BODY, [1, 15]), before) < EXACT


def test_a_rig_with_constraints_returns_to_rest_too():
    rig = add_walker(BRIEF)
    rig.pose.bones["LeftArm"].constraints.new("LIMIT_ROTATION").owner_space = "LOCAL"
    before = evaluated(rig, BODY, [1, 15])
    for job in (ops.extract_root_motion, ops.extract_root_motion, ops.restore_travel):
        job()
        assert gap(evaluated(rig, BODY, [1, 15]), before) < EXACT
    assert gap(shown_object(rig, [15]), np.eye(4)) < EXACT
