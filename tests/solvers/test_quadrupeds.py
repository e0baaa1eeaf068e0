"""Retargeting between generated quadrupeds, whose legs, plants and skins are known."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from support import measures
from support.creatures import CREATURES, walking
from support.figures import placed, rebuilt
from support.measures import norm
from support.quadrupeds import (
    HOUND,
    PONY,
    SKIN_RADIUS,
    built,
    collapsed,
    joints_of,
    retargeted,
    roles_of,
    skin_of,
    skinned,
    tipped,
)
from surefoot.solvers.animation import Limb, Motion, forward_kinematics, posed
from surefoot.solvers.character.quadruped import quadruped_of
from surefoot.solvers.errors import RigError
from surefoot.solvers.ik.two_bone import EndEffector, solve_two_bone_ik
from surefoot.solvers.jobs.retarget import quadruped_target
from surefoot.solvers.maths.vectors import angle_between

HEIGHT = PONY.motion.skeleton.rest_heads[0, 2]


def worst_slide(joints, truth, treadmill=0):
    """Of the balls, over the middles of the true plants, as a share of the hips' height."""
    stays = ((leg, stay) for leg, flags in enumerate(truth.planted.values()) for stay in measures.runs(flags))
    steps = (np.diff(joints[stay, leg, 3, :2][1:-1], axis=0) - treadmill for leg, stay in stays)
    return max(norm(it).sum() for it in steps) / joints[:, :2, 0, 2].mean()


def bends(joints):
    """(frames, 4, 2): the sines of each leg's bends about X."""
    steps = np.diff(joints, axis=2)
    steps /= norm(steps)[..., None]
    return np.cross(steps[:, :, :-1], steps[:, :, 1:])[..., 0]


def test_a_head_and_a_tail_are_found_without_names():
    roles = roles_of(HOUND.motion)
    assert [roles[it] for it in ("Hips", "Head", "Tail Tip")] == ["Bone.000", "Bone.004", "Bone.008"]
    assert [roles[f"{leg} Thigh"] for leg in HOUND.bones] == [bones[0] for bones in HOUND.bones.values()]


@pytest.mark.parametrize("seed", range(5))
def test_any_build_keeps_the_plants_and_its_own_joints(seed):
    random = np.random.default_rng(seed)
    height = random.uniform(0.3, 4)
    target = built(height, height * random.uniform(0.7, 1.6), *random.uniform(0.85, 1.2, (2, 3)))
    source = walking(CREATURES["hound"], seconds=2.2, rate=30, skate=0.05)
    result, motion = retargeted(source.motion, target.motion, skin_of(target))
    joints, rest = joints_of(target, motion), joints_of(target, Motion.at_rest(motion.skeleton, 1, 1))
    assert worst_slide(joints_of(source, source.motion), source) > 0.02
    assert worst_slide(joints, source) < 0.002
    assert (bends(joints)[..., 0] * bends(rest)[..., 0] > 0).all()
    assert_allclose(norm(np.diff(joints, axis=2)) / norm(np.diff(rest, axis=2)), 1)
    travel = [np.ptp(it[:, :, 0, 1].mean(axis=1)) for it in (joints, joints_of(source, source.motion))]
    assert travel[0] / travel[1] == pytest.approx(rest[0, :, 0, 2].mean() / 0.56, rel=0.02) == result.scale

    soles = skinned(target, motion)[:, [motion.skeleton.index(it[3]) for it in target.bones.values()]][..., 2]
    standing = soles.min(axis=2)[np.transpose(list(source.planted.values()))]
    assert np.abs(standing).max() < 0.01 * height


def test_a_source_at_rest_leaves_the_target_at_rest():
    still = Motion.at_rest(HOUND.motion.skeleton, 10, 30)
    heads = forward_kinematics(retargeted(still, PONY.motion)[1]).heads
    assert norm(heads - PONY.motion.skeleton.rest_heads).max() < 0.03 * HEIGHT
    assert np.ptp(heads[:, :5] - PONY.motion.skeleton.rest_heads[:5], axis=1).max() < 1e-3


def test_a_like_body_takes_the_same_poses():
    giant = built(3, 3, hind=(1, 1, 1.01))  # Not quite a copy.
    got = joints_of(giant, retargeted(HOUND.motion, giant.motion)[1])
    assert norm(got / 3 - joints_of(HOUND, HOUND.motion)).max() < 0.01


def test_the_head_turns_as_the_sources_does():
    pose, head = forward_kinematics(HOUND.motion), 4
    turn = Rotation.from_rotvec(np.outer(np.linspace(0, 0.8, len(HOUND.motion)), (0.3, 0, 1))).as_matrix()
    motion = retargeted(posed(HOUND.motion, axes={head: turn @ pose.axes[:, head]}), PONY.motion)[1]
    assert_allclose(
        forward_kinematics(motion).axes[:, head] @ motion.skeleton.rest_inverses[head], turn, atol=0.06
    )


def test_a_tail_that_swings_far_points_as_the_sources():
    pose, tail = forward_kinematics(HOUND.motion), [5, 8]
    raised = Rotation.from_euler("x", 1.5).as_matrix() @ pose.axes[:, 5]
    source = posed(HOUND.motion, axes={5: raised})
    chords = (
        np.diff(forward_kinematics(it).heads[:, tail], axis=1)
        for it in (source, retargeted(source, PONY.motion)[1])
    )
    assert angle_between(*chords).max() < 0.1


