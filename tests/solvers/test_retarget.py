from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from support import figures, measures
from support.acting import (
    A_POSE,
    SITTING,
    STROLL,
    WALKERS_LEGS,
    Y_UP,
    acting,
    character,
    degrees_apart,
    degrees_between,
    disguised,
    global_rotation,
    heads_of,
    performed_by,
    proportioned,
    roles_of,
)
from support.figures import FINGERS, bent, body, legs_of, placed
from surefoot.solvers.animation import Motion, forward_kinematics, moved
from surefoot.solvers.character.humanoid import find_humanoid
from surefoot.solvers.character.roles import FINGERS as FINGER_ROLES
from surefoot.solvers.character.roles import ROLES, all_roles, humanoid_of
from surefoot.solvers.character.standing import is_on_all_fours
from surefoot.solvers.contacts.skin import Skin
from surefoot.solvers.errors import RigError
from surefoot.solvers.jobs.retarget import Request, retarget, target_character
from surefoot.solvers.progress import finish
from surefoot.solvers.sample_walk import LEGS, Gait

ACT, CONTACTS = acting()
PLANTS = measures.true_plants(CONTACTS)
HERO = proportioned(body(FINGERS), Leg=0.7, Foot=0.9, Spine1=1.4, ForeArm=1.2, UpLeg=1.3)
ARMS = [[side + part for part in ("Arm", "ForeArm", "Hand")] for side in ("Left", "Right")]


def onto(skeleton, motion=ACT, contacts=CONTACTS, matrix=None):
    return finish(
        retarget(Request(motion, roles_of(motion.skeleton), character(skeleton, matrix), contacts))
    ).cleanup.motion


def arm_error(result, motion=ACT):
    got, wanted = (np.diff([heads_of(it, arm) for arm in ARMS], axis=2) for it in (result, motion))
    return degrees_between(got, wanted).max()


def twist_of(motion, name, parent):
    """In degrees, about the line of the T-pose's arms."""
    local = global_rotation(motion, parent).inv() * global_rotation(motion, name)
    return np.degrees(local.as_rotvec()[:, 0])


ON_HERO = onto(HERO)
JOINTS = [name for name in ON_HERO.skeleton.names if "Roll" not in name]


def test_onto_its_own_skeleton_a_clip_stays_nearly_as_it_is():
    result = onto(ACT.skeleton)
    gaps = heads_of(result, JOINTS) - heads_of(ACT, JOINTS)
    assert np.abs(gaps - (0, 0, gaps[..., 2].mean())).max() < 0.01


@pytest.mark.parametrize("bone", ["Hips", "Head", "LeftShoulder", "RightHand", "LeftIndex3", "RightThumb1"])
def test_bones_turn_in_the_world_as_the_sources_do(bone):
    assert degrees_apart(global_rotation(ON_HERO, bone), global_rotation(ACT, bone)) < 1


@settings(max_examples=12)
@given(
    st.fixed_dictionaries(
        dict.fromkeys(["Leg", "Foot", "UpLeg", "ToeBase", "Spine1", "Hand"], st.floats(0.6, 1.6))
    )
)
def test_any_build_holds_its_feet_on_the_floor_and_travels_by_its_legs(factors):
    skeleton = proportioned(body(), **factors)
    result = onto(skeleton)
    legs, wanted = measures.at_human_size(legs_of(result)), legs_of(ACT)
    assert measures.worst_slide(legs, PLANTS) < 0.001
    assert_allclose(measures.plant_heights(legs_of(result), PLANTS), 0.02, atol=0.005)
    assert measures.stretch(legs) < 1e-6
    assert_allclose(legs[:, :, 0, :2].mean(axis=1), wanted[:, :, 0, :2].mean(axis=1), atol=0.002)
    assert arm_error(result) < 0.01


