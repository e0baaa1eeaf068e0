from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from support import jumps, measures
from support.figures import legs_of
from support.jumps import RATE
from surefoot.solvers.animation import concatenate, forward_kinematics, moved
from surefoot.solvers.contacts.comparison import compare
from surefoot.solvers.contacts.metrics import ContactGeometry
from surefoot.solvers.jobs.physics.air_time import air_time, frames_for_height, jumps_among
from surefoot.solvers.jobs.physics.fix import fix_flights
from surefoot.solvers.jobs.physics.support import find_support
from surefoot.solvers.maths.signals import ease, spans
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk

JUMP, FLIGHT = jumps.jump()
ALOFT = slice(FLIGHT.start + 2, FLIGHT.stop - 2)


def fixed(motion):
    subject = jumps.subject(motion)
    support = find_support(subject)
    return fix_flights(subject, support, support.flights, ContactGeometry(subject.soles)), subject.body


def spin_change(motion, body, frames=ALOFT):
    spin = jumps.mechanics(motion, body)[1][frames][:-1]
    return np.linalg.norm(spin - spin.mean(axis=0), axis=1).max()


def test_a_true_jump_is_left_as_it_is():
    fix, _ = fixed(JUMP)
    assert not fix.before and np.array_equal(fix.motion.rotations, JUMP.rotations)


@settings(max_examples=12)
@given(st.tuples(*[st.floats(-0.12, 0.12)] * 2, st.floats(0, 0.15)), st.tuples(*[st.floats(-0.5, 0.5)] * 3))
def test_a_swerve_and_a_turn_in_the_air_are_undone(swerve, turn):
    spoiled = jumps.turned(JUMP, ["Hips"], np.outer(jumps.bump(JUMP, FLIGHT), turn))
    result = fixed(jumps.swerved(spoiled, FLIGHT, swerve))[0].motion
    assert np.abs(forward_kinematics(result).heads - forward_kinematics(JUMP).heads).max() < 0.025


def test_the_trunk_answers_a_tuck_and_the_limbs_keep_their_motion():
    spoiled = jumps.tucked(JUMP, FLIGHT)
    fix, body = fixed(spoiled)
    assert spin_change(fix.motion, body) < 0.12 * spin_change(spoiled, body)
    assert jumps.off_parabola(jumps.mechanics(fix.motion, body)[0][ALOFT], RATE) < 0.003
    middle = slice(FLIGHT.start + 8, FLIGHT.stop - 8)
    assert np.abs(np.abs(fix.motion.rotations) - np.abs(spoiled.rotations))[middle, 1:].max() < 1e-9


@pytest.mark.parametrize("axis", [(1, 0, 0), (0, 0, 1)])
def test_a_full_turn_that_eases_in_and_out_becomes_even_and_stays_a_full_turn(axis):
    motion, flight = jumps.jump(0.9)
    frames = np.arange(float(len(motion)))
    share = (
        ease(frames, flight.start, flight.stop) + np.interp(frames, (flight.start, flight.stop), (0, 1))
    ) / 2
    spoiled = jumps.turned(motion, ["Hips"], np.outer(2 * np.pi * share, axis))
    fix, body = fixed(spoiled)
    aloft = slice(flight.start + 8, flight.stop - 8)
    assert spin_change(fix.motion, body, aloft) < 0.2 * spin_change(spoiled, body, aloft)
    hips = Rotation.from_matrix(forward_kinematics(fix.motion).axes[:, 0])
    assert (hips[1:] * hips[:-1].inv()).as_rotvec().sum(axis=0) @ axis == pytest.approx(2 * np.pi, rel=0.03)


@pytest.mark.parametrize(("seconds", "gravity", "way"), [(0.7, 5, (0, -0.3, 0)), (0.4, 16, (0, -0.4, 0.2))])
def test_a_jump_in_other_gravity_gets_a_smooth_new_push_on_the_same_plants(seconds, gravity, way):
    motion, flight = jumps.jump(seconds, way, gravity, rate=120)
    fix, body = fixed(motion)
    centre = jumps.mechanics(fix.motion, body)[0]
    assert jumps.off_parabola(centre[flight][4:-4], 120) < 0.005 and fix.miss < 0.001
    old, new = legs_of(motion), legs_of(fix.motion)
    planted = np.r_[: flight.start, flight.stop : len(motion)]
    assert np.abs(new - old)[planted, :, 2:].max() < 0.001
    assert measures.added_jerk(new, old, 120) < 0.004  # The knees straighten twice as fast.
    hips = forward_kinematics(fix.motion).heads[:, 0]
    assert np.abs(np.diff(hips, n=2, axis=0)).max() * 120**2 < 7 * 9.81


def test_a_clip_that_starts_in_the_air_keeps_its_first_pose():
    motion = jumps.swerved(JUMP, FLIGHT)[FLIGHT.start + 6 :]
    fix, body = fixed(motion)
    assert np.abs(fix.motion.locations[0] - motion.locations[0]).max() < 1e-9
    assert jumps.off_parabola(jumps.mechanics(fix.motion, body)[0][:22], RATE) < 0.003


