"""Jobs on hand-made control rigs, judged by Blender's pose of the deforming bones."""

from dataclasses import replace
from functools import partial

import bpy
import numpy as np
import pytest

from support import measures, own_rigs, stage
from support.acting import STROLL, acting
from support.own_rigs import BONES, LEGS, RIGS, Builder, set_switch
from surefoot.operators.framework.base import warnings_to
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.curves import Curves, bone_of, every_curve, get_points, set_keys

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
ACT, CONTACTS = acting(replace(STROLL, seconds=2.6))
PLANTS, FRAMES = measures.true_plants(CONTACTS), np.arange(1.0, len(ACT) + 1)
FLAT = partial(own_rigs.switched, flat=True)


@pytest.fixture(autouse=True)
def warnings(blender):
    bpy.context.scene.render.fps = 30
    add_animated_armature("Clip", ACT)
    found = []
    with warnings_to(found.append):
        yield found


def retargeted(build):
    rig = build()
    ops.retarget(source="Clip")
    return rig


def joints(rig, frames=FRAMES[::3]):
    return stage.evaluated(rig, BONES, frames)[..., :3, 3]


def on_plain_twin(rig):
    """The joints of the clip on the same deforming bones, without the rig."""
    return joints(retargeted(Builder(-rig.data.bones["LeftLeg"].head_local.y).done))


def slide_of(rig):
    return measures.worst_slide(stage.evaluated_legs(rig, FRAMES, LEGS), PLANTS)


def keyed_bones(rig):
    return {bone_of(curve.data_path) for curve in Curves(rig)}


@pytest.mark.parametrize("build", [*RIGS, FLAT, partial(own_rigs.bare_ik, -0.005)])
def test_a_rig_takes_the_pose_that_its_bare_skeleton_does(build, warnings):
    rig = retargeted(build)
    misses = measures.norm(joints(rig) - on_plain_twin(rig)).max(axis=0)
    assert misses.max() < 0.015, dict(zip(BONES, misses.round(4), strict=True))
    assert slide_of(rig) < 0.001
    assert not [name for name in keyed_bones(rig) if name.startswith("MCH")]
    assert not warnings


def test_both_sides_of_a_switch_are_keyed():
    rig = own_rigs.switched()
    set_switch(rig, 0.5)
    ops.retarget(source="Clip")
    assert rig.pose.bones["root"]["ik"] == 0.5 and keyed_bones(rig).isdisjoint(BONES)
    halfway = joints(rig)
    for value in (0, 1):
        set_switch(rig, value)
        assert measures.norm(joints(rig) - halfway).max() < 0.003


@pytest.mark.parametrize("build", [own_rigs.empties, own_rigs.stretchy])
def test_a_rig_that_is_placed_scaled_and_posed(build, warnings):
    rig = build()
    rig.location, rig.rotation_euler.z, rig.scale = (1, 2, 0), 2, (2, 2, 2)
    rig.pose.bones["root"].scale, rig.pose.bones["root"].location = (0.5,) * 3, (0.3, 0, 0)
    rig.pose.bones["Spine"].rotation_quaternion = 0.8, 0.6, 0, 0
    ops.retarget(source="Clip")
    assert slide_of(rig) < 0.001 and not warnings


def test_a_second_run_replaces_the_actions_of_the_empties():
    rig = retargeted(own_rigs.empties)
    first, names = joints(rig), bpy.data.actions.keys()
    ops.retarget(source="Clip")
    assert measures.norm(joints(rig) - first).max() < 0.002 and bpy.data.actions.keys() == names


def skating(build):
    """A clip whose root drifts, and takes any empties along."""
    rig = retargeted(build)
    curves = Curves(rig)
    set_keys(curves.new("location", 0, "Object"), FRAMES, 0.003 * FRAMES)
    for empty in (it for it in bpy.data.objects if it.type == "EMPTY" and not it.parent):
        path = get_points(stage.curve_of(empty, "location", 0))[:, 1]
        set_keys(Curves(empty).new("location", 0, "Object"), FRAMES, path + 0.003 * FRAMES)
    assert slide_of(rig) > 0.03
    return rig


@pytest.mark.parametrize("build", [own_rigs.reverse_feet, own_rigs.local_copies, own_rigs.stretchy])
def test_clean_feet(build):
    rig = skating(build)
    ops.clean_feet()
    assert slide_of(rig) < 0.001


@pytest.mark.parametrize("build", [own_rigs.poles, own_rigs.empties])
def test_clean_feet_keeps_to_its_range_and_starts_again_from_the_source(build):
    rig = skating(build)
    before, count = joints(rig, FRAMES), len(bpy.data.actions)
    ops.clean_feet(frame_start=30, frame_end=70)
    first, added = joints(rig, FRAMES), len(bpy.data.actions) - count
    ops.clean_feet(frame_start=30, frame_end=70)
    change = measures.norm(joints(rig, FRAMES) - before).max(axis=1)
    assert change[:29].max() < 1e-4 and change.max() > 0.005
    assert len(bpy.data.actions) - count == added
    assert measures.norm(joints(rig, FRAMES) - first).max() < 1e-4


