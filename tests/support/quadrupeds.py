"""Generated quadrupeds to retarget between, with a skin whose every vertex is known."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from support.creatures import CREATURES, FORE, HIND, Creature, walking
from surefoot.solvers.animation import Motion, forward_kinematics, posed
from surefoot.solvers.character.humanoid import find_character
from surefoot.solvers.character.legs import find_legs
from surefoot.solvers.character.quadruped import quadruped_roles
from surefoot.solvers.contacts.skin import Skin
from surefoot.solvers.jobs.retarget import quadruped_target, retarget_quadruped

HOUND = walking(CREATURES["hound"], seconds=2.2, rate=30)
SKIN_RADIUS = 0.02  # Of a leg's length, around each joint of a leg.


def built(height, length, hind=(1, 1, 1), fore=(1, 1, 1)):
    """A hound that is so much taller and longer, with its segments so much longer again."""

    def changed(pair, factors):
        segments = tuple(height * np.multiply(pair.segments, factors))
        hip = np.multiply(pair.hip, (height, length, sum(segments) / sum(pair.segments)))
        return replace(pair, hip=tuple(hip), home=tuple(hip[:2]), segments=segments, toe=pair.toe * height)

    return walking(Creature((changed(HIND, hind), changed(FORE, fore)), 0.1 * height, 1, 0.6, 0.01), 0.1)


PONY = built(2, 2.2, hind=(0.8, 1, 1.6), fore=(0.8, 1, 2))


def roles_of(motion):
    legs = find_legs(motion.skeleton, lambda: motion)
    return quadruped_roles(motion.skeleton, find_character(motion.skeleton, legs))


def skin_of(truth):
    """Six rigid vertices around each joint: near on the legs, farther on the tail, and most on the trunk."""
    skeleton, size = truth.motion.skeleton, truth.motion.skeleton.rest_heads[0, 2]
    radii = np.full(len(skeleton), SKIN_RADIUS * size)
    radii[:5] = 0.3 * size
    owners = np.repeat(np.arange(len(skeleton)), 6)
    points = skeleton.rest_heads[:, None] + radii[:, None, None] * np.vstack([np.eye(3), -np.eye(3)])

    def weights(vertices, names):
        found = np.zeros((len(vertices), len(names)))
        for row, bone in enumerate(owners[vertices]):
            above = [
                names.index(skeleton.names[it])
                for it in skeleton.ancestry(bone)
                if skeleton.names[it] in names
            ]
            found[row, above[-1:]] = 1
        return found

    return Skin(points.reshape(-1, 3), weights)


def skinned(truth, motion):
    """(frames, bones, 6, 3): where the vertices of `skin_of` are in a motion of all its bones."""
    skeleton, pose = truth.motion.skeleton, forward_kinematics(motion)
    offsets = skin_of(truth).points.reshape(-1, 6, 3) - skeleton.rest_heads[:, None]
    return pose.heads[:, :, None] + offsets @ (pose.axes @ skeleton.rest_inverses).swapaxes(-1, -2)


def retargeted(motion, onto, skin=None, **settings):
    """The result, and its motion on all the bones of `onto`."""
    rest = replace(Motion.at_rest(onto.skeleton, 1, motion.rate), placement=onto.placement[:1])
    target = quadruped_target(rest, roles_of(onto), skin, (), lambda: onto)
    result = retarget_quadruped(
        motion, settings.pop("roles", None) or roles_of(motion), None, target, **settings
    )
    return result, Motion.at_rest(onto.skeleton, len(motion), motion.rate).including(result.cleanup.motion)


def joints_of(truth, motion):
    """(frames, 4, 4, 3): each leg's hip, knee, ankle and ball."""
    bones = [list(map(motion.skeleton.index, leg)) for leg in truth.bones.values()]
    return forward_kinematics(motion).heads[:, bones]


def collapsed(motion):
    """The same poses on a skeleton whose bones all rest along X, as some captures' do."""
    skeleton, pose = motion.skeleton, forward_kinematics(motion)
    axes = np.tile(Rotation.from_euler("zx", (-90, 90), degrees=True).as_matrix(), (len(skeleton), 1, 1))
    heads = np.zeros((len(skeleton), 3))
    for bone, parent in list(enumerate(skeleton.parents))[1:]:
        offset = skeleton.rest_inverses[parent] @ (skeleton.rest_heads[bone] - skeleton.rest_heads[parent])
        heads[bone] = heads[parent] + axes[parent] @ offset
    rest = Motion.at_rest(replace(skeleton, rest_heads=heads, rest_axes=axes), len(motion), motion.rate)
    return posed(rest, {0: pose.heads[:, 0]}, dict(enumerate(pose.axes.swapaxes(0, 1))))


def tipped(truth, axis, degrees, drop, frames=40):
    """A body that stands, and then goes stiffly over about its hips as they sink by the share `drop`."""
    skeleton, shares = (
        truth.motion.skeleton,
        np.sin(np.clip(np.linspace(-0.5, 1.5, frames), 0, 1) * np.pi / 2) ** 2,
    )
    rotation = Rotation.from_euler(axis, degrees * shares[:, None], degrees=True).as_matrix()
    heads = skeleton.rest_heads[0] * (1 - np.outer(shares, (0, 0, drop)))
    return posed(Motion.at_rest(skeleton, frames, 30), {0: heads}, {0: rotation @ skeleton.rest_axes[0]})
