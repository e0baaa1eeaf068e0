from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from support.figures import FINGERS, bent, body, found_unnamed, restyled
from surefoot.solvers.character.humanoid import find_humanoid
from surefoot.solvers.character.t_pose import t_pose_heads, t_pose_rotations
from surefoot.solvers.errors import RigError
from surefoot.solvers.sample_walk import LEGS

A_POSE = {"*Arm": (0, 45, 0), "*ForeArm": (0, 0, -30), "*UpLeg": (0, -8, 0), "*Foot": (0, 8, 0)}
POSES = {
    "T": {},
    "A, with flat feet": A_POSE,
    "arms hanging": {"*Arm": (0, 90, 0)},
    "arms forward": {"*Arm": (0, 0, -90)},
    "hands up": {"*Arm": (-90, 0, 0), "*ForeArm": (0, 0, -90)},
    "elbows too slightly bent to show a hinge": {"*ForeArm": (0, 8, 0)},
    "elbows bent backwards": {"*ForeArm": (0, 0, 20)},
    "legs and feet spread together": {"*UpLeg": (0, -20, 0)},
    "toes out": {"*Foot": (0, 0, 25)},
    "knees bent": {"*UpLeg": (-20, 0, 0), "*Leg": (40, 0, 0), "*Foot": (-20, 0, 0)},
    "knees bent backwards": {"*UpLeg": (10, 0, 0), "*Leg": (-20, 0, 0), "*Foot": (10, 0, 0)},
    "mid-step": {"LeftUpLeg": (-15, 0, 0), "LeftFoot": (15, 0, 0), "RightLeg": (40, 0, 0)},
    "palms forward": {"*Hand": (-90, 0, 0)},
    "palms up": {"*Hand": (180, 0, 0)},
    "hands drooping": {"*Hand": (0, 40, 0)},
}
QUARTER_TURNS = Rotation.create_group("O").as_matrix()
SEEDS, SCALES = st.integers(0, 2**32 - 1), st.floats(0.01, 100)


def rotations_of(skeleton, legs=LEGS):
    return t_pose_rotations(skeleton, find_humanoid(skeleton, legs))


def degrees_apart(a, b):
    return np.degrees(Rotation.from_matrix(a @ b.swapaxes(-1, -2)).magnitude()).max()


def undone(matrices):
    return matrices.swapaxes(1, 2)


@pytest.mark.parametrize("pose", POSES)
def test_a_rest_pose_is_undone(pose):
    skeleton, bends = bent(body(FINGERS), POSES[pose])
    assert degrees_apart(rotations_of(skeleton), undone(bends)) < 1e-4


def test_the_heads_go_back_to_the_t_pose():
    skeleton, _ = bent(body(), A_POSE | {"Hips": (90, 0, 0)})
    heads, true = t_pose_heads(skeleton, rotations_of(skeleton)), body().rest_heads
    assert_allclose(heads - heads[0], true - true[0], atol=1e-9)


def test_the_trunk_keeps_its_posture():
    skeleton, _ = bent(body(), {"Spine": (12, 0, 0), "Neck": (20, 0, 10), "*Shoulder": (0, 10, 0)})
    kept = [skeleton.index(name) for name in ("Hips", "Spine", "Spine2", "Neck", "Head", "LeftShoulder")]
    assert degrees_apart(rotations_of(skeleton)[kept], np.eye(3)) < 1e-4


@pytest.mark.parametrize("toes", [True, False])
def test_bent_knees_show_how_the_legs_are_turned_out(toes):
    thigh = Rotation.from_euler("xz", (-20, 30), degrees=True).as_rotvec(degrees=True)
    skeleton, bends = bent(body(), POSES["knees bent"] | {"*UpLeg": thigh})
    legs = [leg if toes else replace(leg, digit=None) for leg in LEGS]
    assert degrees_apart(rotations_of(skeleton, legs), undone(bends)) < 1e-4


def test_flat_feet_that_point_outwards_stay_flat_under_spread_legs():
    foot = Rotation.from_euler("zy", (12, 8), degrees=True).as_rotvec(degrees=True)
    skeleton, bends = bent(body(), A_POSE | {"*Foot": foot})
    assert degrees_apart(rotations_of(skeleton), undone(bends)) < 1e-4


def test_a_hand_with_props_for_fingers_turns_with_its_forearm():
    heads = [(0.8, 0, 1.4), (0.8, 0, 1.42), (0.8, 0, 1.44), (0.8, 0.1, 1.5)]
    skeleton, bends = bent(body({f"*Prop{head}": ("*Hand", head) for head in heads}), A_POSE)
    assert degrees_apart(rotations_of(skeleton), undone(bends)) < 1e-4


@given(SEEDS, SCALES, st.sampled_from(range(24)), st.sampled_from(list(POSES)))
def test_rolls_tails_scale_names_and_the_up_axis_do_not_matter(seed, scale, quarter_turn, pose):
    skeleton, bends = bent(body(FINGERS), POSES[pose])
    skeleton = restyled(skeleton, seed, QUARTER_TURNS[quarter_turn], scale)
    matrices = t_pose_rotations(skeleton, found_unnamed(skeleton, LEGS, seed))
    assert degrees_apart(matrices, undone(QUARTER_TURNS[quarter_turn] @ bends)) < 1e-4


@given(st.sampled_from([(1, 0, 0), (0, 1, 0), (0, 0, 1), (0.6, 0, 0.8)]), st.floats(25, 65))
def test_a_body_askew_in_its_armature_is_set_upright(axis, degrees):
    skeleton, bends = bent(body(), A_POSE | {"Hips": np.multiply(axis, degrees)})
    assert degrees_apart(rotations_of(skeleton), undone(bends)) < 1e-4


@given(SEEDS)
def test_feet_that_were_spread_with_the_legs_come_out_flat_however_the_body_is_turned(seed):
    skeleton, bends = bent(body(), POSES["legs and feet spread together"])
    rotation = Rotation.random(None, seed).as_matrix()
    matrices = rotations_of(restyled(skeleton, seed, rotation, 1))
    # The body as a whole may have been snapped to the armature's axes.
    assert (
        degrees_apart(
            matrices[skeleton.index("LeftFoot")], undone(rotation @ bends)[skeleton.index("LeftFoot")]
        )
        < 10
    )


@pytest.mark.parametrize(
    "bends",
    [
        {"*UpLeg": (-90, 0, 0), "*Leg": (90, 0, 0)},
        {"*Leg": (100, 0, 0)},
        {"Spine": (80, 0, 0)},
        {"Spine": (0, 0, 90)},
    ],
    ids=["sitting", "kneeling", "on all fours", "twisted"],
)
def test_a_rest_pose_that_does_not_stand_is_refused(bends):
    with pytest.raises(RigError, match="not standing"):
        rotations_of(bent(body(), bends)[0])


def test_sides_that_are_named_the_wrong_way_round_are_refused():
    with pytest.raises(RigError, match="swap left and right"):
        rotations_of(replace(body(), rest_heads=body().rest_heads * (-1, 1, 1)))
