from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.acting import STROLL, acting, disguised, performed_by
from support.figures import body, placed, rebuilt
from surefoot.solvers.animation import Motion
from surefoot.solvers.character.humanoid import find_character
from surefoot.solvers.contacts import Contacts
from surefoot.solvers.contacts.sole_fitting import fit_soles
from surefoot.solvers.contacts.soles import contact_points
from surefoot.solvers.jobs.physics.body import GRAVITY, MassModel
from surefoot.solvers.jobs.physics.body_fitting import fit_body
from surefoot.solvers.jobs.physics.forces import Reactions, ground_reaction, share_out
from surefoot.solvers.jobs.physics.subject import Subject
from surefoot.solvers.jobs.physics.support import find_support
from surefoot.solvers.jobs.physics.torques import joint_loads
from surefoot.solvers.maths import rotations
from surefoot.solvers.sample_walk import LEGS

T_POSE = Motion.at_rest(body(), 120, 120)
WALK, STEPS = acting(replace(STROLL, rate=60))


def with_weights(motion, *weights):
    """On both feet. Each weight is a bone, a mass, its centre and its deviations along the bone's axes."""
    bones, masses, centres, sizes = zip(*weights, strict=True)
    mass = MassModel(
        bones, np.array(masses, float), np.array(centres, float), np.eye(3) * np.array(sizes)[:, None], 1
    )
    contacts = Contacts(contact_points(LEGS), np.ones((len(motion), 4), bool))
    return Subject(motion, mass, fit_soles(motion, LEGS), (), contacts)


def as_person(motion, contacts, metres=1.0):
    soles = fit_soles(motion, LEGS)
    return Subject(
        motion,
        fit_body(motion, soles, find_character(motion.skeleton, LEGS), 70, metres),
        soles,
        (),
        contacts,
    )


def loads_of(subject):
    support = find_support(subject)
    return joint_loads(subject, support, share_out(subject, support, ground_reaction(subject, support)))


def at(loads, bone):
    return loads.torques[:, loads.bones.index(bone)], loads.forces[:, loads.bones.index(bone)]


def turned(bone, axis, angles):
    quaternions = T_POSE.rotations.copy()
    quaternions[:, T_POSE.skeleton.index(bone)] = rotations.from_axis_angle(np.array(axis, float), angles)
    return replace(T_POSE, rotations=quaternions)


def test_a_weight_held_out_loads_each_joint_by_its_lever():
    weights = [("Hips", 60, (0, -0.05, 0), (0.1,) * 3)]
    weights += [
        (side + "Hand", 2, (sign * 0.08, 0, 0), (0,) * 3) for side, sign in (("Left", 1), ("Right", -1))
    ]
    loads = loads_of(with_weights(T_POSE, *weights))
    for bone, lever in (("LeftHand", 0.08), ("LeftForeArm", 0.33), ("LeftArm", 0.62), ("RightArm", -0.62)):
        assert_allclose(
            np.hstack(at(loads, bone))[0], 2 * GRAVITY * np.array([0, -lever, 0, 0, 0, 1]), atol=1e-6
        )
    # The centre of mass is ahead of the ankles, and each calf holds up half of that.
    torque, force = at(loads, "LeftFoot")
    assert_allclose(force[:, 2], -32 * GRAVITY)
    assert_allclose(torque[:, 0], 30 * 0.05 * GRAVITY, rtol=0.05)


def test_spread_legs_are_struts_and_upright_ones_push_in_parallel():
    hips, quaternions = ("Hips", 60, (0, 0, 0), (0.1,) * 3), T_POSE.rotations.copy()
    for side, angle in (("Left", -0.3), ("Right", 0.3)):
        for bone, sign in ((side + "UpLeg", 1), (side + "Foot", -1)):
            quaternions[:, T_POSE.skeleton.index(bone)] = rotations.from_axis_angle(
                np.eye(3)[1], sign * angle
            )
    upright, spread = (
        loads_of(with_weights(it, hips)) for it in (T_POSE, replace(T_POSE, rotations=quaternions))
    )
    assert np.abs(at(upright, "LeftUpLeg")[1][:, 0]).max() < 1
    torque, force = at(spread, "LeftUpLeg")
    assert_allclose(force[:, 0] / -force[:, 2], np.tan(0.3), rtol=0.15)
    assert np.abs(torque).max() < 0.15 * 30 * GRAVITY * 0.84 * np.sin(0.3)
    assert np.abs(spread.residual).max() < 0.5


