"""Reduce Keys on arrays, judged through scipy's Hermite splines."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline

from support import measures
from support.figures import legs_of
from support.noise import turned
from surefoot.solvers.animation import forward_kinematics, posed
from surefoot.solvers.contacts.sole_fitting import fit_soles
from surefoot.solvers.jobs import reduction
from surefoot.solvers.jobs.reduction import reduce
from surefoot.solvers.maths import rotations
from surefoot.solvers.maths.vectors import unit
from surefoot.solvers.progress import finish
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk

WALK, CONTACTS = sample_walk(Gait(seconds=1))


def reducing(motion, legs=LEGS):
    """Only the rotations are keyed."""
    channels = [
        reduction.Channel(
            bone, "rotation", values, len(motion), False, unit, lambda new, _: rotations.continuous(new)
        )
        for bone, values in enumerate(rotations.continuous(motion.rotations).swapaxes(0, 1))
    ]
    feet = reduction.foot_probes(motion.skeleton, fit_soles(motion, LEGS), CONTACTS, 0.85)
    rig = reduction.ChannelRig(motion, channels, motion.placement[:, :3, :3])
    return reduction.reduce_skeleton(rig, legs, [feet], 0.85, reduction.ReductionSettings())


def check_pose(done, motion):
    quaternions = motion.rotations.copy()
    for bone, keys in enumerate(done.keys):
        if keys and len(keys.frames) > 1:
            quaternions[:, bone] = unit(CubicHermiteSpline(*keys)(np.arange(len(motion))))
    errors = measures.norm(legs_of(replace(motion, rotations=quaternions)) - legs_of(motion))
    assert 0.001 < errors.max() <= done.errors[0] + 1e-6 < 0.005
    assert max(errors[span, side, 3].max() for side, span in measures.true_plants(CONTACTS)) < 0.001


def test_windows_join_within_the_tolerance_and_show_their_progress(monkeypatch):
    monkeypatch.setattr(reduce, "WINDOW", 40)
    steps, shares = reducing(WALK), []
    with pytest.raises(StopIteration) as stop:
        while True:
            shares.append(next(steps))
    check_pose(stop.value.value, WALK)
    assert shares == sorted(shares) and shares[0] == 0 and 0.6 < shares[-1] < 1


def test_legs_that_shake_against_the_pelvis_need_no_key_for_each_shake():
    shake = np.zeros(WALK.locations.shape)
    shake[:, 0] = np.random.default_rng(0).normal(0, 0.15, (len(WALK), 3))
    axes = forward_kinematics(WALK).axes
    below = [bone for bone, parent in enumerate(WALK.skeleton.parents) if parent == 0]
    shaky = posed(turned(WALK, shake), axes={bone: axes[:, bone] for bone in below})
    together, alone = finish(reducing(shaky)), finish(reducing(shaky, legs=()))
    check_pose(together, shaky)
    thigh = WALK.skeleton.index(LEGS[0].upper)
    assert len(together.keys[thigh].frames) < 0.7 * len(alone.keys[thigh].frames)
