from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from support import measures, one_camera, repairing
from support.figures import legs_of, named_skeleton
from support.noise import degrees_between, jittered, turned
from surefoot.solvers.animation import Motion, concatenate, forward_kinematics, moved, posed
from surefoot.solvers.character import Character
from surefoot.solvers.contacts.comparison import compare
from surefoot.solvers.contacts.metrics import ContactGeometry
from surefoot.solvers.jobs.denoise import DenoiseSettings, denoise_channels, denoise_clip
from surefoot.solvers.jobs.denoise.noise import noise_levels
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk, with_skating

WALK, CONTACTS = sample_walk(Gait(seconds=3, rate=120))
CHARACTER = Character(LEGS)
THIGHS = [WALK.skeleton.index(leg.upper) for leg in LEGS]
PLANTS = measures.true_plants(CONTACTS)
SECONDS = np.arange(480) / 120


def hinge(degrees, rate=120):
    """One bone that turns about X."""
    rest = Motion.at_rest(named_skeleton("Arm"), len(degrees), rate)
    return turned(rest, np.outer(degrees, (1, 0, 0))[:, None])


def denoised(motion, **settings):
    return denoise_channels(motion, DenoiseSettings(**settings)).motion


@given(st.floats(0.01, 10), st.integers(0, 99))
def test_noise_is_measured_under_motion_and_spikes(level, seed):
    random = np.random.default_rng(seed)
    signal = 100 * np.sin(5 * SECONDS) + level * (random.normal(size=480) + 50 * (np.arange(480) % 200 == 9))
    assert noise_levels(np.diff(signal)[:, None]).item() == pytest.approx(level, rel=0.4)


@pytest.mark.parametrize(("rate", "left"), [(24, 0.55), (60, 0.37), (120, 0.3)])
@pytest.mark.parametrize("level", [0.5, 3])
def test_most_of_the_noise_goes(rate, left, level):
    truth, _ = sample_walk(Gait(rate=rate))
    noisy = jittered(truth, level)
    assert degrees_between(denoised(noisy), truth).mean() < left * degrees_between(noisy, truth).mean()


def test_a_clean_bone_is_not_smoothed_for_a_noisy_one():
    noise = np.zeros(WALK.locations.shape)
    arm = WALK.skeleton.index("LeftArm")
    noise[:, arm] = 3 * np.random.default_rng(0).normal(size=(len(WALK), 3))
    errors = degrees_between(denoised(turned(WALK, noise)), WALK)
    assert errors[:, arm].mean() < 1.2 and np.delete(errors, arm, axis=1).max() < 0.05


def test_noise_in_a_part_of_the_clip_is_found():
    truth = hinge(30 * np.sin(np.arange(2400) / 30))
    noise = np.random.default_rng(0).normal(size=(2400, 1, 3)) * (np.arange(2400) > 1700)[:, None, None]
    errors = degrees_between(denoised(turned(truth, noise)), truth)
    assert errors[1850:].mean() < 0.5 and errors[:1300].max() < 0.05


def test_nothing_lags_and_an_impact_stays_sharp():
    bounce = 60 * np.abs(np.sin(2 * np.pi * SECONDS))
    angles = np.degrees(2 * np.arcsin(denoised(jittered(hinge(bounce), 0.3)).rotations[:, 0, 1]))
    assert abs(np.polyfit(np.gradient(bounce), angles - bounce, 1)[0]) < 0.03  # frames
    assert angles[60::60].mean() < 0.8  # A blur of two frames would leave 5 degrees.


@given(st.integers(1, 3), st.integers(6, 470), st.floats(15, 180), st.integers(0, 99))
def test_spikes_go(width, frame, size, seed):
    truth, spike = hinge(80 * np.sin(6 * SECONDS)), np.zeros((480, 1, 3))
    direction = np.random.default_rng(seed).normal(size=3)
    spike[frame : frame + width] = size * direction / np.linalg.norm(direction)
    done = denoise_channels(jittered(turned(truth, spike), 0.3, seed))
    assert degrees_between(done.motion, truth).max() < 1.5 and done.spikes == 1


def test_spikes_that_come_close_together_go():
    truth, spikes = hinge(80 * np.sin(6 * SECONDS)), np.zeros((480, 1, 3))
    for offset, axis in ((0, 0), (1, 0), (5, 1)):
        spikes[20 + offset : 460 : 70, 0, axis] = 40
    assert degrees_between(denoised(jittered(turned(truth, spikes))), truth).max() < 5


def test_a_spike_that_the_pelvis_cancels_does_not_make_the_legs_jump():
    spike, axes = np.zeros(WALK.locations.shape), forward_kinematics(WALK).axes
    spike[100, 0, 0] = 2.7  # Too small to be found.
    spiked = posed(turned(WALK, spike), axes={bone: axes[:, bone] for bone in THIGHS})
    spike[100, 0], spike[100, THIGHS, 0] = 0, -0.7  # With this, the thighs' own spike is large enough.
    spiked = turned(spiked, spike)
    done = denoise_channels(spiked)
    assert done.spikes and np.abs(legs_of(done.motion) - legs_of(WALK)).max() < 0.012


