"""The roles and the T-pose of real rigs, imported with Blender's defaults."""

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import stage
from support.figures import found_unnamed
from surefoot.scene.rig.armature import read_skeleton
from surefoot.scene.rig.character import read_character
from surefoot.solvers.character.humanoid import find_humanoid
from surefoot.solvers.character.t_pose import t_pose_heads, t_pose_rotations
from surefoot.solvers.errors import RigError
from surefoot.solvers.maths.vectors import unit

pytestmark = pytest.mark.usefixtures("blender")

# Hips | spine | neck | head | left collar | left arm.
BIPED = "Pelvis|Spine Spine1 Spine2 Spine3 Neck||Head|LeftShoulder|LeftArm LeftForeArm Lefthand"
CMU = "Hips|LowerBack Spine Spine1|Neck Neck1|Head|LeftShoulder|LeftArm LeftForeArm LeftHand"
ROLES = {
    "bvh/cmu_misc/02_01.bvh": CMU,
    "bvh/cmu_misc/05_13.bvh": CMU,  # Its forearms are very short.
    "bvh/skeletons/cmu_daz_05_20.bvh": "hip|abdomen chest|neck|head|lCollar|lShldr lForeArm lHand",
    "bvh/skeletons/cmu_max_metres_131_01.bvh": "Hips|lowerback Chest Chest2|lowerneck Neck|Head|LeftCollar"
    "|LeftShoulder LeftElbow LeftWrist",
    "bvh/skeletons/makehuman_walk1.bvh": "Root|Spine1 Spine2 Spine3|Neck|Head|Clavicle_L"
    "|UpArm_L LoArm_L Hand_L",
    "bvh/skeletons/pymo_AV_8Walk.bvh": "Hips|Spine||Head|LeftShoulder|LeftArm LeftForeArm LeftHand",
    "other/characters/cesium_man.gltf": "Node_2|Node_11 Node_12|Node_19|Node_20||Node_16 Node_17 Node_18",
    "other/characters/mannequiny-0.3.0.glb": "pelvis|spine_01 spine_02|neck_01|head|clavicle.l"
    "|upperarm.l lowerarm.l hand.l",
    "other/characters/pab_arnaud.fbx": BIPED,
    "other/characters/pab_walk.fbx": BIPED,
}


def imported(path, folder):
    """A BVH file is cut to its first frame, which is far quicker to import."""
    if path.suffix == ".bvh":
        hierarchy, motion = path.read_text().split("MOTION")
        _, frame_time, first, *_ = motion.strip().splitlines()
        path = folder / path.name
        path.write_text(f"{hierarchy}MOTION\nFrames: 1\n{frame_time}\n{first}\n")
    return stage.import_file(path)


def body_of(rig):
    skeleton = read_skeleton(rig)
    return skeleton, find_humanoid(skeleton, read_character(rig, skeleton)[1].legs)


def check_roles(skeleton, body, roles):
    found = [body.pelvis], body.spine, body.neck, [body.head], [body.collars[0] or ""], body.arms[0].bones
    assert "|".join(map(" ".join, found)) == roles
    assert found_unnamed(skeleton, body.legs[::-1]) == body


def check_t_pose(skeleton, body, sole_tilt):
    """`sole_tilt` is how many degrees each foot is from flat at rest."""
    turns = t_pose_rotations(skeleton, body)
    heads = t_pose_heads(skeleton, turns)
    for limb, goal in zip(
        (*body.arms, *body.legs), [(1, 0, 0), (-1, 0, 0), (0, 0, -1), (0, 0, -1)], strict=True
    ):
        assert_allclose(unit(np.diff(heads[limb.joints(skeleton)], axis=0)), [goal, goal], atol=1e-6)
    trunk = heads[skeleton.index(body.head)] - heads[skeleton.index(body.pelvis)]
    assert unit(trunk)[2] > 0.98
    up = turns[skeleton.index(body.pelvis)][2]
    for leg, tilt in zip(body.legs, sole_tilt, strict=True):
        foot = skeleton.index(leg.end)
        assert np.degrees(np.arccos(min(turns[foot][2] @ up, 1))) == pytest.approx(tilt, abs=1)
        if leg.digit:
            assert_allclose(unit((heads[skeleton.index(leg.digit)] - heads[foot])[:2]), (0, -1), atol=1e-6)
    for arm in body.arms:
        hand = skeleton.subtrees([skeleton.index(arm.end)])
        thumbs = [bone for bone in hand if "thumb" in skeleton.names[bone].lower()]
        assert len(thumbs) < 2 or heads[thumbs[-1], 1] < heads[hand[0], 1]


@pytest.mark.parametrize("name", ROLES)
def test_real_rigs_are_found_and_t_posed(data, tmp_path, name):
    skeleton, body = body_of(imported(data / name, tmp_path))
    check_roles(skeleton, body, ROLES[name])
    spread = "cmu_misc" in name or "cmu_max" in name
    check_t_pose(skeleton, body, (20, 20) if spread else (0, 36) if "pab_walk" in name else (0, 0))


def test_the_rigify_metarig_is_found_and_t_posed():
    bpy.ops.preferences.addon_enable(module="rigify")
    try:
        bpy.ops.object.armature_human_metarig_add()
        skeleton, body = body_of(bpy.context.object)
    finally:
        bpy.ops.preferences.addon_disable(module="rigify")
    roles = "spine|spine.001 spine.002 spine.003|spine.004 spine.005|spine.006|shoulder.L"
    check_roles(skeleton, body, f"{roles}|upper_arm.L forearm.L hand.L")
    check_t_pose(skeleton, body, (0, 0))


def test_rigifys_animals_stand_on_their_thighs_and_upper_arms():
    bpy.ops.preferences.addon_enable(module="rigify")
    try:
        for animal, foreleg in {
            "wolf": "front_thigh",
            "basic_quadruped": "front_thigh",
            "horse": "upper_arm",
            "cat": "upper_arm",
        }.items():
            getattr(bpy.ops.object, f"armature_{animal}_metarig_add")()
            legs = read_character(bpy.context.object, read_skeleton(bpy.context.object))[1].legs
            assert [leg.upper for leg in legs] == ["thigh.L", "thigh.R", f"{foreleg}.L", f"{foreleg}.R"]
    finally:
        bpy.ops.preferences.addon_disable(module="rigify")


@pytest.mark.parametrize(
    "name",
    [
        "bvh/skeletons/accad_Male1_B3_Walk.bvh",
        "bvh/skeletons/dog_quad_walkrun_007.bvh",
        "other/characters/Fox.glb",
    ],
)
def test_rigs_that_do_not_stand_are_refused(data, tmp_path, name):
    skeleton, body = body_of(imported(data / name, tmp_path))
    with pytest.raises(RigError, match="not standing"):
        t_pose_rotations(skeleton, body)
