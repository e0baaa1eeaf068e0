"""Generated skeletons and motions."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from surefoot.solvers.inheritance import Inheritance
from surefoot.solvers.kinematics import forward_kinematics, posed
from surefoot.solvers.motion import Motion
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk
from surefoot.solvers.skeleton import Skeleton

GAITS = {
    "walk": Gait(seconds=4),
    "slow walk": Gait(seconds=5, stride=0.6, period=1.5, stance=0.66),
    "run": Gait(seconds=3, rate=120, stride=2.1, period=0.72, stance=0.34),
    "turn": Gait(seconds=5, stride=0.9, turn=0.7),
    "stairs": Gait(seconds=5, stride=0.56, period=1.3, stair=0.16),
    "walk at 24 Hz": Gait(seconds=4, rate=24),
}


def legs_of(motion, legs=LEGS):
    bones = [[motion.skeleton.index(name) for name in leg.bones] for leg in legs]
    return forward_kinematics(motion).heads[:, bones]


def random_quaternions(random, *shape):
    values = random.normal(size=(*shape, 4))
    return values / np.linalg.norm(values, axis=-1, keepdims=True)


def scipy_rotation(quaternions):
    return Rotation.from_quat(np.roll(quaternions, -1, axis=-1).reshape(-1, 4))


def random_motion(seed, bones=7, frames=5, rules=None):
    """Any tree in any pose, with uneven scales."""
    random = np.random.default_rng(seed)
    skeleton = Skeleton(
        names=tuple(f"Bone{bone}" for bone in range(bones)),
        parents=tuple(int(random.integers(max(bone - 2, 0), bone)) if bone else -1 for bone in range(bones)),
        rest_heads=random.normal(size=(bones, 3)) / 2,
        rest_axes=scipy_rotation(random_quaternions(random, bones)).as_matrix(),
        lengths=random.uniform(0.1, 0.5, bones),
        inheritance=tuple(rules or [Inheritance()] * bones),
    )
    return replace(
        Motion.at_rest(skeleton, frames, 24),
        locations=random.normal(size=(frames, bones, 3)) / 10,
        rotations=random_quaternions(random, frames, bones),
        scales=random.uniform(0.8, 1.25, (frames, bones, 3)),
    )


def named_skeleton(*chains):
    """From chains such as "Hips>Thigh>Shin". The bones' places mean nothing."""
    parents = {}
    for chain in chains:
        names = chain.split(">")
        for parent, name in zip([None, *names], names, strict=False):
            parents.setdefault(name, parent)
    names, count = tuple(parents), len(parents)
    places = tuple(names.index(parent) if parent else -1 for parent in parents.values())
    axes = np.tile(np.eye(3), (count, 1, 1))
    return Skeleton(names, places, np.zeros((count, 3)), axes, np.ones(count), (Inheritance(),) * count)


def rebuilt(motion, drop=(), insert=(), rest_from=None):
    """The same movement on another skeleton.

    `insert` has (name, parent, child, share): a bone between the two, that far along. With no parent
    it is a new root on the floor. `rest_from` is a frame to take as the rest pose.
    """
    old, pose = motion.skeleton, forward_kinematics(motion)
    rest = (
        (old.rest_heads, old.rest_axes)
        if rest_from is None
        else (pose.heads[rest_from], pose.axes[rest_from])
    )
    parents = {
        name: old.names[parent] if parent >= 0 else None
        for name, parent in zip(old.names, old.parents, strict=True)
    }
    bones = {
        name: (rest[0][bone], rest[1][bone], pose.heads[:, bone], pose.axes[:, bone], old.lengths[bone])
        for bone, name in enumerate(old.names)
        if name not in drop
    }
    order = list(bones)
    for name, parent, child, share in insert:
        if parent is None:
            path = bones[child][2] * (1, 1, 0)
            bones[name] = (np.zeros(3), np.eye(3), path, np.tile(np.eye(3), (len(motion), 1, 1)), 0.2)
        else:
            (head, axes, path, turns, _), end = bones[parent], bones[child]
            bones[name] = (head + share * (end[0] - head), axes, path + share * (end[2] - path), turns, 0.05)
        parents[name], parents[child] = parent, name
        order.insert(order.index(child), name)
    heads, axes, paths, turns, lengths = zip(*(bones[name] for name in order), strict=True)
    places = tuple(order.index(parents[name]) if parents[name] else -1 for name in order)
    rules = (Inheritance(),) * len(order)
    skeleton = Skeleton(tuple(order), places, np.array(heads), np.array(axes), np.array(lengths), rules)
    return posed(
        Motion.at_rest(skeleton, len(motion), motion.rate), dict(enumerate(paths)), dict(enumerate(turns))
    )


def placed(motion, matrix):
    """With the armature transformed by a (3, 3) matrix."""
    placement = np.eye(4)
    placement[:3, :3] = matrix
    return replace(motion, placement=placement @ motion.placement)


def on_the_spot(heights, rate=120):
    """A standing figure with bent knees, raised as a whole by `heights`."""
    stance = sample_walk()[0][15:16]
    parts = {
        name: np.repeat(getattr(stance, name), len(heights), axis=0)
        for name in ("locations", "rotations", "scales", "placement")
    }
    return replace(stance, rate=rate, **parts).carried(np.outer(heights, (0, 0, 1)))


def jump_heights(rate=120, flight=0.45):
    seconds = np.arange(2 * rate) / rate - 1
    return np.maximum(9.81 / 2 * ((flight / 2) ** 2 - seconds**2), 0)