def test_spins_and_signs_do_no_harm():
    truth = hinge(900 * SECONDS)
    noisy = jittered(truth)
    signs = np.random.default_rng(1).choice([-1, 1], (480, 1, 1))
    result = denoised(replace(noisy, rotations=noisy.rotations * signs))
    assert degrees_between(result, truth).mean() < 0.6
    assert degrees_between(result, denoised(noisy)).max() < 1e-3


def test_a_leading_pose_and_a_cut_are_not_smeared():
    truth = concatenate([Motion.at_rest(WALK.skeleton, 1, 120), WALK[20:150], WALK[215:]])
    noisy = jittered(truth, 0.5)
    errors = degrees_between(denoised(noisy), truth)
    assert errors[1:].max() < 2 and errors[[1, 130, 131]].mean() < 0.7
    assert degrees_between(denoised(noisy), noisy)[0].max() < 1e-6


def test_a_bone_that_returns_to_its_leading_pose_has_no_spike():
    shift = np.zeros(WALK.locations.shape)
    shift[1:3, WALK.skeleton.index("Head"), 0] = 15
    truth = turned(concatenate([Motion.at_rest(WALK.skeleton, 1, 120), WALK[21:]]), shift[:-20])
    assert degrees_between(denoised(truth), truth)[:5].max() < 1


def test_locations_and_the_placement_are_denoised():
    shaking = 0.01 * np.random.default_rng(0).normal(size=(len(WALK), 3))
    shaking[100] += 1
    locations = WALK.locations.copy()
    locations[:, 0] += shaking
    result = denoised(replace(WALK, locations=locations).carried(shaking))
    for errors in ((result.locations - WALK.locations)[:, 0], (result.placement - WALK.placement)[:, :3, 3]):
        assert errors.std() < 0.0035 and np.abs(errors).max() < 0.02


def test_strength_scales_the_correction():
    noisy = jittered(WALK)
    changes = [degrees_between(denoised(noisy, strength=s), noisy).mean() for s in (0, 0.5, 1, 3)]
    assert changes[0] < 1e-9 and changes[1] == pytest.approx(changes[2] / 2) and changes[3] > changes[2]


def test_a_span_eases_in_and_out():
    noisy = jittered(WALK)
    changes = degrees_between(
        denoise_clip(noisy, CHARACTER, CONTACTS, DenoiseSettings(span=range(100, 200)))[0].motion, noisy
    )
    assert changes[:100].max() < 1e-9 and changes[200:].max() < 1e-9
    assert 0 < changes[[100, 199]].mean() < 0.1 * changes[120:180].mean()


def test_noisy_plants_come_out_stiller_than_smoothing_alone_leaves_them():
    noisy = jittered(WALK)
    results = noisy, denoised(noisy), denoise_clip(noisy, CHARACTER, CONTACTS)[0].motion
    raw, smoothed, held = (
        np.mean([legs_of(motion)[span, side, 3, :2].std(axis=0) for side, span in PLANTS])
        for motion in results
    )
    assert held < 0.7 * smoothed < 0.25 * raw


def test_real_sliding_is_left_to_clean_feet():
    skating = with_skating(WALK)
    result = denoise_clip(jittered(skating, 0.2), CHARACTER, CONTACTS)[0].motion
    assert np.abs(legs_of(result) - legs_of(skating)).max() < 0.012


