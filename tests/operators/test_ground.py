"""Clean Feet on a ground mesh, judged on the pose that Blender evaluates."""

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import figures, grounds, measures, stage
from support.grounds import SHAPES, add_ground, add_mesh
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.solvers.sample_walk import Gait, sample_walk

pytestmark = pytest.mark.usefixtures("blender")
clean = bpy.ops.surefoot.clean_feet


def add_strip(name, profile):
    """Through (distance, height) pairs along the sample walk, which heads for -Y."""
    return add_mesh(name, np.array([[(x, -far, z) for x in (-1, 1)] for far, z in profile], float))


def ball_heights(rig, plants):
    return [
        stage.evaluated_legs(rig, [(span.start + span.stop) // 2])[0, side, 3, 2] for side, span in plants
    ]


def assert_lands(rig, before, height, plants, rate, frames=None):
    """Returns the legs at human size."""
    legs = measures.at_human_size(stage.evaluated_legs(rig, frames))
    above = legs[..., 2] - height(legs)
    assert measures.worst_slide(legs, plants) < 0.003
    assert np.abs([above[span, side, 3].min() for side, span in plants]).max() < 0.005
    assert above.min() > -0.01
    assert measures.added_jerk(legs, measures.at_human_size(before), rate) < grounds.pop_limit(rate)
    return legs


@pytest.mark.parametrize("shape", SHAPES)
def test_the_whole_sole_lies_on_the_ground_and_the_toes_clear_it(shape):
    rig, plants = stage.add_walk()
    before = stage.evaluated_legs(rig)
    height = add_ground(SHAPES[shape], before)
    assert clean(ground="Ground") == {"FINISHED"}
    legs = assert_lands(rig, before, height, plants, 60)
    assert all(plant.holds for plant in stage.action_of(rig).surefoot.plants)
    assert (legs[:, :, 0, 2] - height(legs[:, :, 0])).mean() > (0.72 if "stairs" in shape else 0.78)

    bones, feet = rig.data.bones, stage.evaluated(rig, [name for leg in stage.LEG_BONES for name in leg[2:]])
    for side, (*_, foot, toe) in enumerate(stage.LEG_BONES):
        matrices = feet[:, 2 * side :]
        heel = np.linalg.solve(bones[foot].matrix_local, (*bones[foot].head_local[:2], 0, 1))
        points = (matrices[:, 0] @ heel)[:, :3], (matrices[:, 1] @ (0, bones[toe].length, 0, 1))[:, :3]
        heel_gap, tip_gap = (point[:, 2] - height(point) for point in points)
        assert min(heel_gap.min(), tip_gap.min()) > -0.012
        flat = [
            span.start + 6 for it, span in plants if it == side and span.start and span.stop > span.start + 20
        ]
        assert np.abs([heel_gap[flat], tip_gap[flat]]).max() < 0.005


@pytest.mark.parametrize(
    ("name", "rate", "shape"),
    [
        ("cmu_16/16_21", 120, "stairs down"),
        ("skeletons/accad_Male1_B3_Walk", 30, "rolling"),
    ],
)
def test_recordings_land(data, name, rate, shape):
    bpy.context.scene.render.fps = rate
    rig = stage.import_file(data / f"bvh/{name}.bvh")
    frames = stage.key_frames(rig)[1:]
    before = stage.evaluated_legs(rig, frames)
    height = add_ground(SHAPES[shape], before)
    clean(ground="Ground")
    plants = measures.evident_plants(measures.at_human_size(before), rate)
    assert_lands(rig, before, height, plants, rate, frames)


def test_a_clip_that_was_captured_on_these_stairs_stays_as_it_is():
    motion, contacts = sample_walk(Gait(seconds=3, stride=0.56, period=1.3, stair=0.16))
    rig = add_animated_armature("Climb", motion)
    before, plants = figures.legs_of(motion), measures.true_plants(contacts)
    balls = sorted(before[span.stop - 1, side, 3, 1:].tolist() for side, span in plants)
    add_strip("Stairs", [(far - y, z) for y, z in balls[::-1] for far in (-0.17, 0.11)])
    clean(ground="Stairs")
    change = measures.norm(stage.evaluated_legs(rig) - before)
    assert max(change[span, side, 2:].max() for side, span in plants) < 0.015


@pytest.mark.parametrize("height", [-40, 25])
def test_the_mesh_is_found_wherever_it_is_with_its_transform_and_modifiers(height):
    rig, plants = stage.add_walk()
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 1, height), rotation=(0, 0, np.pi))
    slab = bpy.context.object
    slab.scale = (-3, 4, 0.5)
    slab.modifiers.new("Longer", "ARRAY").relative_offset_displace = (0, 1, 0)
    stage.activate(rig)
    clean(ground=slab.name)
    assert_allclose(ball_heights(rig, plants), height + 0.25, atol=0.002)


@pytest.mark.parametrize(("deck", "end"), [([(0.2, 0), (3, 1), (6, 1)], 1), ([(1, 2), (6, 2)], 0)])
def test_a_bridge_is_walked_onto_or_under(deck, end):
    rig, plants = stage.add_walk(gait=Gait(seconds=4))
    parts = [add_strip("Ground", [(-2, 0), (8, 0)]), add_strip("Deck", deck)]
    with bpy.context.temp_override(active_object=parts[0], selected_editable_objects=parts):
        bpy.ops.object.join()
    clean(ground="Ground")
    last = max(plants, key=lambda plant: plant[1].start)
    assert_allclose(ball_heights(rig, [last]), end, atol=0.002)


def test_a_ground_that_will_not_do_is_refused():
    rig, _ = stage.add_walk()
    add_strip("Short", [(-1, 0), (1.5, 0)])
    add_strip("Aside", [(-1, 0), (6, 0)]).location.x = 5
    add_strip("Line", [(0, 0)])
    add_strip("Off", [(-1, 0), (6, 0)]).hide_viewport = True
    for name, message in {
        "Short": "not under the path, at X .*, Y -[12]",
        "Aside": "not under the path",
        "Line": "no faces",
        "Off": "enable it",
        "Nothing": "no object",
        rig.name: "not a mesh",
    }.items():
        stage.assert_refused(message, ground=name)
