"""Each gives one sentence with the cause and the remedy, and changes nothing."""

import bpy
import pytest

from support import stage
from support.characters import add_walker
from support.figures import rebuilt
from support.stage import assert_refused
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.solvers.sample_walk import sample_walk

pytestmark = pytest.mark.usefixtures("blender")


def set_key(rig, path, value):
    stage.curve_of(rig, path).keyframe_points[9].co.y = value


def tie_in_a_cycle(rig):
    constraint = rig.pose.bones["LeftUpLeg"].constraints.new("DAMPED_TRACK")
    constraint.target, constraint.subtarget = rig, "LeftFoot"


def lose_a_bone(rig):
    bpy.ops.surefoot.find_legs()
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.remove(rig.data.edit_bones["LeftLeg"])
    bpy.ops.object.mode_set(mode="OBJECT")


SPOILS = {
    "No armature": lambda rig: setattr(bpy.context.view_layer.objects, "active", stage.add_empty()),
    "Edit Mode": lambda rig: bpy.ops.object.mode_set(mode="EDIT"),
    "has no action": lambda rig: rig.animation_data_clear(),
    "has no keys": lambda rig: stage.remove_curves(rig, lambda path: True),
    "LeftLeg.* not a number at frame 10": lambda rig: set_key(
        rig, 'pose.bones["LeftLeg"].location', float("nan")
    ),
    "Head.* not a number at frame 10": lambda rig: set_key(rig, 'pose.bones["Head"].scale', float("nan")),
    '"Walk" has a scale of zero': lambda rig: setattr(rig, "scale", (1, 0, 1)),
    "more than 1,000,000 frames": lambda rig: rig.keyframe_insert("location", frame=1_040_000),
    "depend on each other in a cycle": tie_in_a_cycle,
    "rest position": lambda rig: setattr(rig.data, "pose_position", "REST"),
    "Left has no shin": lose_a_bone,
    "too low": lambda rig: setattr(stage.action_of(rig).surefoot, "capture_rate", 0.5),
    "newer Surefoot": lambda rig: setattr(stage.action_of(rig).surefoot, "version", 99),
}


@pytest.mark.parametrize("message", SPOILS)
def test_a_spoilt_clip(message):
    SPOILS[message](stage.add_walk()[0])
    assert_refused(message)


@pytest.mark.parametrize("frames", [1, 2])
@pytest.mark.parametrize("operator", [bpy.ops.surefoot.clean_feet, bpy.ops.surefoot.detect_contacts])
def test_too_few_frames(frames, operator):
    add_animated_armature("Short", sample_walk()[0][:frames])
    assert_refused("too short", operator)


def test_no_legs():
    add_animated_armature(
        "Bust", rebuilt(sample_walk()[0], drop=[bone for leg in stage.LEG_BONES for bone in leg])
    )
    assert_refused("No legs")


def test_linked_data(tmp_path):
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {stage.add_walk()[0]})
    stage.new_scene()
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, loaded):
        loaded.objects = ["Walk"]
    bpy.context.scene.collection.objects.link(loaded.objects[0])
    bpy.context.view_layer.objects.active = loaded.objects[0]
    assert_refused("linked from another file")


def test_a_failed_second_run_leaves_the_first_result():
    stage.add_walk()
    bpy.ops.surefoot.clean_feet()
    tie_in_a_cycle(bpy.context.object)
    assert_refused("cycle")


@pytest.mark.parametrize(("start", "end"), [(500, 600), (50, 20)])
def test_a_range_with_nothing_in_it(start, end):
    stage.add_walk()
    assert_refused("within 1 to 180", frame_start=start, frame_end=end)


def test_editing_or_comparing_too_early():
    stage.add_walk()
    assert_refused("Detect Contacts first", bpy.ops.surefoot.plant)
    assert_refused("Clean Feet first", bpy.ops.surefoot.compare)
    bpy.ops.surefoot.clean_feet()
    assert_refused("choose from Left, Right", bpy.ops.surefoot.plant, leg="Tail")


@pytest.mark.parametrize(
    ("name", "message"), [("missing/a.fbx", "cannot be written"), ("a.obj", "no known type")]
)
def test_a_file_that_cannot_be_written(tmp_path, name, message):
    stage.add_walk()
    assert_refused(message, bpy.ops.surefoot.export, filepath=str(tmp_path / name))
    assert list(tmp_path.iterdir()) == []


def test_a_character_without_hips_is_told_to_add_them_and_not_to_choose_them():
    source, rig = add_walker(), add_walker()
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.remove(rig.data.edit_bones["Hips"])
    bpy.ops.object.mode_set(mode="OBJECT")
    with pytest.raises(RuntimeError, match="parent them all to a bone at the hips"):
        bpy.ops.surefoot.retarget(source=source.name)