@pytest.mark.parametrize("rest", [{}, A_POSE, SITTING], ids=["T", "A", "sitting"])
@settings(max_examples=3)
@given(seed=st.integers(0, 1000), is_y_up=st.booleans(), scale=st.sampled_from([0.01, 1, 100]))
def test_neither_rest_pose_nor_rolls_nor_size_nor_object_matter(rest, seed, is_y_up, scale):
    up, spin = Y_UP if is_y_up else np.eye(3), Rotation.random(random_state=seed).as_matrix()
    source = performed_by(ACT, *disguised(ACT.skeleton, rest, seed, up, scale), scale)
    target, t_pose_axes = disguised(HERO, rest, seed + 1, up, scale)
    for result, axes in ((onto(HERO, source), None), (onto(target, matrix=spin / scale), t_pose_axes)):
        gaps = heads_of(result, JOINTS) - heads_of(ON_HERO, JOINTS)
        # Without a skin, nothing tells how high above the floor the feet are.
        assert np.abs(gaps - gaps.mean(axis=(0, 1)) * (0, 0, 1)).max() < 0.004
        for name in ("LeftArm", "RightForeArmRoll", "LeftHand", "Head", "RightFoot"):
            got = forward_kinematics(result).axes[:, result.skeleton.index(name)]
            got = got if axes is None else scale * got @ axes[target.index(name)].T
            assert degrees_apart(Rotation.from_matrix(got), global_rotation(ON_HERO, name)) < 1


def test_travel_may_be_on_the_object_or_on_the_hips():
    path = heads_of(ACT, ["Hips"])[:, 0] * (1, 1, 0)
    on_object = moved(ACT, 0, -path).carried(path)
    assert_allclose(heads_of(onto(HERO, on_object), JOINTS), heads_of(ON_HERO, JOINTS), atol=1e-6)


@pytest.mark.parametrize("scale", [(-1, 1, 1), (1.3, 1.3, 0.9)], ids=["mirrored", "squashed"])
def test_a_target_with_an_odd_scale_moves_as_the_source_does_in_the_world(scale):
    result = onto(HERO, matrix=np.diag(scale))
    sides = slice(None, None, 1 if scale[0] > 0 else -1)
    got, wanted = (np.diff([heads_of(it, arm) for arm in ARMS], axis=2) for it in (result, ACT))
    assert degrees_between(got[sides], wanted).max() < 0.1
    assert measures.worst_slide(legs_of(result)[:, sides], PLANTS) < 0.001


def test_a_mirrored_source_is_taken_as_it_is_seen():
    mirrored = placed(ACT, np.diag([-1, 1, 1]))
    got, wanted = legs_of(onto(HERO, mirrored)), legs_of(ON_HERO)[:, ::-1] * (-1, 1, 1)
    assert_allclose(got, wanted, atol=1e-4)


@pytest.mark.parametrize("count", [1, 2, 6])
def test_any_number_of_spine_bones_share_the_bend(count):
    names = [*(f"Back{number}" for number in range(count - 1)), "Spine2"]
    heights = np.linspace(1.03, 1.38, count + 1)
    spine = {
        name: (parent, (0, 0, z)) for name, parent, z in zip(names, ["Hips", *names], heights, strict=False)
    }
    result = onto(body(spine, drop=["Spine", "Spine1"]))
    chain = [global_rotation(result, name) for name in ("Hips", *names)]
    bends = [degrees_apart(upper, lower) for lower, upper in pairwise(chain)]
    assert degrees_apart(chain[-1], global_rotation(ACT, "Spine2")) < 3
    assert max(bends) < 1.8 * sum(bends) / count


def test_twist_bones_take_their_share():
    beside = {
        "*Hand": ("*ForeArm", (0.72, 0, 1.43)),
        "*ForeArmRoll": ("*ForeArm", (0.6575, 0, 1.43)),
        "*ArmTwist": ("*Arm", (0.18, 0, 1.43)),
    }
    wrist = twist_of(ACT, "LeftHand", "LeftForeArm")
    assert np.ptp(wrist) > 100
    assert_allclose(twist_of(ON_HERO, "LeftForeArmRoll", "LeftForeArm"), wrist / 2, atol=1)
    result = onto(body(beside))
    assert_allclose(twist_of(result, "LeftForeArmRoll", "LeftForeArm"), 0.75 * wrist, atol=1)
    # A twist bone at the shoulder turns back, so that the skin there is not wrung.
    at_shoulder = global_rotation(result, "LeftShoulder").inv() * global_rotation(result, "LeftArmTwist")
    assert np.abs(at_shoulder.as_quat()[:, 0]).max() < 1e-3 < np.ptp(twist_of(ACT, "LeftArm", "LeftShoulder"))


