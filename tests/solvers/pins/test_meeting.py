"""Any pin on a generated walk, whose contacts are known."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from support import measures
from support.acting import acting, degrees_between, heads_of
from support.figures import legs_of
from surefoot.solvers.character.humanoid import find_character
from surefoot.solvers.contacts.lock.shot import Supports
from surefoot.solvers.contacts.sole_fitting import fit_soles
from surefoot.solvers.jobs.pins import Pin, PinSettings, limit_model_of, meet_pins, misses_of
from surefoot.solvers.progress import finish
from surefoot.solvers.sample_walk import LEGS

MOTION, CONTACTS = acting()
BUILD = limit_model_of(MOTION.skeleton, find_character(MOTION.skeleton, LEGS), lambda: MOTION)
SUPPORTS = Supports(fit_soles(MOTION, LEGS), (), CONTACTS)
bones, frames = st.sampled_from(["LeftHand", "RightHand", "RightForeArm", "Head"]), st.integers(0, 74)
ways = st.integers(0, 1000).map(lambda seed: np.random.default_rng(seed).normal(size=3))


def pinned(bone, frame, by):
    """The motion, and by how much it truly misses."""
    place = heads_of(MOTION, [bone])[frame, 0] + by
    pin = Pin(bone, bone, range(frame, frame + 1), place[None], np.eye(3)[None])
    motion = finish(meet_pins(MOTION, BUILD, SUPPORTS, [pin], PinSettings())).motion
    miss = measures.norm(heads_of(motion, [bone])[frame, 0] - place)
    assert abs(misses_of(motion, SUPPORTS, [pin])[0].distance - miss) < 1e-6
    for side, span in measures.true_plants(CONTACTS):
        assert np.abs(legs_of(motion) - legs_of(MOTION))[span, side, 3].max() < 0.001
    return motion, miss


@settings(max_examples=12)
@given(bones, frames, ways)
def test_a_pin_nearby_is_met_without_a_pop(bone, frame, way):
    motion, miss = pinned(bone, frame, 0.12 * way / measures.norm(way) - (0, 0, 0.12))
    after, before = (heads_of(it, MOTION.skeleton.names) for it in (motion, MOTION))
    assert miss < 0.001 and measures.added_jerk(after, before, MOTION.rate) < 0.012


@settings(max_examples=8)
@given(bones, frames, ways)
def test_a_pin_far_off_draws_the_body_nearer_and_locks_or_folds_no_limb(bone, frame, way):
    motion, miss = pinned(bone, frame, 3 * way / measures.norm(way))
    # A trunk can lean by a third of a metre, though not grow, and an arm adds as much in any direction.
    level = measures.norm(way[:2]) / measures.norm(way)
    assert 3 - miss > 0.3 * level + 0.3 * (bone != "Head")
    for limb in BUILD.limbs:
        upper, lower = np.diff(heads_of(motion, limb.bones[:3]), axis=1).swapaxes(0, 1)
        bends = degrees_between(upper, lower)
        assert bends.min() > 2 and bends.max() < 152


def test_a_pin_that_is_met_already_changes_nothing():
    motion, _ = pinned("LeftHand", 30, np.zeros(3))
    assert np.abs(motion.rotations - MOTION.rotations).max() < 1e-6
