"""Generated skeletons and motions."""

from dataclasses import astuple, replace

import numpy as np
from scipy.spatial.transform import Rotation

from surefoot.solvers.animation import Inheritance, Limb, Motion, Skeleton, forward_kinematics, posed
from surefoot.solvers.character import Character
from surefoot.solvers.character.humanoid import find_humanoid
from surefoot.solvers.ik.two_bone import EndEffector, solve_two_bone_ik
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk

GAITS = {
    "walk": Gait(seconds=4),
    "slow walk": Gait(seconds=5, stride=0.6, period=1.5, stance=0.66),
    "run": Gait(seconds=3, rate=120, stride=2.1, period=0.72, stance=0.34),
    "turn": Gait(seconds=5, stride=0.9, turn=0.7),
    "stairs": Gait(seconds=5, stride=0.56, period=1.3, stair=0.16),
    "walk at 24 Hz": Gait(seconds=4, rate=24),
}

# Each bone's parent and head, in a T-pose. A star stands for each side, and the head is the left one's.
BODY = {
    "Hips": (None, (0, 0, 0.93)),
    "Spine": ("Hips", (0, 0.01, 1.03)),
    "Spine1": ("Spine", (0, 0.02, 1.15)),
    "Spine2": ("Spine1", (0, 0.02, 1.28)),
    "Neck": ("Spine2", (0, 0.02, 1.48)),
    "Head": ("Neck", (0, 0, 1.59)),
    "*Shoulder": ("Spine2", (0.03, 0, 1.43)),
    "*Arm": ("*Shoulder", (0.18, 0, 1.43)),
    "*ForeArm": ("*Arm", (0.47, 0, 1.43)),
    "*ForeArmRoll": ("*ForeArm", (0.595, 0, 1.43)),
    "*Hand": ("*ForeArmRoll", (0.72, 0, 1.43)),
    "*UpLeg": ("Hips", (0.09, 0, 0.92)),
    "*Leg": ("*UpLeg", (0.09, 0, 0.5)),
    "*Foot": ("*Leg", (0.09, 0, 0.08)),
    "*ToeBase": ("*Foot", (0.09, -0.14, 0.02)),
}
FINGERS = {
    f"*{finger}{joint + 1}": (
        f"*{finger}{joint}" if joint else "*Hand",
        (x + 0.03 * joint, y + fan * joint, z),
    )
    for finger, x, y, z, fan in (
        ("Thumb", 0.745, -0.03, 1.42, -0.025),
        ("Index", 0.815, -0.03, 1.43, 0),
        ("Middle", 0.82, -0.01, 1.43, 0),
        ("Ring", 0.815, 0.01, 1.43, 0),
        ("Pinky", 0.81, 0.03, 1.43, 0),
    )
    for joint in range(3)
}


def body(changes=None, drop=()):
    """`BODY` with some bones added or changed. The children of a dropped bone go to its parent."""
    bones = {
        name.replace("*", side): (parent and parent.replace("*", side), (sign * x, y, z))
        for name, (parent, (x, y, z)) in (BODY | (changes or {})).items()
        for side, sign in (("Left", 1), ("Right", -1))
    }
    dropped = {name.replace("*", side) for name in drop for side in ("Left", "Right")}

    def carriers(name):
        parent = bones[name][0]
        return [*carriers(parent), *{parent} - dropped] if parent else []

    names = tuple(
        sorted((name for name in bones if name not in dropped), key=lambda name: len(carriers(name)))
    )
    parents = tuple(names.index(carriers(name)[-1]) if carriers(name) else -1 for name in names)
    heads, count = np.array([bones[name][1] for name in names], float), len(names)
    axes = np.tile(np.eye(3), (count, 1, 1))
    return Skeleton(names, parents, heads, axes, np.full(count, 0.1), (Inheritance(),) * count)


def bent(skeleton, bends):
    """The skeleton with another rest pose, and how each bone (bones, 3, 3) was turned to get there.

    `bends` has rotation vectors in degrees, about the unbent axes. A star bends both sides alike.
    """
    vectors = {name.replace("*", "Right"): np.multiply(bend, (1, -1, -1)) for name, bend in bends.items()}
    vectors |= {name.replace("*", "Left"): bend for name, bend in bends.items()}
    rest = skeleton.rest_heads
    heads, turns = (
        rest.copy(),
        Rotation.from_rotvec(
            np.radians([vectors.get(name, (0, 0, 0)) for name in skeleton.names])
        ).as_matrix(),
    )
    for bone, parent in enumerate(skeleton.parents):
        if parent >= 0:
            heads[bone] = heads[parent] + turns[parent] @ (rest[bone] - rest[parent])
            turns[bone] = turns[parent] @ turns[bone]
    return replace(skeleton, rest_heads=heads, rest_axes=turns @ skeleton.rest_axes), turns


def restyled(skeleton, seed, turn, scale):
    """The same joints, turned by (3, 3), scaled and moved in armature space, with any rolls and tails."""
    random = np.random.default_rng(seed)
    return replace(
        skeleton,
        rest_heads=scale * (skeleton.rest_heads @ turn.T + random.normal(size=3)),
        rest_axes=scipy_rotation(random_quaternions(random, len(skeleton))).as_matrix(),
        lengths=scale * random.uniform(0.01, 1, len(skeleton)),
    )


def found_unnamed(skeleton, legs, seed=0):
    """The humanoid that is found with the bones' names scrambled, in their true names."""

    def renamed(value, names):
        return (
            tuple(renamed(part, names) for part in value)
            if isinstance(value, tuple)
            else names.get(value, value)
        )

    numbers = tuple(f"Bone{number}" for number in np.random.default_rng(seed).permutation(len(skeleton)))
    there, back = (
        dict(zip(skeleton.names, numbers, strict=True)),
        dict(zip(numbers, skeleton.names, strict=True)),
    )
    found = find_humanoid(
        replace(skeleton, names=numbers), [Limb(*renamed(astuple(leg), there)) for leg in legs]
    )
    legs, *others, arms = renamed(astuple(found)[:-1], back)
    return Character(tuple(Limb(*it) for it in legs), *others, tuple(Limb(*it) for it in arms))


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


def swaying_idle(seconds=4.0, sway=0.12, twist=0.3, period=3.0, rate=30):
    """A figure whose hips go round by `sway` metres and twist by `twist` radians, over feet that hold."""
    still = on_the_spot(np.zeros(round(seconds * rate)), rate)
    pose, phase = forward_kinematics(still), 2 * np.pi * still.seconds / period
    shifts = sway * np.stack([np.sin(phase), np.sin(0.7 * phase) / 2, -1 + 0 * phase], axis=1)
    turns = Rotation.from_rotvec(np.outer(twist * np.sin(phase), (0, 0, 1))).as_matrix()
    ankles = {leg: still.skeleton.index(leg.end) for leg in LEGS}
    goals = {leg: EndEffector(pose.heads[:, bone], pose.axes[:, bone]) for leg, bone in ankles.items()}
    return solve_two_bone_ik(
        posed(still, {0: pose.heads[:, 0] + shifts}, {0: turns @ pose.axes[:, 0]}), goals
    )