@given(st.floats(0.3, 1), st.floats(-0.4, 0.4), st.floats(0.1, 5))
def test_the_air_time_gives_the_peak_that_was_asked_for(seconds, climb, factor):
    def peak(duration):
        times = np.linspace(0, duration, 4001)
        return (climb * times / duration + 9.81 / 2 * times * (duration - times)).max() - max(climb, 0)

    assert peak(air_time(seconds, climb, factor, 9.81)) == pytest.approx(factor * peak(seconds), abs=1e-5)


@pytest.mark.parametrize("factor", [0.1, 0.5, 5])
def test_time_is_warped_smoothly_and_only_in_the_air(factor):
    frames = frames_for_height(jumps.subject(JUMP), [FLIGHT], factor)
    steps, added = np.diff(frames), len(frames) - len(JUMP)
    assert added == round(0.5 * RATE * (factor**0.5 - 1)) and (steps > 0).all()
    assert (steps[: FLIGHT.start] == 1).all() and (steps[FLIGHT.stop + added - 1 :] == 1).all()
    assert np.abs(np.diff(steps)).max() < 0.4 * steps.max()


def test_a_frame_of_ground_that_two_jumps_share_is_played_once():
    subject, airborne = jumps.subject(JUMP), np.zeros(len(JUMP), bool)
    airborne[FLIGHT], airborne[(FLIGHT.start + FLIGHT.stop) // 2] = True, False
    both = jumps_among(subject, find_support(subject, airborne).flights)
    assert len(both) == 2 and np.array_equal(frames_for_height(subject, both, 1), range(len(JUMP)))


def test_nearly_straight_legs_keep_their_plants_when_the_push_should_be_higher():
    motion, contacts = sample_walk(Gait(3, 120, stride=2.2, period=0.8, stance=0.25))
    lift = sum(jumps.bump(motion, flight) ** 0.5 for flight in spans(~contacts.planted.any(axis=1)))
    fix, _ = fixed(moved(motion, 0, np.outer(lift, (0, 0, 0.08))))
    assert len(fix.before) > 4 and max(it.shift for it in fix.after) < 0.003 and fix.miss < 0.002


@pytest.mark.parametrize("seed", range(12))
def test_no_jump_is_made_worse_by_the_shared_measure(seed):
    rng = np.random.default_rng(seed)
    rate, seconds, gravity = rng.choice([24, 30, 60, 120]), rng.uniform(0.25, 0.8), rng.uniform(3, 14)
    motion, flight = jumps.jump(seconds, (0, rng.uniform(-0.6, 0), 0), gravity, rate, loops=seed % 3 == 0)
    motion = jumps.turned(motion, ["Hips"], np.outer(jumps.bump(motion, flight), rng.uniform(-0.6, 0.6, 3)))
    motion = jumps.swerved(motion, flight, rng.uniform((-0.2, -0.2, 0), 0.2))
    fix, body = fixed(motion)
    assert not compare(motion, fix.motion, ContactGeometry(jumps.subject(motion).soles)).harms
    if fix.before:
        aloft = slice(flight.start + 2, flight.stop - 2)
        was, now = (
            jumps.off_parabola(jumps.mechanics(it, body)[0][aloft], rate) for it in (motion, fix.motion)
        )
        assert now < was / 3
    else:
        assert fix.left_out and np.array_equal(fix.motion.locations, motion.locations)


def test_a_jump_that_would_go_three_times_as_high_is_left_out_and_the_next_is_fixed():
    hanging, flight = jumps.jump(1, (0, 0, 0), gravity=3, loops=True)
    fix, _ = fixed(motion := concatenate([hanging, jumps.swerved(JUMP, FLIGHT)]))
    moves = np.abs(forward_kinematics(fix.motion).heads - forward_kinematics(motion).heads).max(axis=(1, 2))
    assert moves[: len(hanging)].max() < 1e-6 and moves.max() > 0.1
    assert len(fix.left_out) == 1 and abs(len(fix.left_out[0]) - (flight.stop - flight.start)) <= 4


@pytest.mark.parametrize("rise", [0.05, 0.15, 0.25])
def test_a_pirouette_on_toes_that_the_rig_lacks_is_no_flight(rise):
    seconds = np.arange(3 * RATE) / RATE
    lift = np.outer(ease(seconds, 0.9, 1.2) - ease(seconds, 1.7, 2), (0, 0, rise))
    motion = jumps.on_its_feet(jumps.standing(len(lift)), lift, lift)
    motion = jumps.turned(motion, ["Hips"], np.outer(ease(seconds, 0.9, 2), (0, 0, 4 * np.pi)))
    subject = jumps.subject(motion, [replace(leg, digit=None) for leg in LEGS])
    support = find_support(subject)
    fix = fix_flights(subject, support, support.flights, ContactGeometry(subject.soles))
    assert not support.airborne[round(1.25 * RATE) : round(1.65 * RATE)].any()
    assert fix.comparison.root_move.size < 0.03


def test_a_slide_down_a_pole_is_no_flight():
    seconds = np.arange(3 * RATE) / RATE
    down = np.outer(np.clip(seconds - 1, 0, 1) ** 2, (0, 0, -1.0))  # At a fifth of gravity.
    assert not find_support(jumps.subject(moved(jumps.standing(len(down)), 0, down))).flights