def test_twist_bones_and_ik_targets_that_hang_elsewhere_follow_the_limbs():
    followers = {
        "Root": (None, (0, 0, 0)),
        "Hips": ("Root", (0, 0, 0.93)),
        "*ForeTwist": ("*Arm", (0.47, 0, 1.43)),
        "*ForeTwist1": ("*ForeTwist", (0.6, 0, 1.43)),
        "ik_*_foot": ("Root", (0.09, 0, 0.08)),
    }
    result = onto(body(followers))
    assert_allclose(heads_of(result, ["ik_Left_foot"]), heads_of(result, ["LeftFoot"]), atol=1e-9)
    assert degrees_apart(global_rotation(result, "ik_Left_foot"), global_rotation(result, "LeftFoot")) < 0.01
    assert (
        degrees_apart(global_rotation(result, "LeftForeTwist"), global_rotation(result, "LeftForeArm")) < 0.01
    )


@pytest.mark.parametrize("part", ["*ToeBase", "*Shoulder", "Neck", "*ForeArmRoll"])
def test_either_side_may_lack_a_part(part):
    lacking, contacts = acting(drop=[part])
    for source, skeleton in ((lacking, HERO), (ACT, body(drop=[part]))):
        result = onto(skeleton, source, contacts)
        assert arm_error(result, source) < 0.01
        ankles = heads_of(result, ["LeftFoot"])[:, 0]
        for span in measures.runs(contacts.of("Left", "Heel") & contacts.of("Left", "Ball")):
            assert np.ptp(ankles[span], axis=0).max() < 0.002


def test_fingers_point_as_the_sources_however_they_curl_at_rest():
    fist = bent(HERO, {name: (0, 35, 0) for name in FINGERS if "Thumb" not in name})[0]
    finger = ["LeftRing1", "LeftRing2", "LeftRing3"]
    got, wanted = (np.diff(heads_of(it, finger), axis=1) for it in (onto(fist), ACT))
    assert degrees_between(got, wanted).max() < 1


def test_a_hunchback_keeps_its_stoop():
    result = onto(body({"Head": ("Neck", (0, -0.2, 1.5))}))
    neck = np.diff(heads_of(result, ["Neck", "Head"]), axis=1)[:, 0]
    assert degrees_between(neck, global_rotation(ACT, "Neck").apply((0, -0.22, 0.02))).max() < 2


def test_contacts_are_detected_where_there_are_none():
    assert measures.worst_slide(legs_of(onto(HERO, contacts=None)), PLANTS) < 0.001


def test_stairs_are_scaled_to_the_legs_and_start_on_the_floor():
    climb, contacts = acting(Gait(seconds=4, rate=30, stride=0.56, period=1.3, stair=0.16))
    plants = measures.true_plants(contacts)
    got, wanted = (measures.plant_heights(legs_of(it), plants) for it in (onto(HERO, climb, contacts), climb))
    assert_allclose(got, 0.02 + 0.672 / 0.85 * (wanted - wanted.min()), atol=0.01)


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("frames", [34, 33], ids=["closed", "ending a frame early"])
def test_a_cycle_still_loops(in_place, frames):
    walk, contacts = acting(replace(STROLL, seconds=5, turn=0))
    walk = moved(walk, 0, np.outer(walk.seconds, (0, 1.2 / 1.1 * in_place, 0)))
    long, cycle = onto(HERO, walk, contacts), onto(HERO, walk[66 : 66 + frames], contacts[66 : 66 + frames])
    assert_allclose(legs_of(cycle), legs_of(long[66 : 66 + frames]), atol=0.002)
    assert frames == 33 or (cycle.rotations[0] == cycle.rotations[-1]).all()


