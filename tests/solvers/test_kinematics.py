from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from support.figures import placed, random_motion, scipy_rotation
from surefoot.solvers.animation import (
    Inheritance,
    Motion,
    blend,
    concatenate,
    excerpt,
    forward_kinematics,
    moved,
    posed,
)
from surefoot.solvers.animation.inheritance import ScaleMode

seeds = st.integers(0, 2**32)
rule = st.builds(
    Inheritance, st.just(False), st.booleans(), st.sampled_from(get_args(ScaleMode)), st.booleans()
)
motions = st.builds(random_motion, seeds, rules=st.lists(rule, min_size=7, max_size=7))
MIRRORED_AND_SQUASHED = np.array([[0, 2, 0], [0.5, 0, 0], [0, 0, 1]])


def matrix(axes, origin):
    return np.block([[axes, origin[:, None]], [np.eye(4)[3:]]])


def afresh(motion):
    """The pose from the channels alone, and not the one that was kept."""
    return forward_kinematics(replace(motion))


@given(seeds)
def test_agrees_with_a_product_of_matrices(seed):
    motion = placed(random_motion(seed, frames=1), MIRRORED_AND_SQUASHED)
    skeleton, pose = motion.skeleton, forward_kinematics(motion)
    deformations = {-1: motion.placement[0]}
    for bone, parent in enumerate(skeleton.parents):
        rest = matrix(skeleton.rest_axes[bone], skeleton.rest_heads[bone])
        axes = scipy_rotation(motion.rotations[0, bone]).as_matrix()[0] * motion.scales[0, bone]
        world = deformations[parent] @ rest @ matrix(axes, motion.locations[0, bone])
        deformations[bone] = world @ np.linalg.inv(rest)
        assert_allclose(matrix(pose.axes[0, bone], pose.heads[0, bone]), world, atol=1e-10)


@given(motions)
def test_posed_inverts_forward_kinematics(motion):
    motion = placed(motion, MIRRORED_AND_SQUASHED)
    pose = forward_kinematics(motion)
    rest = placed(Motion.at_rest(motion.skeleton, len(motion), 24), MIRRORED_AND_SQUASHED)
    heads, axes = (dict(enumerate(part.swapaxes(0, 1))) for part in (pose.heads, pose.axes))
    found = posed(rest, heads, axes, rescale=True)
    assert_allclose(found.locations, motion.locations, atol=1e-9)
    assert_allclose(found.scales, motion.scales, atol=1e-9)
    assert_allclose(afresh(found).axes, pose.axes, atol=1e-9)


@given(motions, st.integers(0, 6))
def test_moved_displaces_just_what_the_bone_carries(motion, bone):
    motion = placed(motion, MIRRORED_AND_SQUASHED)
    offsets = np.outer(np.arange(len(motion)), (1, -2, 0.5))
    carried = np.array([bone in motion.skeleton.ancestry(other) for other in range(7)])
    change = afresh(moved(motion, bone, offsets)).heads - forward_kinematics(motion).heads
    assert_allclose(change, offsets[:, None] * carried[:, None], atol=1e-9)


@given(motions)
def test_kept_poses_are_those_of_the_channels(motion):
    turned = posed(motion, axes={2: np.tile(np.eye(3), (5, 1, 1))})
    for result in (turned, moved(turned, 1, np.ones((5, 3))), excerpt(turned, slice(1, 4))):
        assert_allclose(forward_kinematics(result).heads, afresh(result).heads, atol=1e-10)
        assert_allclose(forward_kinematics(result).axes, afresh(result).axes, atol=1e-10)


def test_motions_and_poses_cannot_be_changed():
    motion = random_motion(1)
    for array in (motion.rotations, motion.skeleton.rest_heads, forward_kinematics(motion).heads):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_slices_concatenate_and_blends_meet_their_ends():
    a = random_motion(1)
    b = replace(random_motion(2), skeleton=a.skeleton)
    assert_allclose(concatenate([a[:2], a[2:]]).rotations, a.rotations)
    mixed = afresh(blend(a, b, np.array([0, 0, 1, 1, 1.0]))).heads
    assert_allclose(mixed, np.concatenate([afresh(a).heads[:2], afresh(b).heads[2:]]), atol=1e-10)
