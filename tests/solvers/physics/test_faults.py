import numpy as np
import pytest

from support import jumps
from support.jumps import RATE
from surefoot.solvers.animation import Motion, concatenate, moved
from surefoot.solvers.contacts import Contacts
from surefoot.solvers.contacts.soles import contact_points
from surefoot.solvers.jobs.physics.check import FaultKind, check_physics
from surefoot.solvers.maths.signals import ease
from surefoot.solvers.sample_walk import LEGS

JUMP, FLIGHT = jumps.jump()
SECONDS = np.arange(3 * RATE) / RATE


def check(motion, friction=1.0, contacts=None):
    return check_physics(jumps.subject(motion, contacts=contacts), friction)


def swaying(offsets):
    """On planted feet. It ends in another pose than it starts in, and so is no cycle."""
    offsets = offsets + np.outer(SECONDS, (0, 0, -0.01))
    return jumps.on_its_feet(jumps.standing(len(offsets)), offsets, 0 * offsets)


def test_a_true_jump_has_a_flight_and_no_fault():
    found = check(JUMP)
    assert found.flights == 1 and not found.faults
    assert abs(found.airborne.sum() - (FLIGHT.stop - FLIGHT.start)) <= 4
    assert not found.forces[found.airborne].any() and not found.touching[found.airborne].any()


def test_noise_a_leading_pose_and_a_cut_are_no_faults():
    noise = np.random.default_rng(0).normal(0, 0.001, (len(JUMP), 3))
    far = moved(JUMP, 0, noise + np.array([3, 0, 0]))
    found = check(concatenate([Motion.at_rest(JUMP.skeleton, 1, RATE), far, moved(JUMP, 0, noise)]))
    assert found.flights == 2 and not found.faults


@pytest.mark.parametrize(
    ("motion", "kind"),
    [
        (jumps.swerved(JUMP, FLIGHT), FaultKind.FLIGHT),
        (jumps.jump(0.9, gravity=3)[0], FaultKind.FLIGHT),
        (jumps.turned(JUMP, ["Hips"], np.outer(jumps.bump(JUMP, FLIGHT), (0, 0, 0.8))), FaultKind.SPIN),
    ],
)
def test_a_spoiled_flight_is_the_worst_fault(motion, kind):
    worst = check(motion).faults[0]
    assert worst.kind is kind and abs(worst.worst - len(motion) / 2) <= 2 and worst.worst in worst.frames


def test_a_fault_is_as_large_as_the_swerve():
    assert check(jumps.swerved(JUMP, FLIGHT, (0.15, 0, 0))).faults[0].size == pytest.approx(15, abs=1)


def test_a_drop_that_is_faster_than_a_fall_needs_a_pull():
    drop = np.outer(ease(SECONDS, 1.4, 1.52), (0, 0, -0.4))
    planted = Contacts(contact_points(LEGS), np.ones((len(drop), 4), bool))
    worst = check(swaying(drop), contacts=planted).faults[0]
    assert worst.kind is FaultKind.PULL and 1.3 < worst.worst / RATE < 1.46


def test_a_quick_sway_slips_on_ice_only():
    motion = swaying(np.outer(np.sin(12 * SECONDS), (0.035, 0, 0)))
    assert FaultKind.FRICTION in {fault.kind for fault in check(motion, friction=0.05).faults}
    assert FaultKind.FRICTION not in {fault.kind for fault in check(motion).faults}


def test_a_lean_past_the_toes_is_out_of_balance_and_faults_come_worst_first():
    leans = 0.6 * ease(SECONDS, 0, 0.8) + 0.4 * ease(SECONDS, 1.8, 2.4) - 0.6 * ease(SECONDS, 1.0, 1.6)
    leans += 0.6 * ease(SECONDS, 1.8, 2.4)
    faults = check(swaying(np.outer(leans, (0, -0.5, -0.15)))).faults
    assert faults[0].kind is FaultKind.BALANCE and faults[0].worst / RATE > 2 and len(faults) > 1
    assert [it.severity for it in faults] == sorted((it.severity for it in faults), reverse=True)


@pytest.mark.parametrize("aside", [-0.06, 0, 0.04])
def test_a_body_at_rest_presses_with_its_weight_below_its_centre(aside):
    found = check(swaying(np.tile([aside, 0, 0], (len(SECONDS), 1))))
    middle = len(SECONDS) // 2
    assert not found.faults and found.forces[middle].sum(axis=0) == pytest.approx([0, 0, 1], abs=0.002)
    assert found.pressure[middle] == pytest.approx(found.centre[middle] * (1, 1, 0), abs=0.025)
    shares = found.forces[middle, :, 2]
    assert shares @ found.positions[middle, :, :2] == pytest.approx(found.centre[middle, :2], abs=0.003)
    assert np.sign(np.round(shares[0] - shares[1], 2)) == np.sign(aside)


def test_a_seat_bears_a_body_that_is_behind_its_feet():
    sitting = swaying(np.tile([0, 0.42, -0.38], (len(SECONDS), 1)))
    found = check(sitting)
    assert not found.faults and found.forces[RATE, -1, 2] > 0.5


def test_a_body_that_hangs_by_its_hands_is_not_in_flight():
    lift = np.outer(ease(SECONDS, 0.8, 1.0) - ease(SECONDS, 1.8, 2.0), (0, 0, 0.3))
    hanging = jumps.on_its_feet(jumps.standing(len(lift)), 0 * lift, lift * np.sin(SECONDS - 0.2)[:, None])
    assert check(hanging).flights == 0
