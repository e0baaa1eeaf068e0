from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support import measures, noise, unsupported
from support.figures import rebuilt
from surefoot.solvers.animation import Motion, concatenate, forward_kinematics, moved, posed
from surefoot.solvers.contacts.comparison import compare, left_out
from surefoot.solvers.contacts.metrics import ContactGeometry, joint_jitter, measure
from surefoot.solvers.contacts.sole_fitting import fit_soles
from surefoot.solvers.maths.signals import ease
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk

WALK, CONTACTS = sample_walk(Gait(seconds=4))
GEOMETRY = ContactGeometry(fit_soles(WALK, LEGS))


def flaws(motion, floor=None):
    return measure(motion, ContactGeometry(fit_soles(motion, LEGS)), floor)


def shifted(by, motion=WALK, bone=0):
    return moved(motion, bone, np.broadcast_to(by, (len(motion), 3)))


def bump(at, seconds):
    return np.exp(-(((WALK.seconds - at) / seconds) ** 2))


def test_a_sound_walk_has_none():
    sound = flaws(WALK)
    assert len(sound.stays) >= 7
    assert sound.slide < 0.001 and sound.penetration < 0.005 and sound.hover < 0.001
    assert joint_jitter(WALK, LEGS) < 0.0002 and joint_jitter(WALK[::2], LEGS) < 0.002
    assert joint_jitter(WALK[:8], LEGS) is None


@pytest.mark.parametrize("size", [1, 30])
@pytest.mark.parametrize("speed", [0.1, 0.5])
def test_slide_is_the_drift_during_the_longest_stay_at_any_size(size, speed):
    drifting = shifted(np.outer(WALK.seconds, (speed, 0, 0)))
    drifting = replace(drifting, placement=drifting.placement @ np.diag([size, size, size, 1]))
    assert flaws(drifting).slide == pytest.approx(speed * (0.62 * 1.1 - 0.06), rel=0.05)


def test_in_place_slide_is_over_the_treadmill():
    motion, _, _ = unsupported.in_place(Gait(seconds=4))
    assert flaws(motion).stays and flaws(motion).slide < 0.001
    lurching = shifted(np.outer(0.03 * bump(2, 0.2), (1, 0, 0)), motion)
    assert flaws(lurching).slide == pytest.approx(0.03, abs=0.004)


def test_penetration_is_below_the_clips_floor_or_a_given_one_or_zero():
    dipping = shifted(np.outer(1 - 0.04 * bump(2, 0.04), (0, 0, 1)))
    assert flaws(dipping).penetration == pytest.approx(0.04, abs=0.008)
    assert flaws(shifted((0, 0, -0.1))).penetration == pytest.approx(0.1, abs=0.005)
    assert flaws(shifted((0, 0, -0.1)), floor=-0.1).penetration < 0.005
    assert flaws(WALK, floor=0.2).penetration == pytest.approx(0.2, abs=0.005)


def test_hover_is_above_the_floor():
    assert flaws(WALK, floor=-0.05).hover == pytest.approx(0.05, abs=0.002)


@pytest.mark.parametrize("degrees", [0.1, 1])
def test_jitter_is_about_the_noise_that_was_added(degrees):
    noisy = noise.jittered(WALK, degrees)
    errors = forward_kinematics(noisy).heads - forward_kinematics(WALK).heads
    assert joint_jitter(noisy, LEGS) == pytest.approx(np.sqrt((errors**2).sum(-1).mean()), rel=0.3)


def test_where_nothing_stands_nothing_slides_or_sinks():
    hanging = flaws(unsupported.dangling(1.5, 10, 2))
    assert not hanging.stays and hanging.slide == hanging.penetration == 0


def test_a_comparison_tells_the_move_of_the_root_from_that_of_a_joint():
    hand = WALK.skeleton.index("LeftHand")
    changed = shifted(np.outer(0.07 * bump(1, 0.3), (1, 0, 0)), shifted((0.2, 0, 0)), hand)
    comparison = compare(WALK, changed, GEOMETRY)
    assert comparison.root_move.size == pytest.approx(0.2)
    assert comparison.joint_move == (pytest.approx(0.07), 60, "LeftHand")
    assert not comparison.harms


