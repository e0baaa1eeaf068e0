"""Estimates a body's heading, without the sway of its steps, and also while it is upside down."""

from collections.abc import Sequence

import numpy as np

from ...animation import Limb, Motion, forward_kinematics
from ...character.pelvis import pelvis_bone
from ...maths import signals
from ...maths.rotations import twist
from ...maths.vectors import TINY, UP, Floats, cross, dot, inverse, join, reject, transform, unit
from .steadying import leashed, steadied

LEANING, UPRIGHT, OVERTURNED = 0.5, 0.9, -0.2  # Cosines of the pelvis's tilt.
MIN_WEIGHT = 0.02  # In the heading of a body that is not upright.
CHANCE_FIT, GOOD_FIT = 0.15, 0.4  # Shares of the pelvis's swing that the steps explain.
LEASH = np.radians(15)  # From the heading of an upright body, less its swing.
MIN_STEP = 0.03  # leg lengths


def heading_cues(body: Motion, legs: Sequence[Limb], leg: float) -> Floats:
    """(frames, 3): the pelvis's yaw, the cosine of its tilt, and one foot's lead in lengths of `leg`.

    The yaw is the twist about Z, which unlike any one axis's direction does not depend on the lean.
    """
    pose, skeleton = forward_kinematics(body), body.skeleton
    pelvis = pose.axes[:, pelvis_bone(skeleton, legs)]
    side = unit(across_hips(pose.heads, body, legs))
    # The clip tells which way is up in the pelvis: a rest pose need not stand.
    up = unit(reject(transform(pelvis, unit(transform(inverse(pelvis), UP)).mean(axis=0)), side))
    first, second = (pose.heads[:, skeleton.index(limb.end)] for limb in legs[:2])
    ahead = cross(up, side)
    return join([twist(join([side, ahead, up])), up[:, 2], dot(first - second, ahead) / leg])


def across_hips(heads: Floats, body: Motion, legs: Sequence[Limb]) -> Floats:
    """(..., 3) from one hip joint to the other, given all the joints (..., bones, 3)."""
    first, second = (body.skeleton.index(leg.upper) for leg in legs[:2])
    return np.asarray(heads[..., first, :] - heads[..., second, :])


def raw_headings(cues: Floats) -> Floats:
    """(frames,): the unwrapped yaw of `heading_cues`, interpolated the shorter way while upside down."""
    twists, uprightness, _ = cues.T
    frames, known = np.arange(len(twists)), uprightness >= min(OVERTURNED, uprightness.max())
    return np.asarray(np.interp(frames, frames[known], np.unwrap(twists[known])))


def steady_headings(cues: Floats, width: float) -> Floats:
    """(frames,): the headings smoothed over `width` frames, weighted by how upright the body is."""
    headings, weights = raw_headings(cues), signals.ease(cues[:, 1], LEANING, UPRIGHT) + MIN_WEIGHT
    if len(headings) < 3 or width == 0:
        return headings
    headings = headings - _swing(headings, cues[:, 2], weights, width)
    return leashed(headings[:, None], weights, width, LEASH / weights)[:, 0]


def _swing(headings: Floats, lead: Floats, weights: Floats, width: float) -> Floats:
    """(frames,): the part of the headings that the steps explain, by ridge regression on the feet's lead.

    At a clip's ends no filter can tell half a swing from a turn, but the feet can.
    """
    steps = join([lead, np.gradient(signals.smooth(lead, width / 8)) * width / 2, headings])
    quick = (steps - steadied(steps, weights, width)) * np.sqrt(weights)[:, None]
    causes, effect = quick[:, :2], quick[:, 2]
    shares = np.linalg.solve(causes.T @ causes + MIN_STEP**2 * len(lead) * np.eye(2), causes.T @ effect)
    explained = 1 - np.square(effect - causes @ shares).sum() / max(effect @ effect, TINY)
    return steps[:, :2] @ shares * signals.ease(explained, CHANCE_FIT, GOOD_FIT)
