import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from surefoot.solvers.dynamics import (
    Ball,
    Free,
    Inertia,
    Link,
    Model,
    Prismatic,
    Revolute,
    Transform,
    inverse_dynamics,
)
from surefoot.solvers.maths import rotations
from surefoot.solvers.maths.vectors import unit

FRAMES = 7
MUJOCO_JOINTS = {Free: "free", Ball: "ball", Revolute: "hinge", Prismatic: "slide"}


def random_axes(random):
    return rotations.to_matrix(unit(random.normal(size=4)))


def random_inertia(random):
    spread = random_axes(random) * random.uniform(0.05, 0.4, 3)
    mass, second = random.uniform(0.1, 20), spread @ spread.T
    return Inertia(mass, random.normal(0, 0.3, 3), mass * (np.trace(second) * np.eye(3) - second))


def random_tree(random, count):
    """Some have several roots, and some roots are fixed to the world by another kind of joint."""
    inertias, links = [random_inertia(random) for _ in range(count)], []
    for index, inertia in enumerate(inertias):
        parent = int(random.integers(max(index - 4, -1), index))
        axis, mount = random.normal(size=3), Transform(random_axes(random), random.normal(0, 0.5, 3))
        joint = (Ball(), Revolute(axis), Prismatic(axis))[random.integers(3)]
        if parent < 0 and random.random() < 0.75:
            joint, mount = Free(), Transform()
        links.append(Link(parent, joint, inertia.matrix, mount))
    return Model(tuple(links), random.normal(0, 6, 3)), inertias


def random_state(random, model):
    positions = random.normal(0, 1.5, (FRAMES, model.coordinates[-1].stop))
    return positions, *random.normal(0, [[[4]], [[20]]], (2, FRAMES, model.dofs[-1].stop))


def in_mujoco(mujoco, model, inertias):
    def words(values):
        return " ".join(repr(float(value)) for value in np.ravel(values))

    def quaternion(axes):
        return words(Rotation.from_matrix(axes.copy()).as_quat(scalar_first=True))

    def bodies(parent):
        return "".join(body(index) for index, link in enumerate(model.links) if link.parent == parent)

    def body(index):
        link, inertia = model.links[index], inertias[index]
        moments, axes = np.linalg.eigh(inertia.about_centre)  # MuJoCo's own way to these is less exact.
        axis = words(getattr(link.joint, "axis", (0, 0, 1)))
        return f"""<body name="{index}" pos="{words(link.mount.origin)}" quat="{quaternion(link.mount.axes)}">
            <joint name="{index}" type="{MUJOCO_JOINTS[type(link.joint)]}" axis="{axis}"/>
            <inertial mass="{words(inertia.mass)}" pos="{words(inertia.centre)}"
                quat="{quaternion(axes * np.linalg.det(axes))}" diaginertia="{words(moments)}"/>
            {bodies(index)}</body>"""

    return mujoco.MjModel.from_xml_string(
        f'<mujoco><option gravity="{words(model.gravity)}"/><worldbody>{bodies(-1)}</worldbody></mujoco>'
    )


def mujoco_efforts(mujoco, oracle, model, position, velocity, acceleration, external):
    """Of one frame. MuJoCo's free joints have the linear half first, and in the world's axes."""
    data, free_axes = mujoco.MjData(oracle), {}
    for index, link in enumerate(model.links):
        joint, dofs = data.joint(str(index)), model.dofs[index]
        q, v, a = position[model.coordinates[index]], velocity[dofs], acceleration[dofs]
        if isinstance(link.joint, Free):
            axes = free_axes[index] = Rotation.from_quat(q[3:], scalar_first=True).as_matrix()
            v, a = np.r_[axes @ v[3:], v[:3]], np.r_[axes @ (a[3:] + np.cross(v[:3], v[3:])), a[:3]]
        joint.qpos, joint.qvel, joint.qacc = q, v, a
    mujoco.mj_inverse(oracle, data)
    for index, force in external.items():
        body = oracle.body(str(index)).id
        mujoco.mj_applyFT(oracle, data, -force[3:], -force[:3], np.zeros(3), body, data.qfrc_inverse)
    efforts = [data.joint(str(index)).qfrc_inverse for index in range(len(model.links))]
    for index, axes in free_axes.items():
        efforts[index] = np.r_[efforts[index][3:], axes.T @ efforts[index][:3]]
    return np.concatenate(efforts)


