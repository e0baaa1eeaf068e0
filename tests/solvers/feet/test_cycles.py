import numpy as np

from support import measures
from support.figures import legs_of
from surefoot.solvers.animation import Motion, concatenate, moved
from surefoot.solvers.contacts.skin import Skin
from surefoot.solvers.jobs.footskate import (
    LockSettings,
    analyse_clip,
    clean_clip,
    find_contacts,
    resolve_settings,
)
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk, with_skating


def recognised_and_cleaned(motion):
    analysis = analyse_clip(motion, LEGS, (), Skin(np.zeros((0, 3)), None), has_path_constraint=False)
    contacts = find_contacts(analysis)
    return analysis, clean_clip(analysis, contacts, resolve_settings(analysis, contacts, LockSettings()))


def test_a_take_between_two_rest_poses_is_no_cycle():
    walk, contacts = sample_walk(Gait(seconds=3, rate=30))
    rest = Motion.at_rest(walk.skeleton, 1, walk.rate)
    analysis, cleanup = recognised_and_cleaned(concatenate([rest, with_skating(walk), rest]))
    assert analysis.cycle is None
    assert measures.worst_slide(legs_of(cleanup.motion[1:-1]), measures.true_plants(contacts)) < 0.01


def test_a_cycle_may_be_cut_only_among_its_repeats():
    # Beside the glitch the stride passes for no travel, so each repeat jumps back to the start.
    cycle = sample_walk(Gait(seconds=2, rate=30, stride=0.5, period=1))[0][:31]
    analysis, cleanup = recognised_and_cleaned(moved(cycle, 0, np.outer(np.arange(31) == 15, [0.3, 0, 0])))
    assert analysis.cycle is not None
    assert len(cleanup.motion) == len(cycle)
    assert cleanup.plants