FINGER_NAMES = {
    "Mixamo": ("mixamorig:{Side}Hand{Finger}{n}", "Thumb Index Middle Ring Pinky"),
    "Unreal": ("{Finger}_0{n}_{s}", "thumb index middle ring pinky"),
    "3ds Max": ("Bip01 {S} Finger{Finger}{joint}", "0 1 2 3 4"),
    "DAZ": ("{s}{Finger}{n}", "Thumb Index Mid Ring Pinky"),
    "VRM": ("J_Bip_{S}_{Finger}{n}", "Thumb Index Middle Ring Little"),
    "SMPL-X": ("{side}_{Finger}{n}", "thumb index middle ring pinky"),
    "Rigify": ("{Finger}.0{n}.{S}", "thumb f_index f_middle f_ring f_pinky"),
    "unnamed": ("{S}{Finger}.00{n}", "E D C B A"),
}


@pytest.mark.parametrize("convention", FINGER_NAMES)
def test_fingers_are_mapped(convention):
    pattern, words = FINGER_NAMES[convention]
    names = {
        f"{side}{old}{n}": pattern.format(
            Side=side, side=side.lower(), S=side[0], s=side[0].lower(), Finger=new, n=n, joint=n - 1 or ""
        )
        for side in ("Left", "Right")
        for old, new in zip(("Thumb", "Index", "Middle", "Ring", "Pinky"), words.split(), strict=True)
        for n in (1, 2, 3)
    }
    roles = roles_of(replace(HERO, names=tuple(names.get(name, name) for name in HERO.names)))
    assert set(roles) == set(ROLES)
    assert [roles[role] for finger in FINGER_ROLES for role in finger] == list(names.values())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Left Hand": "Paw"}, r'no bone "Paw" \(Left Hand\)'),
        ({"Right Foot": "LeftFoot"}, '"LeftFoot" is mapped twice, as Left Foot and Right Foot'),
        ({"Left Shin": None}, "No bone is mapped as Left Shin"),
        ({"Left Shin": "RightLeg", "Right Shin": "LeftLeg"}, '"RightLeg" .* does not hang from "LeftUpLeg"'),
    ],
)
def test_a_wrong_map_names_the_bones(change, message):
    with pytest.raises(RigError, match=f"{message}.*Bone Map"):
        humanoid_of(HERO, {role: bone for role, bone in (roles_of(HERO) | change).items() if bone})


def test_an_animal_is_told_from_a_human_in_any_usual_rest_pose():
    dog = {"Hips": (90, 0, 0), "*UpLeg": (-90, 0, 0), "*Arm": (0, 0, -90), "Neck": (-50, 0, 0)}
    human = body(WALKERS_LEGS | {"*Hand": ("*ForeArmRoll", (0.9, 0, 1.43))})
    rests = [dog, {}, A_POSE, SITTING, {"*Arm": (0, 90, 0)}]
    found = [is_on_all_fours(bent(human, it)[0], humanoid_of(human, roles_of(human)), None) for it in rests]
    assert found == [True, False, False, False, False]


def test_a_boot_with_no_vertex_under_its_joints_stands_on_the_floor():
    skeleton = figures.body({"*Foot": ("*Leg", (0.09, 0, 0.2)), "*ToeBase": ("*Foot", (0.09, -0.25, 0.01))})
    cuff, sole = [(0.09, 0.05, 0.16)], [(0.09 + x, y, 0) for x in (-0.09, 0.09) for y in (0.1, -0.35)]
    left = np.array(cuff + sole)
    skin = Skin(np.concatenate([left, left * (-1, 1, 1)]), None)
    roles = all_roles(find_humanoid(skeleton, LEGS))
    target = target_character(Motion.at_rest(skeleton, 1, 1), roles, skin, (), lambda: None)
    assert target.ankle_height == pytest.approx(0.2, abs=0.005)