def test_clean_feet_on_a_clip_in_the_nla_of_an_overridden_rig(tmp_path):
    rig, path = skating(own_rigs.poles), str(tmp_path / "rig.blend")
    action = stage.action_of(rig)
    rig.animation_data.action = None
    bpy.data.libraries.write(path, {rig})
    bpy.data.objects.remove(rig)
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.objects = ["Hero"]
    scene, layer = bpy.context.scene, bpy.context.view_layer
    scene.collection.objects.link(wanted.objects[0])
    rig = stage.activate(wanted.objects[0].override_hierarchy_create(scene, layer, do_fully_editable=True))
    rig.animation_data_create().nla_tracks.new().strips.new("Walk", 1, action)
    assert slide_of(rig) > 0.03
    ops.clean_feet()
    assert slide_of(rig) < 0.001 and rig.animation_data.use_nla


def test_clean_feet_under_an_animated_switch():
    rig = skating(own_rigs.switched)
    set_keys(Curves(rig).new('pose.bones["root"]["ik"]', 0, "root"), np.array([20.0, 50]), np.array([0.0, 1]))
    ops.clean_feet()
    assert slide_of(rig) < 0.001


@pytest.mark.parametrize("build", [FLAT])
def test_denoise(build):
    rig, random = retargeted(build), np.random.default_rng(0)
    truth = joints(rig, FRAMES)
    for curve in every_curve(stage.action_of(rig)):
        if len(curve.keyframe_points) > 1 and bone_of(curve.data_path):
            points = get_points(curve)
            points[:, 1] += random.normal(0, 0.004, len(points))
            curve.keyframe_points.foreach_set("co", points.ravel())
    stage.action_of(rig).update_tag()
    noisy, slide = joints(rig, FRAMES), slide_of(rig)
    ops.denoise()
    jitter = [measures.norm(np.diff(it - truth, 2, axis=0)).mean() for it in (noisy, joints(rig, FRAMES))]
    assert jitter[1] < jitter[0] / 2 and slide_of(rig) < slide


@pytest.mark.parametrize(
    ("build", "bone"),
    [(own_rigs.poles, "ik_LeftHand"), (FLAT, "LeftHand"), (own_rigs.local_copies, "fk_LeftHand")],
)
def test_a_pin_on_a_hand_or_its_control(build, bone):
    rig = retargeted(build)
    bpy.context.scene.frame_set(40)
    goal = stage.add_empty()
    goal.location = stage.path_of(rig, "LeftHand", [40])[0] + (0.05, -0.15, 0.2)
    ops.add_pin(bone=bone, frame_start=38, frame_end=42, target=goal.name)
    ops.solve_pins()
    assert measures.norm(stage.path_of(rig, "LeftHand", range(38, 43)) - goal.location).max() < 0.003
    assert slide_of(rig) < 0.002


@pytest.mark.parametrize("build", [own_rigs.empties, FLAT])
def test_make_loop(build, warnings):
    rig = retargeted(build)
    ops.make_loop()
    frames = stage.key_frames(rig)
    first, later = joints(rig, frames), joints(rig, frames + 2 * np.ptp(frames))
    travel = first[-1, 0] - first[0, 0]
    assert measures.norm(travel) > 0.5 and measures.norm(later - first - 2 * travel).max() < 0.002
    assert measures.norm(np.diff(first, axis=0)).max() < 0.15 and not warnings


@pytest.mark.parametrize("build", [own_rigs.reverse_feet, FLAT])
def test_a_rig_as_the_source(build):
    rig = retargeted(build)
    twin = Builder().done()
    ops.retarget(source=rig.name)
    assert slide_of(twin) < 0.001 and measures.norm(joints(twin) - joints(rig)).mean() < 0.02


def test_a_limit_is_kept_and_the_miss_is_told(warnings):
    builder = Builder()
    builder.constrain("LeftArm", "LIMIT_ROTATION", owner_space="LOCAL", use_limit_x=True, use_limit_z=True)
    rig = retargeted(builder.done)
    miss = measures.norm(joints(rig, FRAMES) - joints(retargeted(Builder().done), FRAMES))[
        :, BONES.index("LeftHand")
    ]
    assert slide_of(rig) < 0.001
    told = float(warnings[0].partition('"LeftHand" misses by ')[2].split()[0])
    assert told == pytest.approx(1000 * miss.max(), rel=0.05) and told > 100


def state_of(rig):
    channels = [(it.matrix_basis.copy(), [on.enabled for on in it.constraints]) for it in rig.pose.bones]
    return channels, len(bpy.data.scenes), [it.matrix_basis.copy() for it in bpy.data.objects]


def test_legs_that_no_control_moves_are_refused_and_nothing_changes():
    rig = skating(own_rigs.poles)
    rig.pose.bones["ik_LeftFoot"].lock_location = True, True, True
    rig.pose.bones["root"].lock_location = True, True, True
    rig.pose.bones["Head"].constraints.new("LIMIT_ROTATION")
    before = state_of(rig)
    stage.assert_refused('"Left(Foot|ToeBase)" misses by [0-9]+ mm', ops.retarget, source="Clip")
    stage.assert_refused('"Left(Foot|ToeBase)" misses by [0-9]+ mm')
    assert state_of(rig) == before


def test_a_cycle_is_named():
    builder = Builder()
    target = builder.add("ik", builder.bones["LeftFoot"].head, parent="LeftLeg")
    builder.ik("LeftUpLeg", "LeftLeg", target.name, "root")
    builder.done()
    stage.assert_refused('"ik".* depend on each other in a cycle', ops.retarget, source="Clip")