@pytest.mark.parametrize(
    ("kind", "offsets"),
    [
        ("pop", np.outer(0.02 * (np.arange(len(WALK)) == 120), (0, 0, 1))),
        ("slide", np.outer(0.03 * bump(2, 0.2), (1, 0, 0))),
        ("slide", np.outer(np.clip(4 * (WALK.seconds - 1.9), 0, 1), (0.4, 0, 0))),  # Too fast for a stay.
        ("penetration", np.outer(0.04 * bump(2, 0.1), (0, 0, -1))),
    ],
)
def test_a_harm_is_found_where_it_was_done(kind, offsets):
    harms = [harm for harm in compare(WALK, shifted(offsets), GEOMETRY).harms if harm.kind == kind]
    assert any(120 in harm.frames for harm in harms)
    assert all(harm.frames.start > 70 and harm.frames.stop < 170 for harm in harms)


def test_feet_that_are_lifted_off_a_given_floor_are_harmed():
    assert {harm.kind for harm in compare(WALK, shifted((0, 0, 0.05)), GEOMETRY, floor=0).harms} == {"hover"}
    assert not compare(shifted((0, 0, 0.08)), shifted((0, 0, 0.05)), GEOMETRY, floor=0).harms


def test_the_jump_from_a_leading_pose_is_no_pop():
    rest = Motion.at_rest(WALK.skeleton, 1, WALK.rate)
    before, after = (concatenate([rest, it]) for it in (WALK, shifted((0.3, 0, 0))))
    assert not compare(before, after, GEOMETRY).harms


def test_a_stretch_that_is_left_out_has_its_old_poses():
    changed = shifted((0, 0, 0.01))
    mixed = left_out(WALK, changed, [range(100, 120)])
    heights = (forward_kinematics(mixed).heads - forward_kinematics(WALK).heads)[:, 0, 2]
    assert np.abs(heights[100:120]).max() < 1e-9 and heights[:80] == pytest.approx(0.01)
    assert measures.norm(np.diff(heights, n=2)[:, None]).max() < 0.001


def test_a_pose_that_a_job_left_alone_is_not_harmed_by_what_it_did_to_other_frames():
    toes = [WALK.skeleton.index(leg.digit) for leg in LEGS]

    def with_toes_down(degrees):
        pitch = Rotation.from_rotvec(np.outer(degrees, (1, 0, 0)), degrees=True).as_matrix()
        return posed(WALK, axes={it: pitch @ forward_kinematics(WALK).axes[:, it] for it in toes})

    drooping, lifted = (
        with_toes_down(np.full(len(WALK), 25)),
        with_toes_down(25 * (1 - ease(WALK.seconds, 1, 1.5))),
    )
    assert not compare(drooping, lifted, ContactGeometry(fit_soles(drooping, LEGS))).harms


def test_a_still_foot_that_is_set_moving_is_harmed_even_if_it_bears_nothing():
    lying = unsupported.lying()[:1]
    still = concatenate([lying] * 60)
    dragged = moved(still, 0, np.outer(still.seconds, (0.05, 0, 0)))
    comparison = compare(still, dragged, ContactGeometry(fit_soles(WALK, LEGS)))
    assert not comparison.stays
    assert {(harm.kind, harm.name) for harm in comparison.harms} == {("slide", "Left"), ("slide", "Right")}


def test_an_end_site_that_repeats_the_foot_s_offset_is_no_part_of_the_foot():
    """The shin's tail is off the ankle too, as where a heel bone hangs beside the foot."""
    toeless = rebuilt(WALK, drop=[leg.digit for leg in LEGS])
    skeleton, lengths = toeless.skeleton, toeless.skeleton.lengths.copy()
    axes, rotations = skeleton.rest_axes.copy(), toeless.rotations.copy()
    for _, shin, foot in (leg.joints(skeleton) for leg in LEGS):
        lengths[[shin, foot]] = lengths[shin] * 0.95, lengths[shin]
        axes[foot], rotations[:, foot] = axes[shin], (1, 0, 0, 0)
    motion = replace(
        toeless, skeleton=replace(skeleton, lengths=lengths, rest_axes=axes), rotations=rotations
    )
    soles = fit_soles(motion, [replace(leg, digit=None) for leg in LEGS])
    assert all(sole.has_heel and np.linalg.norm(sole.ball) < 0.2 for sole in soles)