@pytest.mark.parametrize("side", ["source", "target"])
def test_forelegs_of_fewer_segments(side):
    truth = HOUND if side == "source" else PONY
    short = rebuilt(truth.motion, drop=[truth.bones[leg][3] for leg in ("Front Left", "Front Right")])
    source, target = (short, PONY.motion) if side == "source" else (HOUND.motion, short)
    result, motion = retargeted(source, target)
    assert result.cleanup.comparison.after.slide < 0.003 and len(result.cleanup.plants) >= 12
    elbows = [
        [motion.skeleton.index(it) for it in PONY.bones[leg][:3]] for leg in ("Front Left", "Front Right")
    ]
    assert (bends(forward_kinematics(motion).heads[:, elbows]) < 0).all()


@pytest.mark.parametrize("mirror", [1, -1])
def test_how_the_objects_are_placed_does_not_matter(mirror):
    matrix = Rotation.from_euler("z", 2).as_matrix() @ np.diag([0.01 * mirror, 0.01, 0.01])
    wanted = joints_of(PONY, retargeted(HOUND.motion, PONY.motion)[1])
    got = joints_of(PONY, retargeted(HOUND.motion, placed(PONY.motion, matrix))[1])
    assert_allclose(100 * got[:, [0, 1, 2, 3] if mirror > 0 else [1, 0, 3, 2]], wanted, atol=0.005)


def test_a_squashed_target_holds_its_plants():
    squashed = placed(PONY.motion, np.diag([1, 2, 1.5]))
    motion = replace(
        retargeted(HOUND.motion, squashed)[1], placement=squashed.placement[[0] * len(HOUND.motion)]
    )
    assert worst_slide(joints_of(PONY, motion), HOUND) < 0.002


def test_a_source_whose_rest_pose_is_collapsed():
    wanted = joints_of(PONY, retargeted(HOUND.motion, PONY.motion)[1])
    got = joints_of(PONY, retargeted(collapsed(HOUND.motion), PONY.motion, roles=roles_of(HOUND.motion))[1])
    assert norm(got - wanted).max() < 0.1 * HEIGHT and worst_slide(got, HOUND) < 0.002


def test_a_collapsed_source_that_never_stands_does_not_make_the_target_stand():
    crouching = walking(replace(CREATURES["hound"], stride=0.01, lift=0), 0.5, 30)
    low = _crouched(crouching, 0.5)
    got = joints_of(PONY, retargeted(collapsed(low), PONY.motion, roles=roles_of(HOUND.motion))[1])
    assert got[:, :2, 0, 2].mean() / HEIGHT == pytest.approx(0.5, abs=0.1)


def _crouched(truth, share):
    legs = [Limb(name, *bones) for name, bones in truth.bones.items()]
    pose, skeleton = forward_kinematics(truth.motion), truth.motion.skeleton
    ends = {leg: skeleton.index(leg.end) for leg in legs}
    goals = {leg: EndEffector(pose.heads[:, end], pose.axes[:, end]) for leg, end in ends.items()}
    return solve_two_bone_ik(posed(truth.motion, {0: pose.heads[:, 0] * (1, 1, share)}), goals)


def test_a_collapsed_target_needs_an_action():
    rest = Motion.at_rest(collapsed(PONY.motion).skeleton, 1, 1)
    with pytest.raises(RigError, match="does not stand on four legs: assign an action"):
        quadruped_target(rest, roles_of(PONY.motion), None, (), lambda: None)


@pytest.mark.parametrize(
    ("axis", "degrees", "drop"), [("y", 90, 0.85), ("y", 180, 0.9), ("x", 35, 0), ("x", -50, 0.7)]
)
def test_skin_stays_out_of_the_floor_and_on_it(axis, degrees, drop):
    motion = retargeted(tipped(HOUND, axis, degrees, drop), PONY.motion, skin_of(PONY))[1]
    lowest = skinned(PONY, motion)[..., 2].min(axis=(1, 2))
    assert lowest.min() > -0.015 * HEIGHT and lowest[[0, -1]].max() < SKIN_RADIUS * HEIGHT


@pytest.mark.parametrize("in_place", [False, True])
def test_a_cycle_still_loops(in_place):
    source = walking(CREATURES["hound"], seconds=0.8, rate=30, in_place=in_place)
    result, motion = retargeted(source.motion, PONY.motion, skin_of(PONY))
    joints = joints_of(PONY, motion)
    travel = joints[-1] - joints[0]
    assert result.is_cycle and result.cleanup.in_place == in_place
    assert_allclose(
        travel, np.broadcast_to((0, 0 if in_place else -0.6 * result.scale, 0), travel.shape), atol=1e-3
    )
    assert worst_slide(joints, source, (0, in_place * 0.6 * result.scale / 24)) < 0.005


def test_a_like_animal_keeps_to_the_sources_ground():
    def ground(points):
        return -0.08 * points[:, 1]

    matrix, target = Rotation.from_euler("x", -np.arctan(0.08)).as_matrix(), built(1.2, 1.1)
    result, motion = retargeted(placed(HOUND.motion, matrix), target.motion, ground=ground)
    joints = joints_of(target, motion)
    balls = joints[:, :, 3][np.transpose(list(HOUND.planted.values()))]
    assert result.is_on_ground and np.abs(balls[:, 2] - ground(balls)).max() < 0.02
    assert worst_slide(joints, HOUND) < 0.003


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Front Left Shin": None}, "No bone is mapped as Front Left Shin"),
        ({"Tail Tip": "Bone.003"}, "on a leg or the neck"),
    ],
)
def test_a_wrong_map_is_named(change, message):
    roles = {role: bone for role, bone in (roles_of(HOUND.motion) | change).items() if bone}
    with pytest.raises(RigError, match=message):
        quadruped_of(HOUND.motion.skeleton, roles)