def test_soles_do_not_hold_up_a_body_that_would_tip_over():
    near, far = (
        loads_of(with_weights(T_POSE, ("Hips", 60, (0, -ahead, 0), (0.1,) * 3))) for ahead in (0.5, 1)
    )
    assert_allclose(at(near, "LeftFoot")[0], at(far, "LeftFoot")[0], atol=0.5)
    assert_allclose(np.abs(far.residual - near.residual)[:, 0], 60 * GRAVITY * 0.5, rtol=0.01)


def test_a_swinging_arm_needs_the_torque_of_a_pendulum():
    mass, reach, size, pace = 4, 0.3, 0.15, 2 * np.pi
    angles = 0.8 * np.sin(pace * T_POSE.seconds)
    arm = [("LeftArm", mass / 2, (reach + side * size / 2, 0, 0), (size, 0, 0)) for side in (-1, 1)]
    subject = with_weights(turned("LeftArm", (0, 1, 0), angles), ("Hips", 60, (0, 0, 0), (0.1,) * 3), *arm)
    inertia = mass * (reach**2 + 1.25 * size**2)
    truth = -inertia * pace**2 * angles - mass * GRAVITY * reach * np.cos(angles)
    assert_allclose(at(loads_of(subject), "LeftArm")[0][12:-12, 1], truth[12:-12], atol=0.03 * np.ptp(truth))


def test_a_tilted_rod_that_spins_evenly_needs_a_gyroscopic_torque():
    tilt, spin, moment = 0.5, 4, 5 * 0.2**2
    rod = ("Head", 5, (0, 0, 0), (0, 0, 0.2))
    subject = with_weights(
        turned("Head", (0, 0, 1), spin * T_POSE.seconds), ("Hips", 60, (0, 0, 0), (0.1,) * 3), rod
    )
    lean = rotations.to_matrix(rotations.from_axis_angle(np.array([0, 1.0, 0]), tilt))
    loads = loads_of(replace(subject, body=replace(subject.body, spreads=lean @ subject.body.spreads)))
    own = loads.in_own_axes(loads.torques)[12:-12, loads.bones.index("Head")]
    assert_allclose(own - (0, -moment * spin**2 * np.sin(tilt) * np.cos(tilt), 0), 0, atol=1e-3)


def test_the_root_lacks_what_the_momenta_need_from_the_ground_and_with_that_next_to_nothing():
    subject = as_person(WALK, STEPS)
    support = find_support(subject)
    need, none = ground_reaction(subject, support), np.zeros((len(WALK), len(support.patches), 3))
    alone = joint_loads(subject, support, Reactions(none, none, none)).residual
    assert_allclose(alone[:, 3:], need.force, atol=1e-6)
    assert np.abs(alone[:, :3] - need.moment)[5:-5].max() < 0.05 * np.abs(need.moment).max()

    reactions = share_out(subject, support, need)
    given = reactions.moments + np.cross(reactions.positions - need.centre[:, None], reactions.forces)
    residual = joint_loads(subject, support, reactions).residual
    assert_allclose(residual, np.c_[alone[:, :3] - given.sum(axis=1), np.zeros((len(WALK), 3))], atol=1e-6)


@pytest.mark.parametrize("change", ["root bone", "rolls and size", "mirrored"])
def test_torques_do_not_depend_on_how_the_rig_is_built(change):
    subject = as_person(WALK, STEPS)
    plain, signs = loads_of(subject), 1
    if change == "root bone":
        subject = as_person(rebuilt(WALK, insert=[("Root", None, "Hips", 0)]), STEPS)
    elif change == "mirrored":
        mirrored = placed(WALK, np.diag([-1, 1, 1]))
        subject, signs = replace(subject, motion=mirrored), (1, -1, -1)
    else:
        skeleton, axes = disguised(WALK.skeleton, {}, 0, np.eye(3), 100)
        subject = as_person(performed_by(WALK, skeleton, axes, 100), STEPS, metres=0.01)
    loads = loads_of(subject)
    assert loads.bones == plain.bones
    spine = plain.bones.index("Spine")
    assert_allclose(loads.torques[:, spine] * signs, plain.torques[:, spine], atol=0.1)
    assert np.abs(loads.torques * signs - plain.torques).mean() < 0.02 * np.abs(plain.torques).mean()