@given(st.sampled_from([24, 30, 60]), st.sampled_from([0, 1, 3]), st.integers(12, 60), st.integers(0, 999))
def test_snappy_keys_are_neither_spikes_nor_jitter(rate, degree, frames, seed):
    """Every bone has poses 0.08 to 0.25 s apart, which are held, or joined by lines or curves."""
    random, rest = np.random.default_rng(seed), Motion.at_rest(WALK.skeleton, frames * rate // 24, rate)
    keys = np.cumsum([0, *random.integers(2 + (degree == 0), 7, frames)]) / 24
    poses = random.normal(0, 12 if degree == 0 else 20, (len(keys), *rest.locations.shape[1:]))
    keyed = turned(rest, make_interp_spline(keys, poses, degree)(rest.seconds + 1e-9))
    moves = forward_kinematics(denoised(keyed)).heads - forward_kinematics(keyed).heads
    assert measures.norm(moves).max() < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_detail_that_comes_back_in_every_lap_is_no_jitter(seed, period=12):
    rest, random = Motion.at_rest(WALK.skeleton, 12 * period + 1, 30), np.random.default_rng(seed)
    frames, shape = np.arange(len(rest)), rest.locations.shape
    swing = 20 * np.sin(2 * np.pi * frames[:, None, None] / period + random.uniform(0, 6, shape[1:]))
    detail = random.normal(0, 4, shape) * (np.arange(shape[1]) == 4)[:, None]
    keyed, noisy = turned(rest, swing + detail[frames % period]), turned(rest, swing + detail)
    assert (
        degrees_between(denoised(keyed), keyed).mean() < 0.3 * degrees_between(denoised(noisy), noisy).mean()
    )


def test_a_twitch_is_motion_or_a_spike_by_its_time_and_not_by_its_frames():
    twitch = np.zeros(60)
    twitch[30:33] = 20
    slow, fast = hinge(twitch, 24), hinge(twitch, 120)
    assert degrees_between(denoised(slow), slow).max() < 1e-6
    assert degrees_between(denoised(fast), hinge(0 * twitch)).max() < 0.1


@pytest.mark.parametrize("rate", [24, 30, 60, 120])
@pytest.mark.parametrize(("width", "size", "level"), [(1, 25, 0), (2, 50, 0.5), (3, 120, 1)])
def test_spikes_go_at_every_rate(rate, width, size, level):
    truth, spike = hinge(40 * np.sin(6 * np.arange(3 * rate) / rate), rate), np.zeros((3 * rate, 1, 3))
    spike[rate : rate + width, 0, 1] = size
    done = denoise_channels(jittered(turned(truth, spike), level))
    assert done.spikes == 1 and degrees_between(done.motion, truth).max() < size / 10


def test_a_capture_that_plays_in_slow_motion_is_judged_at_its_true_rate():
    spike = np.zeros(WALK.locations.shape)
    spike[200:203, WALK.skeleton.index("LeftArm"), 1] = 20
    done, _ = denoise_clip(replace(turned(WALK, spike), rate=24), CHARACTER, rate_is_known=False)
    assert degrees_between(done.motion, WALK).max() < 0.5


def test_half_of_a_pair_of_spikes_that_cancel_is_left_and_listed():
    """The object's spike, which is not to be touched, undoes the first of the two that the hips have."""
    shifts, spike = np.zeros((2, len(WALK), 3))
    shifts[100, 0], spike[[100, 200], 0] = -0.1, 0.1
    spiked = moved(WALK, 0, spike).carried(shifts)
    done, verdict = denoise_clip(spiked, CHARACTER, CONTACTS, DenoiseSettings(placement=False))
    assert np.abs(legs_of(done.motion) - legs_of(WALK)).max() < 0.005
    assert {100} <= {frame for frames in verdict.left for frame in frames} <= set(range(90, 110))
    assert done.spikes == 1


@settings(max_examples=16)
@given(st.sampled_from([24, 30, 60, 120]), st.sampled_from([0, 0.05, 0.3, 2]), st.integers(0, 999))
def test_no_generated_clip_gets_worse_by_the_shared_measure(rate, level, seed):
    random = np.random.default_rng(seed)
    stride, period, stance = [(1.2, 1.1, 0.62), (0.6, 1.5, 0.66), (2.1, 0.72, 0.34)][seed % 3]
    truth, _ = sample_walk(Gait(2.5, rate, stride, period, stance, turn=random.uniform(-0.5, 0.5)))
    truth = with_skating(truth) if seed % 2 else truth
    noisy = jittered(turned(truth, 30 * (random.random(truth.locations.shape) < 0.001)), level, seed)
    result = denoise_clip(noisy, CHARACTER)[0].motion
    assert not compare(noisy, result, ContactGeometry.fitted(result, CHARACTER)).harms
    was, now = (measures.norm(legs_of(motion) - legs_of(truth)).mean() for motion in (noisy, result))
    assert now < was + 0.0005


def test_a_spike_that_moves_no_joint_out_and_back_is_left():
    """A forearm's own channel swings a frame early, and a twist of the upper arm makes up for that."""
    still = Motion.at_rest(WALK.skeleton, 48, 24)
    arm, forearm = (still.skeleton.index(name) for name in ("LeftArm", "LeftForeArm"))
    frames, axes = np.arange(48), forward_kinematics(still).axes

    def yaws(degrees):
        return Rotation.from_euler("z", degrees[:, None], degrees=True).as_matrix()

    bent = Rotation.from_euler("x", -90, degrees=True).as_matrix() @ axes[:, forearm]
    keyed = posed(
        still, axes={arm: yaws(-80 * (frames == 24)) @ axes[:, arm], forearm: yaws(80 * (frames > 24)) @ bent}
    )
    done, _ = denoise_clip(keyed, CHARACTER)
    assert np.abs(forward_kinematics(done.motion).heads - forward_kinematics(keyed).heads).max() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_denoise_leaves_the_steady_ankles_of_a_depth_sensor_steady(seed):
    """The hips shake, and the legs shake against them."""
    walk, body = repairing.WALK, repairing.BODY
    noise = np.random.default_rng(seed).normal(0, 0.004, (len(walk), 3)) * (1, 1, 0) - (0, 0, 0.03)
    crouched = one_camera.with_feet_left(walk, body, np.zeros_like(noise) - (0, 0, 0.03))
    noisy = one_camera.with_feet_left(walk, body, noise)
    result = denoise_clip(noisy, body)[0].motion

    def shaking(motion):
        return measures.norm(
            np.diff(one_camera.joints(motion, body) - one_camera.joints(crouched, body), n=2, axis=0)
        ).mean(axis=0)

    assert shaking(result)[[0, 3]].max() < 0.6 * shaking(noisy)[[0, 3]].min()
    assert repairing.roughness(result)[[2, 5]].mean() < 1.01 * repairing.roughness(noisy)[[2, 5]].mean()
