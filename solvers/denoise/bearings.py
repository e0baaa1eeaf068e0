"""A second pass, on which way the long bones point in the world.

A captured pelvis shakes, and the thighs shake against it. Filtered one by one, one of them may lose
a shake that the other keeps, and then a leg that was steady jerks. In the world that is plain to see.
"""

import numpy as np

from .. import rotations
from ..kinematics import decompose, forward_kinematics, posed
from ..motion import Motion
from ..skeleton import Skeleton
from ..vectors import Flags, Floats, compose, length
from .shrinkage import noise_levels
from .tracks import Tracks, difference

LONG = 0.17  # Radii of the rig. A human's thighs, shins, upper arms and forearms are longer.
NOISE_LEFT = 0.6  # What the first pass leaves of the noise, where it has kept some motion.
MOST_OVER_OWN = 1.5  # A bone is smoothed little beyond its own noise, however noisy its parents are.


def long_bones(skeleton: Skeleton) -> Flags:
    """(bones,): those whose errors show most. Tails say nothing, since importers make them up."""
    parents, heads = np.array(skeleton.parents), skeleton.rest_heads
    is_far = (length(heads - heads[parents]) > LONG * skeleton.radius) & (parents >= 0)
    return np.isin(np.arange(len(skeleton)), parents[is_far])


def steadied(
    noisy: Motion, smooth: Motion, levels: dict[int, Floats], shots: list[slice], boost: float
) -> Floats:
    """The rotations of `smooth`, with some bones steadied. `levels` has each one's own noise (blocks, 3)."""
    if not levels:
        return smooth.rotations
    part = smooth.only(levels)
    bones = [part.skeleton.index(smooth.skeleton.names[bone]) for bone in levels]
    axes, recorded = (
        forward_kinematics(motion).axes.T.take(bones, axis=-2).T for motion in (part, noisy.only(levels))
    )
    bearings, noisy_bearings = decompose(axes)[0], decompose(recorded)[0]
    left = NOISE_LEFT * noise_levels(difference(noisy_bearings[:-1], noisy_bearings[1:]))
    most = MOST_OVER_OWN * np.stack(list(levels.values()), axis=1).max(axis=-1, keepdims=True)
    steady = Tracks(bearings, np.ones(len(bones), bool), levels=np.minimum(left, most)).denoised(shots, boost)

    axes = compose(rotations.to_matrix(rotations.multiply(steady, rotations.conjugate(bearings))), axes)
    turned = posed(part, axes={bone: axes[:, place] for place, bone in enumerate(bones)})
    turns = smooth.rotations.copy("F")
    turns[:, list(levels)] = turned.rotations[:, bones]
    return turns
