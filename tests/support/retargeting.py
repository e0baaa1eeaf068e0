"""The clip and the character of the tests of Retarget, and checks of its result."""

import numpy as np

from support import measures, stage
from support.acting import (
    acting,
    degrees_between,
    proportioned,
)
from support.figures import FINGERS, body

ACT, CONTACTS = acting()
PLANTS, FRAMES = measures.true_plants(CONTACTS), np.arange(1.0, len(ACT) + 1)
HERO = proportioned(body(FINGERS), Leg=0.7, Foot=0.9, Spine1=1.4, ForeArm=1.2)
ARM = ["LeftArm", "LeftForeArm", "LeftHand"]


def assert_follows(target, source, rename=str):
    """By Blender's own poses."""
    legs = stage.evaluated_legs(target, FRAMES, [list(map(rename, leg)) for leg in stage.LEG_BONES])
    assert measures.worst_slide(measures.at_human_size(legs), PLANTS) < 0.001
    got, wanted = (
        np.diff(stage.evaluated(rig, names, FRAMES[::5])[..., :3, 3], axis=1)
        for rig, names in ((target, list(map(rename, ARM))), (source, ARM))
    )
    assert degrees_between(got, wanted).max() < 0.1
    return legs


def pairs_of(target):
    return {pair.name: (pair.source, pair.target) for pair in target.surefoot_retarget.pairs}
