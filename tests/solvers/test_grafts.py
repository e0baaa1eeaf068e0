"""Loose feet on generated animals, whatever their names and their axes."""

from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from support.creatures import CREATURES, walking
from support.figures import random_quaternions
from support.game_rigs import with_loose_feet
from surefoot.solvers.animation import Limb, forward_kinematics
from surefoot.solvers.character.grafts import own_motion, with_legs_joined
from surefoot.solvers.character.legs import legs_at_rest

WALKS = {name: walking(creature, seconds=0.2) for name, creature in CREATURES.items()}
LOOSE = {
    name: with_loose_feet(truth.motion, [bones[2] for bones in truth.bones.values()])
    for name, truth in WALKS.items()
}


@settings(max_examples=12)
@given(st.sampled_from(sorted(WALKS)), st.integers(0, 2**32 - 1), st.floats(0.01, 100))
def test_loose_feet_are_found_however_the_armature_is_turned(name, seed, scale):
    old, rotation = LOOSE[name].skeleton, Rotation.random(None, seed).as_matrix()
    skeleton = replace(
        old,
        rest_heads=scale * old.rest_heads @ rotation.T,
        rest_axes=rotation @ old.rest_axes,
        lengths=scale * old.lengths,
    )
    found = {leg.bones for leg in legs_at_rest(skeleton, rotation[:, 2])}
    assert found == set(map(tuple, WALKS[name].bones.values()))


@settings(max_examples=12)
@given(st.sampled_from(sorted(WALKS)), st.integers(0, 2**32 - 1))
def test_joining_legs_and_parting_them_again_keeps_any_pose(name, seed):
    random, shape = np.random.default_rng(seed), LOOSE[name].locations.shape
    motion = replace(
        LOOSE[name],
        locations=random.normal(size=shape),
        rotations=random_quaternions(random, *shape[:2]),
        scales=random.uniform(0.5, 2, (*shape[:2], 1)) * np.ones(3),
    )
    joined = with_legs_joined(motion, [Limb(leg, *bones) for leg, bones in WALKS[name].bones.items()])
    hip, _, foot, *_ = map(joined.skeleton.index, WALKS[name].bones["Left"])
    assert hip in joined.skeleton.ancestry(foot)
    for result in (joined, own_motion(joined)):
        bones = [result.skeleton.index(bone) for bone in motion.skeleton.names]
        pose, wanted = (
            forward_kinematics(replace(result)),
            forward_kinematics(motion),
        )  # A copy is posed anew.
        assert_allclose(pose.heads[:, bones], wanted.heads, atol=1e-7)
        assert_allclose(pose.axes[:, bones], wanted.axes, atol=1e-7)
