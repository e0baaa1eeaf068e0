"""Soles that come from the skin, judged by the vertices that Blender deforms."""

import bpy
import numpy as np
import pytest

from support import measures, stage
from support.characters import add_lean, shown_vertices
from support.hard_clips import add_boots
from support.stage import action_of
from surefoot.scene.fcurves.curves import assign
from surefoot.solvers.sample_walk import Gait, sample_walk, with_skating

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
WALK, CONTACTS = sample_walk(Gait(seconds=2.5))
PLANTED = np.transpose([CONTACTS.of(side) for side in ("Left", "Right")])


def lowest(rig, boots):
    """(frames, 2): the height of each boot's lowest vertex."""
    return shown_vertices(boots, stage.key_frames(rig))[..., 2].reshape(len(WALK), 2, -1).min(axis=-1)


@pytest.mark.parametrize(
    ("thickness", "lift", "settings", "floor"),
    [
        (0.04, 0, {}, 0),
        (0.01, 0.04, {}, 0),
        (0.08, 0, {"floor": "HEIGHT", "floor_height": 0.5}, 0.5),
        (0.04, 0.4, {}, None),
    ],
)
def test_a_boot_neither_sinks_nor_floats(thickness, lift, settings, floor):
    rig = add_lean("Booted", with_skating(WALK))
    for key in stage.curve_of(rig, 'pose.bones["Hips"].location', 1).keyframe_points:
        key.co.y += lift
    action_of(rig).update_tag()
    boots, before = add_boots(rig, thickness), stage.evaluated_legs(rig)
    ops.clean_feet(**settings)
    heights, after = lowest(rig, boots), stage.evaluated_legs(rig)
    if floor is None:  # Far from any floor, it stays at its own height.
        floor = np.median(heights[PLANTED])
        assert floor == pytest.approx(lift - thickness, abs=0.01)
    assert np.abs(heights[PLANTED] - floor).max() < 0.005
    assert heights.min() > floor - 0.005
    assert measures.worst_slide(after, measures.true_plants(CONTACTS)) < 0.003
    assert measures.added_jerk(after, before, WALK.rate) < 0.006
    assert "soles taken from the skin" in action_of(rig).surefoot.summary


def test_a_boot_that_leaves_a_stair_is_not_pulled_down_to_the_next():
    rig = add_lean("Booted", sample_walk(Gait(seconds=2.5, stride=0.6, stair=-0.17))[0])
    add_boots(rig, 0.01)
    before = stage.evaluated_legs(rig)
    ops.clean_feet()
    assert measures.norm(stage.evaluated_legs(rig) - before)[:, :, 3].max() < 0.04


def test_a_pedestal_is_no_part_of_a_sole():
    rig = add_lean("Booted", WALK)
    boots = add_boots(rig, 0.02)
    bpy.ops.mesh.primitive_grid_add(size=0.6, location=(0, 0, -0.05))
    pedestal = bpy.context.object
    pedestal.vertex_groups.new(name="Hips").add(range(len(pedestal.data.vertices)), 1, "REPLACE")
    pedestal.modifiers.new("Armature", "ARMATURE").object = stage.activate(rig)
    ops.clean_feet()
    assert np.abs(lowest(rig, boots)[PLANTED]).max() < 0.005


def test_a_character_whose_rest_pose_does_not_stand_is_put_on_its_soles(data):
    rig = stage.import_file(data / "other/characters/mannequiny-0.3.0.glb")
    assign(rig, next(it for it in bpy.data.actions if it.name.startswith("fight_kick")))
    (skin,) = (child for child in rig.children if child.type == "MESH")
    frames = stage.key_frames(rig)[[0, 4, -4, -1]]
    ops.clean_feet(floor="HEIGHT", floor_height=0.1)
    assert np.abs(shown_vertices(skin, frames)[..., 2].min(axis=1) - 0.1).max() < 0.005
