import re
from dataclasses import replace

import numpy as np
import pytest

from support.figures import named_skeleton, placed, rebuilt
from surefoot.solvers.errors import RigError
from surefoot.solvers.humanoid import find_humanoid
from surefoot.solvers.motion import Motion
from surefoot.solvers.sample_walk import LEGS, sample_walk

# A star marks the thigh, shin, foot and toe.
CONVENTIONS = {
    "HumanIK": "Hips>{S}HipJoint>*{Side}UpLeg>{Side}UpLegRoll>*{Side}Leg>*{Side}Foot>*{Side}ToeBase",
    "Mixamo": "mixamorig1:Hips>*mixamorig1:{Side}UpLeg>*mixamorig1:{Side}Leg>*mixamorig1:{Side}Foot"
    ">*mixamorig1:{Side}ToeBase>mixamorig1:{Side}Toe_End",
    "Unreal": "root>ik_foot_root>ik_foot_{s};root>pelvis>*thigh_{s}>*calf_{s}>*foot_{s}>*ball_{s};"
    "calf_{s}>calf_twist_01_{s}",
    "3ds Max": "Bip01>Bip01 Footsteps;Bip01>Bip01 Pelvis>*Bip01 {S} Thigh>*Bip01 {S} Calf"
    ">*Bip01 {S} Foot>*Bip01 {S} Toe0",
    "3ds Max BVH": "Hips>{S}HipJoint>*{Side}Hip>*{Side}Knee>*{Side}Ankle>*{Side}Toe",
    "DAZ": "hip>{s}Buttock>*{s}Thigh>*{s}Shin>*{s}Foot",
    "Genesis": "hip>pelvis>*{s}ThighBend>{s}ThighTwist>*{s}Shin>*{s}Foot>{s}Metatarsals>*{s}Toe>{s}BigToe",
    "Rigify": "root>thigh_fk.{S}>shin_fk.{S}>foot_fk.{S};root>ORG-thigh.{S}>ORG-shin.{S}>ORG-foot.{S};"
    "root>*DEF-thigh.{S}>DEF-thigh.{S}.001>*DEF-shin.{S}>DEF-shin.{S}.001>*DEF-foot.{S}>*DEF-toe.{S}",
    "Rigify metarig": "spine>*thigh.{S}>*shin.{S}>*foot.{S}>heel.02.{S};foot.{S}>*toe.{S}",
    "SMPL": "m_avg_Pelvis>*m_avg_{S}_Hip>*m_avg_{S}_Knee>*m_avg_{S}_Ankle>*m_avg_{S}_Foot",
    "SMPL-X": "pelvis>*{side}_hip>*{side}_knee>*{side}_ankle>*{side}_foot",
    "VRM": "J_Bip_C_Hips>*J_Bip_{S}_UpperLeg>*J_Bip_{S}_LowerLeg>*J_Bip_{S}_Foot>*J_Bip_{S}_ToeBase",
    "one case": "HIPS>*{SIDE}UPLEG>*{side}leg>*{SIDE}FOOT",
    "Acclaim": "root>{s}hipjoint>*{s}femur>*{s}tibia>*{s}foot>*{s}toes",
}
WALK = sample_walk()[0][::8]


def no_poses():
    raise AssertionError("the names should have been enough")


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_legs_are_found_by_name(convention):
    sides = [
        CONVENTIONS[convention].format(
            Side=side, side=side.lower(), SIDE=side.upper(), S=side[0], s=side[0].lower()
        )
        for side in ("Left", "Right")
    ]
    skeleton = named_skeleton(*";".join(reversed(sides)).replace("*", "").split(";"))
    starred = [
        tuple(name[1:] for name in side.replace(";", ">").split(">") if name[0] == "*") for side in sides
    ]
    assert [leg.bones for leg in find_humanoid(skeleton, no_poses).legs] == starred


def both_sides(*inserts):
    return [
        (side + name, parent if parent == "Hips" else side + parent, side + child, share)
        for side in ("Left", "Right")
        for name, parent, child, share in inserts
    ]


SHAPES = {
    "plain": WALK,
    "tiny and turned": placed(WALK, 0.01 * np.diag([-1, -1, 1])),
    "twist bones": rebuilt(WALK, insert=both_sides(("A", "UpLeg", "Leg", 0.5), ("B", "Leg", "Foot", 0.8))),
    "zero-length bones": rebuilt(WALK, insert=both_sides(("A", "Hips", "UpLeg", 0), ("B", "Leg", "Foot", 1))),
    "no toes": rebuilt(WALK, drop=("LeftToeBase", "RightToeBase")),
    "root on the floor": rebuilt(WALK, insert=[("Root", None, "Hips", 0)]),
    "two roots on the floor": rebuilt(WALK, insert=[("Root", None, "Hips", 0), ("Top", None, "Root", 0)]),
    "legs alone": rebuilt(
        WALK, drop=[name for name in WALK.skeleton.names if not re.search("Hips|Leg|Foot|Toe", name)]
    ),
    "rest pose in mid-step": rebuilt(WALK, rest_from=4),
    "straight knees, standing still": Motion.at_rest(WALK.skeleton, 1, 24),
}


def unnamed_legs(motion):
    names = motion.skeleton.names
    unnamed = replace(motion, skeleton=replace(motion.skeleton, names=tuple(map(str, range(len(names))))))
    legs = find_humanoid(unnamed.skeleton, lambda: unnamed).legs
    return [tuple(names[int(bone)] for bone in leg.bones) for leg in legs]


@pytest.mark.parametrize("shape", SHAPES)
def test_unnamed_legs_are_found_by_shape(shape):
    names = SHAPES[shape].skeleton.names
    assert unnamed_legs(SHAPES[shape]) == [tuple(bone for bone in leg.bones if bone in names) for leg in LEGS]


def test_arms_are_not_taken_for_legs():
    with pytest.raises(RigError, match="No legs"):
        unnamed_legs(rebuilt(WALK, drop=[bone for leg in LEGS for bone in leg.bones]))
