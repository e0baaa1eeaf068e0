"""Repair Capture as a whole: what it leaves alone, and what it refuses."""

from dataclasses import replace

import numpy as np
import pytest

from support import measures, one_camera
from support.one_camera import hips, joints
from support.repairing import (
    BODY,
    WALK,
    repaired,
)
from surefoot.solvers import api
from surefoot.solvers.errors import ClipError, RigError
from surefoot.solvers.maths import signals


def test_a_good_clip_comes_out_as_it_went_in():
    repair = repaired(WALK)
    assert not (
        repair.tilt
        or repair.is_grounded
        or repair.faults.swaps
        or repair.faults.flips
        or repair.faults.glitches
    )
    assert measures.norm(joints(repair.motion, BODY) - joints(WALK, BODY)).max() < 0.003


def test_a_trunk_that_is_thrown_about_smoothly_is_refused():
    vectors = signals.smooth(np.random.default_rng(0).normal(0, 1.3, (len(WALK), 3)), 2.5)
    with pytest.raises(ClipError, match="too little to repair"):
        repaired(one_camera.pinned(one_camera.turned(WALK, {"Hips": vectors}), BODY))


def test_each_step_can_be_turned_off():
    flipped = one_camera.with_twist_flip(WALK, BODY.arms[0], range(20, 30))
    spoilt = one_camera.tilted(one_camera.pinned(flipped, BODY), (15, 0, 0))
    assert not repaired(spoilt, stand_up=False).tilt
    assert not repaired(spoilt, fix_poses=False).faults.flips
    assert np.ptp(hips(repaired(spoilt, rebuild_travel=False).motion, BODY), axis=0).max() < 0.3


def test_what_cannot_be_repaired_is_refused():
    with pytest.raises(ClipError, match="too short"):
        repaired(WALK[:6])
    with pytest.raises(RigError, match="hips, legs and arms"):
        repaired(WALK, replace(BODY, arms=()))
    with pytest.raises(ClipError, match="too little to repair"):
        repaired(one_camera.with_wobble(WALK, BODY, 50, 0))


def test_the_plain_call_drops_a_t_pose_and_repairs():
    spoilt = one_camera.pinned(WALK, BODY)
    rotations = spoilt.rotations.copy()
    rotations[0] = (1, 0, 0, 0)
    result = api.repair_capture(replace(spoilt, rotations=rotations))
    assert len(result) == len(WALK) - 1 and np.ptp(hips(result, BODY)[:, 1]) > 2
