"""Retargeting what touches, measured on capsules whose gaps are known exactly."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from support import flesh, one_camera
from support.acting import acting, character, global_rotation, heads_of, proportioned, roles_of
from support.figures import FINGERS, body, placed
from support.flesh import BROAD, PERFORMER, TRUNK, Flesh
from surefoot.solvers.animation import Limb, blend, concatenate, forward_kinematics, moved
from surefoot.solvers.animation.cycles import Cycle
from surefoot.solvers.character.roles import humanoid_of
from surefoot.solvers.contacts import ContactPoint, Contacts
from surefoot.solvers.contacts.preserving import cropped_with_ends_kept
from surefoot.solvers.contacts.touch import SkinnedClip, Strengths, mirrored_touch, possible_touches
from surefoot.solvers.contacts.touch.sections import HANDS, HIPS
from surefoot.solvers.ik.two_bone import EndEffector, solve_two_bone_ik
from surefoot.solvers.jobs.retarget import Adjustments, Request, retarget, retarget_together
from surefoot.solvers.maths.signals import ease
from surefoot.solvers.progress import finish

SLIM, STOUT = Flesh(PERFORMER), Flesh(BROAD, 1.7)
WALK, STEPS = acting()
OFF = Adjustments(strengths=Strengths(0, 0, 0, 0, 0, 0, 0))


def request(motion, onto=STOUT, has_skin=True, **settings):
    target = replace(character(onto.skeleton), skin=onto.skin)
    return Request(
        motion, roles_of(motion.skeleton), target, skin=SLIM.skin if has_skin else None, **settings
    )


def result_of(*given, **settings):
    return finish(retarget(request(*given, **settings)))


def onto(*given, **settings):
    return result_of(*given, **settings).cleanup.motion


def found(result):
    return {" on ".join(it) for it in result.touches.points}


def worst_kink(motion, bone="LeftHand"):
    return np.linalg.norm(np.diff(heads_of(motion, [bone])[:, 0], 2, axis=0), axis=1).max()


@pytest.mark.parametrize("has_skin", [True, False])
def test_hands_meet_in_a_clap_and_only_then(has_skin):
    clap = flesh.clapping()
    assert abs(SLIM.gap(clap, "LeftHand", ["RightHand"])[15]) < 0.003
    assert STOUT.gap(onto(clap, adjustments=OFF), "LeftHand", ["RightHand"]).min() > 0.1
    result = result_of(clap, has_skin=has_skin)
    gaps = STOUT.gap(result.cleanup.motion, "LeftHand", ["RightHand"])
    assert np.abs(gaps[[15, 45]]).max() < 0.02 and gaps[30] > 0.3
    assert found(result) == {"Left Hand on Right Hand"} and not result.misses
    assert worst_kink(result.cleanup.motion) < 2 * worst_kink(clap)


def test_quick_claps_meet_in_front_of_a_chest_that_is_in_the_way():
    apart = 0.05 + 0.15 * np.abs(np.sin(np.arange(flesh.FRAMES) * np.pi / 9))
    applause = flesh.two_handed(np.array([0, -0.24, 1.3]), apart[:, None])
    build = Flesh(proportioned(BROAD, Arm=1.5), 2.8)
    motion = onto(applause, build)
    assert np.abs(build.gap(motion, "LeftHand", ["RightHand"])[9:50:9]).max() < 0.025
    assert worst_kink(motion) < 2 * worst_kink(applause)


@pytest.mark.parametrize("has_skin", [True, False])
@pytest.mark.parametrize("part", ["Head", "Hips"])
def test_a_hand_stays_on_the_body_and_on_that_side_of_it(part, has_skin):
    result = result_of(flesh.hand_on(part), has_skin=has_skin)
    motion = result.cleanup.motion
    assert found(result) == {f"Left Hand on {part}"}
    assert np.abs(STOUT.gap(motion, "LeftHand", [part])).max() < 0.015
    offset = (STOUT.axis(motion, "LeftHand") - STOUT.axis(motion, part)).mean(axis=(0, 1))
    assert offset[0] > 0.9 * np.linalg.norm(offset)


def test_two_hands_keep_their_distance_as_on_a_box():
    long_armed = Flesh(proportioned(BROAD, ForeArm=1.3, Hand=0.7))

    def apart(motion):
        return np.linalg.norm(np.diff(heads_of(motion, ["LeftHand", "RightHand"]), axis=1), axis=2)

    assert np.ptp(apart(onto(flesh.lifting(), long_armed, adjustments=OFF))) > 0.015
    result = result_of(flesh.lifting(), long_armed)
    assert found(result) == {"Both Hands on Prop"} and np.ptp(apart(result.cleanup.motion)) < 0.005
    assert apart(result.cleanup.motion).mean() == pytest.approx(0.35 * 1.15, abs=0.04)


def test_a_sword_at_the_belt_does_not_prop_up_one_who_sits():
    armed = Flesh(BROAD, 1.7)
    blade = np.linspace((0.25, 0.1, 0.5), (0.3, 0.2, 0.2), 10)
    armed.points, armed.owners = np.vstack([armed.points, blade]), np.append(armed.owners, ["Hips"] * 10)
    with_sword, without = (heads_of(onto(flesh.sitting(), it), ["Hips", "LeftFoot"]) for it in (armed, STOUT))
    assert_allclose(with_sword, without, atol=0.005)


def test_hands_that_are_held_out_and_still_are_on_a_prop():
    assert found(result_of(flesh.two_handed(np.array([0, -0.3, 1.15]), 0.55))) == {"Both Hands on Prop"}


def test_a_hand_under_the_chin_of_a_bare_skeleton_is_on_the_head():
    folded = flesh.holding({"LeftArm": (0, 60, -50), "LeftForeArm": (0, 0, -130)})
    thinking = flesh.reaching(folded, Left=((0.02, -0.175, 1.385), (0, 0.2, 1)))
    assert found(result_of(thinking, has_skin=False)) == {"Left Hand on Head"}


@pytest.mark.parametrize("motion", [WALK, flesh.holding({})], ids=["walking", "standing"])
def test_thick_legs_stay_out_of_each_other(motion):
    thick = Flesh(PERFORMER, legs=2.9)

    def depth(motion):
        return -thick.gap(motion, "LeftLeg", ["RightLeg"]).min()

    result = result_of(motion, thick)
    assert depth(onto(motion, thick, adjustments=OFF)) > 0.055 and depth(result.cleanup.motion) < 0.04
    assert result.cleanup.comparison.after.slide < 0.003


def test_a_hand_on_a_wall_stays_where_it_is():
    def wander(**settings):
        return np.ptp(heads_of(onto(flesh.leaning(), **settings), ["LeftHand"]), axis=0).max()

    assert wander(adjustments=OFF) > 0.03 and wander() < 0.003


def hands_slide(motion, frames=slice(None)):
    return np.ptp(heads_of(motion, ["LeftHand", "RightHand"])[frames, :, :2], axis=0).max()


def test_hands_that_bear_the_body_stay_put_throughout_a_cycle():
    clip, build = flesh.pushing_up(), Flesh(proportioned(BROAD, Arm=1.2, ForeArm=1.25, Hand=0.8))
    assert hands_slide(clip) < 0.002 and hands_slide(onto(clip, build, adjustments=OFF)) > 0.02
    assert hands_slide(onto(clip, build)) < 0.008


def test_a_cycle_whose_repeats_end_in_other_poses_is_closed_without_moving_the_hand():
    """From repeat to repeat the elbow bends less, and the shoulder makes up for it."""
    clip, cycle = flesh.lifting(), Cycle(flesh.FRAMES, flesh.FRAMES - 1, is_closed=True, margin=10)
    padded, arm = cycle.repeated(clip), Limb("Left", "LeftArm", "LeftForeArm", "LeftHand")
    pose, hand = forward_kinematics(padded), clip.skeleton.index(arm.end)
    shrugged = one_camera.turned(padded, {"LeftShoulder": np.outer(padded.seconds, (0, -0.3, -0.3))})
    solved = solve_two_bone_ik(shrugged, {arm: EndEffector(pose.heads[:, hand], pose.axes[:, hand])})

    def miss(motion):
        return np.abs(heads_of(motion, [arm.end]) - heads_of(clip, [arm.end])).max()

    result = cropped_with_ends_kept(cycle, solved, clip, [arm])
    assert miss(cycle.cropped(solved, clip)) > 0.015 and miss(result) < 0.003
    assert_allclose(result.rotations[0], result.rotations[-1])


def test_hands_stay_put_on_the_floor_though_the_arms_are_solved_again_for_a_clap_nearby():
    down, up = flesh.pushing_up(), flesh.clapping()
    clip = concatenate([down, blend(down[np.full(20, -1)], up[:20], ease(np.arange(20), 0, 9)), up[20:]])
    build = Flesh(proportioned(BROAD, Arm=1.2, ForeArm=1.25, Hand=0.8))
    assert hands_slide(onto(clip, build), slice(3, 55)) < 0.008


def test_a_seat_is_told_from_a_squat():
    squat = flesh.holding(
        {"Hips": (50, 0, 0), "*UpLeg": (-140, 0, 0), "*Leg": (125, 0, 0), "*Foot": (-35, 0, 0)}
    )
    assert "Hips on Seat" in found(result_of(flesh.sitting()))
    assert "Hips on Seat" not in found(result_of(flesh.lowered(squat, 0)))


@settings(max_examples=5)
@given(st.floats(0.7, 2), st.floats(0.6, 1.3), st.booleans())
def test_a_body_of_any_build_lies_on_the_floor(girth, legs, has_skin):
    build = Flesh(proportioned(BROAD, Leg=legs, Foot=legs), girth)
    motion = onto(flesh.lying(), build, has_skin)
    assert_allclose(build.lowest(motion), 0, atol=0.015)
    assert build.lowest(motion, TRUNK).max() < 0.02


@settings(max_examples=5)
@given(st.floats(2.1, 2.6), st.floats(0.7, 0.9))
def test_swinging_hands_stay_out_of_any_belly(girth, arms):
    build = Flesh(proportioned(body(), Arm=1.1, ForeArm=arms), girth)
    swing = flesh.holding({"*Arm": np.add(flesh.WAVE * (0, 0, 15), (0, 80, 0))})
    assert build.gap(onto(swing, build, adjustments=OFF), "LeftHand", TRUNK).min() < -0.02
    result = result_of(swing, build)
    hand, forearm = (build.gap(result.cleanup.motion, it, TRUNK).min() for it in ("LeftHand", "LeftForeArm"))
    assert (
        hand > -0.015
        and min(hand, forearm) < 0.03
        and not found(result)
        and worst_kink(result.cleanup.motion) < 0.005
    )


def test_a_walk_that_touches_nothing_is_left_to_the_closed_form():
    build = Flesh(BROAD)
    kept, plain = (
        result_of(WALK, build, False, contacts=STEPS, adjustments=it) for it in (Adjustments(), OFF)
    )
    arms = [kept.cleanup.motion.skeleton.index(it) for it in ("LeftArm", "RightForeArm")]
    assert not found(kept)
    assert np.array_equal(kept.cleanup.motion.rotations[:, arms], plain.cleanup.motion.rotations[:, arms])


def test_arms_that_cannot_meet_get_as_near_as_they_can_and_the_miss_is_listed():
    wide = Flesh(proportioned(body(), Arm=5, ForeArm=0.6, ForeArmRoll=0.6, Hand=0.6))
    result, plain = result_of(flesh.clapping(), wide), onto(flesh.clapping(), wide, adjustments=OFF)
    gap, before = (wide.gap(it, "LeftHand", ["RightHand"])[15] for it in (result.cleanup.motion, plain))
    (miss,) = result.misses
    assert 0.1 < gap < before - 0.3 and miss.frame in (15, 45) and miss.gap == pytest.approx(gap, rel=0.12)


def test_half_the_strength_closes_half_the_gap():
    def gap(strength):
        motion = onto(flesh.clapping(), adjustments=Adjustments(strengths=Strengths(hands=strength)))
        return STOUT.gap(motion, "LeftHand", ["RightHand"])[15]

    assert gap(0.5) == pytest.approx((gap(0) + gap(1)) / 2, abs=0.02) and gap(0) > 0.1


def test_touches_that_are_stated_replace_those_that_would_be_found():
    frames = np.isin(range(flesh.FRAMES), range(27, 33))[:, None]
    stated = Contacts((ContactPoint("Left Hand", "Right Hand"),), frames)
    gaps = STOUT.gap(onto(flesh.clapping(), touches=stated), "LeftHand", ["RightHand"])
    assert np.abs(gaps[28:32]).max() < 0.02 and gaps[-1] > 0.3


def test_a_skin_without_weights_is_no_obstacle():
    bare = STOUT.skin._replace(
        weights=lambda vertices, bones: np.zeros((len(vertices), len(bones))), bones=()
    )
    clap = request(flesh.clapping())
    result = finish(retarget(replace(clap, target=replace(clap.target, skin=bare))))
    assert STOUT.gap(result.cleanup.motion, "LeftHand", ["RightHand"])[15] < 0.03


def test_two_performers_who_shake_hands_still_do():
    offer = flesh.reaching(
        flesh.holding({"RightForeArm": (0, 0, 70)}), Right=((-0.025, -0.33, 1.15), flesh.AHEAD)
    )
    opposite = placed(offer, np.diag([-1.0, -1, 1])).carried(np.tile((0, -0.78, 0), (flesh.FRAMES, 1)))
    builds = STOUT, Flesh(proportioned(body(), Leg=0.7, Foot=0.7, ForeArm=0.9))
    requests = [request(motion, it) for motion, it in zip((offer, opposite), builds, strict=True)]

    def gap(results):
        first, second = (it.cleanup.motion for it in results)
        return np.abs(builds[0].gap(first, "RightHand", ["RightHand"], (builds[1], second))).max()

    assert gap([finish(retarget(it)) for it in requests]) > 0.08
    together = finish(retarget_together(requests, [np.arange(flesh.FRAMES)] * 2))
    assert gap(together) < 0.025 and "Right Hand on Partner's Right Hand" in found(together[0])


@given(st.integers(0, 1000))
def test_a_gap_is_that_of_the_capsules_and_closes_along_its_normal(seed):
    random = np.random.default_rng(seed)
    way = Rotation.random(random_state=seed).apply((1, 0, 0))
    motion = flesh.reaching(
        flesh.holding(flesh.BENT_ARMS), Left=(random.uniform((0.17, -0.2, 1), (0.3, 0.1, 1.05)), way)
    )
    clip = SkinnedClip.of(motion, PERFORMER, humanoid_of(PERFORMER, roles_of(PERFORMER)), SLIM.skin)
    shapes, rows = (
        clip.skinned(np.array([0])),
        (np.zeros(2, int), 2 * HANDS[0] + np.arange(2), np.full(2, HIPS)),
    )
    gaps = shapes.gaps(*rows)
    # A convex solid fills the waist, and so errs on the safe side. The coarse hand lacks some tips.
    assert -0.04 < clip.size * gaps.sizes.min() - SLIM.gap(motion, "LeftHand", TRUNK[:2])[0] < 0.015
    heads = shapes.heads.copy()
    heads[0, rows[1]] += 0.01 * gaps.normals
    assert_allclose(shapes.moved(shapes.axes, heads).gaps(*rows).sizes - gaps.sizes, 0.01, atol=0.001)


def test_every_touch_has_a_mirror_image():
    touches = possible_touches(has_partner=True)
    assert sorted(map(mirrored_touch, touches)) == sorted(touches)
    assert mirrored_touch(ContactPoint("Left Hand", "Right Thigh")) == ("Right Hand", "Left Thigh")


@pytest.mark.parametrize("size", [1, 0.01])
def test_on_a_copy_of_its_own_character_a_clip_stays_as_it_is(size):
    sunk = moved(flesh.hand_on("Head"), 0, np.tile((0.3, 0, -0.05), (flesh.FRAMES, 1)))
    target = replace(character(PERFORMER, size * np.eye(3)), skin=SLIM.skin)
    result = finish(retarget(replace(request(sunk), target=target)))
    assert_allclose(
        heads_of(result.cleanup.motion, PERFORMER.names), size * heads_of(sunk, PERFORMER.names), atol=1e-9
    )


def test_a_forearm_rolls_no_faster_than_its_hand_does():
    turning = flesh.holding({"LeftHand": np.outer(np.linspace(0, 400, flesh.FRAMES), (1, 0, 0))})
    forearm = global_rotation(
        onto(turning, Flesh(proportioned(body(drop=["*ForeArmRoll"]), Leg=0.9))), "LeftForeArm"
    )
    assert np.degrees((forearm[:-1].inv() * forearm[1:]).magnitude()).max() < 400 / (flesh.FRAMES - 1)


def test_fingers_that_the_source_lacks_are_relaxed_unless_the_hand_is_on_the_floor():
    fingered = Flesh(body(FINGERS))

    def curl(motion, **settings):
        result = onto(motion, fingered, adjustments=replace(OFF, **settings), has_skin=False)
        return np.degrees(
            (global_rotation(result, "LeftHand").inv() * global_rotation(result, "LeftMiddle3")).as_rotvec()[
                0, 1
            ]
        )

    longer = proportioned(PERFORMER, Leg=1.1)
    assert 40 < curl(flesh.holding({}, longer)) < 70
    assert abs(curl(flesh.lowered(flesh.holding({"Hips": (-90, 0, 0)}, longer), 0))) < 1
