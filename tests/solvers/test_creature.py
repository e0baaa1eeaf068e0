"""Generated animals: finding their legs, leaving people theirs, and what the shared core does for them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from support.creatures import CREATURES, walking
from support.figures import BODY, bent, body, placed, rebuilt
from surefoot.solvers.animation import (
    Inheritance,
    Limb,
    Motion,
    Pose,
    check_limbs,
    concatenate,
    forward_kinematics,
    posed,
    shots,
)
from surefoot.solvers.animation.capture_rate import estimate_rate
from surefoot.solvers.character.creature import standing_legs
from surefoot.solvers.character.legs import find_legs
from surefoot.solvers.character.mirroring import find_symmetry
from surefoot.solvers.errors import RigError
from surefoot.solvers.ik.two_bone import EndEffector, solve_two_bone_ik
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk

WALKS = {name: walking(creature, seconds=2) for name, creature in CREATURES.items()}
HOUND = WALKS["hound"]


def legs_of(motion):
    return find_legs(motion.skeleton, lambda: motion[::3])


def bones_of(motion):
    return {leg.name: list(leg.bones) for leg in legs_of(motion)}


def renamed(motion, names):
    skeleton = motion.skeleton
    return replace(
        motion, skeleton=replace(skeleton, names=tuple(names.get(it, it) for it in skeleton.names))
    )


@settings(max_examples=15)
@given(st.sampled_from(sorted(CREATURES)), st.floats(0.01, 100), st.floats(-np.pi, np.pi), st.integers(0, 60))
def test_legs_are_found_at_any_size_heading_and_phase(name, scale, heading, start):
    motion = placed(WALKS[name].motion[start:], scale * Rotation.from_rotvec((0, 0, heading)).as_matrix())
    assert list(bones_of(motion).items()) == list(WALKS[name].bones.items())


@pytest.mark.parametrize("name", CREATURES)
def test_legs_are_found_in_place_and_at_rest(name):
    truth = walking(CREATURES[name], seconds=1, in_place=True)
    assert bones_of(truth.motion) == bones_of(Motion.at_rest(truth.motion.skeleton, 1, 24)) == truth.bones


def test_twist_bones_and_a_root_on_the_floor_change_nothing():
    twists = [(f"{name} twist", *bones[1:3], 0.5) for name, bones in HOUND.bones.items()]
    assert bones_of(rebuilt(HOUND.motion, insert=[*twists, ("Root", None, "Bone.000", 0)])) == HOUND.bones


def test_forelegs_are_legs_though_they_are_called_arms():
    words = {"": ("UpLeg", "Leg", "Foot", "Toe"), "Front": ("Arm", "ForeArm", "Hand", "Finger")}
    truth = {name: [name.split()[-1] + it for it in words[name.rpartition(" ")[0]]] for name in HOUND.bones}
    names = {old: new for leg in truth for old, new in zip(HOUND.bones[leg], truth[leg], strict=True)}
    assert bones_of(renamed(HOUND.motion, names)) == truth


def test_an_animal_that_rears_for_a_whole_clip_keeps_its_forelegs():
    quaternions = HOUND.motion.rotations.copy()
    quaternions[:, 0] = np.cos(0.5), np.sin(0.5), 0, 0
    assert set(bones_of(replace(HOUND.motion, rotations=quaternions))) == set(HOUND.bones)


@pytest.mark.parametrize("named", [True, False])
def test_a_person_on_all_fours_has_two_legs(named):
    bends = {"Hips": (110, 0, 0), "*UpLeg": (-110, 0, 0), "*Arm": (0, 30, -90), "*Leg": (40, 0, 0)}
    crawling = Motion.at_rest(bent(body(), bends)[0], 1, 24)
    numbers = {} if named else {name: str(bone) for bone, name in enumerate(crawling.skeleton.names)}
    assert [leg.upper for leg in legs_of(renamed(crawling, numbers))] == [
        numbers.get(leg.upper, leg.upper) for leg in LEGS
    ]


def test_a_tail_on_the_ground_is_no_leg():
    snake = rebuilt(HOUND.motion, drop=[bone for bones in HOUND.bones.values() for bone in bones])
    with pytest.raises(RigError, match="no limbs reach the ground"):
        legs_of(snake)


@pytest.mark.parametrize("name", CREATURES)
def test_an_animal_on_its_back_keeps_its_legs(name):
    assert bones_of(placed(WALKS[name].motion, np.diag([1, -1, -1]))) == WALKS[name].bones


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("name", ["hound", "galloping hound", "beetle"])
def test_the_rate_is_told_from_an_animals_steps(name, in_place):
    motion = walking(CREATURES[name], 2, rate=120, in_place=in_place).motion
    assert estimate_rate(replace(motion, rate=24), legs_of(motion)) == 120


def test_a_leading_pose_that_comes_twice_is_one_cut():
    motion = concatenate([HOUND.motion[np.array([9, 9])], HOUND.motion[20:]])
    assert shots(motion, legs_of(motion)) == [slice(0, 2), slice(2, len(motion))]


def test_a_leg_whose_knee_has_nothing_to_give_reaches_with_its_hock():
    # The knee is about on the line from the hip to the paw.
    leg = {
        "*Leg": ("*UpLeg", (0.09, 0, 0.6)),
        "*Hock": ("*Leg", (0.09, 0.2, 0.35)),
        "*Foot": ("*Hock", (0.09, 0, 0.08)),
    }
    motion = Motion.at_rest(body(leg), 24, 24)
    quaternions, halves = motion.rotations.copy(), np.linspace(-0.05, 0.05, 24)
    quaternions[:, motion.skeleton.index("LeftHock"), :2] = np.column_stack([np.cos(halves), np.sin(halves)])
    motion = replace(motion, rotations=quaternions)
    pose, foot = forward_kinematics(motion), motion.skeleton.index("LeftFoot")
    goal = EndEffector(pose.heads[:, foot] + (0, 0, -0.03), pose.axes[:, foot])
    reached = forward_kinematics(
        solve_two_bone_ik(motion, {Limb("Left", "LeftUpLeg", "LeftLeg", "LeftFoot"): goal})
    )
    assert np.abs(reached.heads[:, foot] - goal.position).max() < 1e-6


def test_a_spare_chain_on_one_side_is_no_twin_of_the_tail():
    skeleton = body({"Tail": ("Hips", (0.02, 0.3, 0.9)), "Spare": ("Hips", (0.2, 0.32, 0.9))})
    twins = find_symmetry(skeleton, Pose(skeleton.rest_heads[None], skeleton.rest_axes[None]), LEGS).twins
    assert twins[skeleton.index("Tail")] == skeleton.index("Tail")


def test_short_named_legs_are_found_beside_arms_that_hang_to_the_ground():
    joints = {
        "Hips": (None, (0, 0, 0.35)),
        "*Leg1": ("Hips", (0.2, 0, 0.3)),
        "*Leg2": ("*Leg1", (0.2, -0.02, 0.17)),
        "*Leg3": ("*Leg2", (0.2, 0, 0.04)),
        "*Arm1": ("Spine2", (0.4, 0, 1.3)),
        "*Arm2": ("*Arm1", (0.7, 0.05, 0.8)),
        "*Arm3": ("*Arm2", (0.7, 0, 0.25)),
    }
    skeleton = body(joints, drop=[name for name in BODY if name.startswith("*")])
    assert [leg.upper for leg in legs_of(Motion.at_rest(skeleton, 3, 30))] == ["LeftLeg1", "RightLeg1"]


def test_the_controls_that_roll_a_foot_are_no_legs():
    controls = {
        "Base": (None, (0, 0, 0)),
        "Hips": ("Base", BODY["Hips"][1]),
        "*A": ("Base", (0.09, 0.1, 0.1)),
        "*B": ("*A", (0.09, -0.1, 0.09)),
        "*C": ("*B", (0.09, -0.25, 0)),
        "*D": ("*C", (0.09, -0.05, 0.03)),
    }
    rest = Motion.at_rest(body(controls), 1, 24)
    unnamed = renamed(rest, {name: f"Bone{index}" for index, name in enumerate(rest.skeleton.names)})
    uppers = [rest.skeleton.names[unnamed.skeleton.index(leg.upper)] for leg in legs_of(unnamed)]
    assert uppers == ["LeftUpLeg", "RightUpLeg"]


def test_pairs_of_limbs_that_hang_from_no_common_bone_are_no_legs():
    skeleton = HOUND.motion.skeleton
    uppers = [skeleton.index(bones[0]) for bones in HOUND.bones.values()]
    parents = list(skeleton.parents)
    parents[skeleton.common_ancestors(uppers[2:])[-1]] = -1
    assert standing_legs(Motion.at_rest(replace(skeleton, parents=tuple(parents)), 1, 24), ()) == ()


def test_a_rig_whose_bones_all_rest_at_one_point_is_refused():
    motion = sample_walk(Gait(seconds=2, rate=30))[0]
    names = tuple(f"Bone{index}" for index in range(len(motion.skeleton)))
    loose = (Inheritance(),) * len(names)
    skeleton = replace(motion.skeleton, names=names, rest_heads=np.zeros((len(names), 3)), inheritance=loose)
    pose = forward_kinematics(motion)
    heads, axes = (dict(enumerate(it.swapaxes(0, 1))) for it in (pose.heads, pose.axes))
    collapsed = posed(Motion.at_rest(skeleton, len(motion), 30), heads, axes)
    with pytest.raises(RigError):
        check_limbs(skeleton, legs_of(collapsed))
