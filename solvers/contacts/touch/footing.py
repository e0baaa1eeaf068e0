"""Moves plants apart where two feet stand in each other. A plant holds against any force of the solver."""

import numpy as np

from ...animation import Motion, forward_kinematics
from ...ik.two_bone import EndEffector, solve_two_bone_ik
from ...maths import signals
from ...maths.vectors import LEVEL, Floats, Indices, length, scaled, unit
from ..lock.hands import site_width
from ..lock.root import lower_pelvis, pelvis_of
from .bounds import BRUSHING, GIVE
from .goals import Goals
from .pairing import Pairing
from .touches import is_of_legs

WORTH_A_STEP = 0.015  # Metres on an adult, beyond what legs may overlap by.


def with_plants_apart(pairing: Pairing, samples: Indices, goals: Goals) -> Motion:
    """The target's motion, with each such plant moved by half of its worst overlap. Strides take that up."""
    motion, legs, contacts = pairing.target.motion, pairing.target.body.legs, pairing.supports.contacts
    partings = np.zeros((len(motion), 3))
    partings[samples] = goals.strengths.clear * pairing.target.size * _partings(goals) / 2
    if not partings.any():
        return motion
    pose, targets = forward_kinematics(motion), {}
    for leg, side in zip(legs, (1, -1), strict=True):
        offsets, planted, end = np.zeros_like(partings), contacts.of(leg.name), motion.skeleton.index(leg.end)
        for plant in signals.spans(planted):
            offsets[plant] = side * partings[plant][length(partings[plant]).argmax()]
        offsets = signals.bridge(offsets, planted, site_width(motion))
        targets[leg] = EndEffector(pose.heads[:, end] + offsets, pose.axes[:, end], exact=planted)
    return solve_two_bone_ik(lower_pelvis(motion, pelvis_of(motion, legs), targets, contacts), targets)


def _partings(goals: Goals) -> Floats:
    """(samples, 3), in metres: the level move that takes the left leg out of the right, where both stand."""
    source, columns = goals.source, np.flatnonzero(is_of_legs(goals.source.pairs))
    gaps, partings = goals.gaps[:, columns], np.zeros((len(source.seconds), 3))
    rows = np.flatnonzero(source.planted.all(axis=1) & (gaps.min(axis=1) < -BRUSHING - WORTH_A_STEP))
    if len(rows):
        pairs = source.pairs[columns[gaps[rows].argmin(axis=1)]].T
        own, theirs = (it.gaps(rows, *pairs) for it in (goals.shapes, source.shapes))
        allowed = np.minimum(-GIVE, theirs.sizes * source.is_skin)
        partings[rows] = scaled(unit(own.normals * LEVEL), np.maximum(allowed - own.sizes, 0))
    return partings