@pytest.mark.parametrize("seed", range(30))
def test_agrees_with_mujoco_on_random_trees_and_states(seed):
    mujoco, random = pytest.importorskip("mujoco"), np.random.default_rng(seed)
    model, inertias = random_tree(random, seed + 1)
    state, oracle = random_state(random, model), in_mujoco(mujoco, model, inertias)
    external = {
        index: random.normal(0, 300, (FRAMES, 6)) for index in range(seed + 1) if random.random() < 0.3
    }
    for frame, ours in enumerate(inverse_dynamics(model, *state, external)):
        pushes = {index: force[frame] for index, force in external.items()}
        theirs = mujoco_efforts(mujoco, oracle, model, *(values[frame] for values in state), pushes)
        for joint in model.dofs:
            assert np.linalg.norm((ours - theirs)[joint]) < 1e-9 * np.linalg.norm(theirs[joint])


def test_a_pendulum_on_a_cart_follows_its_equations():
    cart, bob, rod, gravity = 3.0, 0.7, 1.3, 9.81
    links = (
        Link(-1, Prismatic(np.array([2.0, 0, 0])), Inertia(cart, np.zeros(3), np.eye(3)).matrix),
        Link(
            0, Revolute(np.array([0, -1.0, 0])), Inertia(bob, np.array([0, 0, -rod]), np.zeros((3, 3))).matrix
        ),
    )
    model = Model(links, np.array([0, 0, -gravity]))
    state = random_state(np.random.default_rng(0), model)
    (_, angle), (_, spin), (pace, swing) = (values.T for values in state)
    force = (cart + bob) * pace + bob * rod * (swing * np.cos(angle) - spin**2 * np.sin(angle))
    torque = bob * rod * (rod * swing + pace * np.cos(angle) + gravity * np.sin(angle))
    np.testing.assert_allclose(inverse_dynamics(model, *state), np.c_[force, torque], rtol=1e-11)


def test_a_free_joint_between_links_bears_what_three_slides_and_a_ball_do():
    """MuJoCo has free joints only at its roots."""
    random = np.random.default_rng(1)
    base, gravity = Link(-1, Ball(), random_inertia(random).matrix), random.normal(0, 6, 3)
    inertia, mount = random_inertia(random).matrix, Transform(random_axes(random), random.normal(size=3))
    slides = [
        Link(index, Prismatic(axis), np.zeros((6, 6)), Transform() if index else mount)
        for index, axis in enumerate(np.eye(3))
    ]
    chain = Model((base, *slides, Link(3, Ball(), inertia)), gravity)
    positions, *rates = random_state(random, chain)
    back = Rotation.from_quat(positions[:, 7:], scalar_first=True).inv()

    def as_free(values):
        return np.c_[values[:, :3], values[:, 6:], back.apply(values[:, 3:6])]

    velocities, accelerations = map(as_free, rates)
    accelerations[:, 6:] -= np.cross(velocities[:, 3:6], velocities[:, 6:])
    free = Model((base, Link(0, Free(), inertia, mount)), gravity)
    np.testing.assert_allclose(
        inverse_dynamics(free, positions, velocities, accelerations),
        as_free(inverse_dynamics(chain, positions, *rates)),
        rtol=1e-9,
    )


def test_what_does_not_fit_a_model_is_refused():
    random = np.random.default_rng(2)
    model, _ = random_tree(random, 4)
    positions, velocities, accelerations = random_state(random, model)
    with pytest.raises(ValueError, match="does not fit"):
        inverse_dynamics(model, np.c_[positions, positions], velocities, accelerations)
    with pytest.raises(ValueError, match="no links"):
        inverse_dynamics(model, positions, velocities, accelerations, {4: np.ones((FRAMES, 6))})
    with pytest.raises(ValueError, match="after its parent"):
        Model(model.links[::-1], model.gravity)
    with pytest.raises(ValueError, match="direction"):
        Revolute(np.zeros(3))
