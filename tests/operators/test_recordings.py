"""Clean Feet on real recordings, imported with Blender's defaults."""

import bpy
import numpy as np
import pytest

from support import measures, stage
from surefoot.scene.clip.clips import read_clip
from surefoot.scene.fcurves.curves import get_points

pytestmark = pytest.mark.usefixtures("blender")


@pytest.mark.parametrize(
    ("name", "rate"),
    [
        ("cmu_16/16_05", 120),
        ("cmu_16/16_11", 120),
        ("cmu_16/16_19", 120),
        ("cmu_16/16_43", 120),
        ("cmu_16/16_48", 120),
        ("cmu_16/16_53", 120),  # Its quick turning steps suggest 60 Hz, but its flights do not.
        ("cmu_misc/05_13", 120),
        ("cmu_misc/14_22", 120),
        ("cmu_misc/49_06", 120),
        ("skeletons/accad_Male1_B3_Walk", 30),
        ("skeletons/pymo_AV_8Walk", 120),
    ],
)
def test_feet_hold_after_the_root_is_spoilt(data, name, rate):
    stage.new_scene(24)
    rig = stage.import_file(data / "bvh" / f"{name}.bvh")
    frames = stage.key_frames(rig)[1:]
    plants = measures.evident_plants(measures.at_human_size(stage.evaluated_legs(rig, frames)), rate)
    for axis in range(3):
        curve = stage.curve_of(rig, 'pose.bones["Hips"].location', axis)
        points = get_points(curve)
        points[:, 1] += 0.03 * np.ptp(points[1:, 1]) * np.linspace(0, 1, len(points))
        curve.keyframe_points.foreach_set("co", points.ravel())
    stage.action_of(rig).update_tag()
    before = measures.at_human_size(stage.evaluated_legs(rig, frames))
    assert read_clip(rig).motion.rate == rate

    bpy.ops.surefoot.clean_feet()
    after = measures.at_human_size(stage.evaluated_legs(rig, frames))
    assert measures.worst_slide(after, plants) < 0.003 < measures.worst_slide(before, plants)
    assert measures.added_jerk(after, before, rate) < 0.003 * 120 / rate
    assert measures.stretch(after) < 1e-5


@pytest.mark.parametrize(
    ("name", "left_foot"),
    [
        ("bvh/skeletons/cmu_daz_05_20.bvh", "lFoot"),
        ("bvh/skeletons/cmu_max_metres_131_01.bvh", "LeftAnkle"),
        ("other/characters/pab_walk.fbx", "LeftFoot"),
        ("other/characters/cesium_man.gltf", "Node_9"),
        ("other/characters/mannequiny-0.3.0.glb", "foot.l"),
    ],
)
def test_other_skeletons_need_no_set_up(data, name, left_foot):
    stage.new_scene(24)
    rig = stage.import_file(data / name)
    bpy.ops.surefoot.clean_feet()
    assert rig.surefoot.legs["Left"].end == left_foot
    assert max(plant.slide_after for plant in stage.action_of(rig).surefoot.plants) < 0.003
