"""Puts left and right back where a pose estimator mixed them up, in arms, legs, face or hands."""

import re
from collections.abc import Sequence

import numpy as np

from ...character.keypoints import Part, part_of, twins
from ...maths import signals, viterbi
from ...maths.vectors import TINY, Flags, Floats, Indices, Singles, length, mean_of_seen
from ...progress import Steps, stage
from .camera import Camera
from .footage import Sightings, batches
from .rays import centres_of, intersect, misses

# The keypoints that show a side in an image, and the parts that change sides with them.
LIMBS = (
    ("Shoulder|Elbow|Wrist", (Part.SHOULDER, Part.ARM, Part.FINGERS)),
    ("Hip|Knee|Ankle", (Part.HIP, Part.LEG)),
)
GROUPS = (*LIMBS, ("Eye|Ear", (Part.FACE,)), ("(Index|Middle|Pinky)1", (Part.FINGERS,)))
SLACK = 0.01  # Of the person's size: the Cauchy scale of the rays' errors.
# Costs are in units of one frame's misfit: the logarithm of its rays' squared errors.
SUSPECT = 2.0
BIAS, MARGIN = 0.01, 0.1  # Of a flipped frame, by continuity alone and with the other cameras.
SWITCH, CONTINUITY = 1.0, 3.0  # Of the start or end of a spell, and more if that makes the image leap.


def mend_sides(
    cameras: Sequence[Camera], seen: Sightings, labels: Sequence[str], size: float, rate: float
) -> Steps[Flags]:
    """Changes sides in `seen`, in place. Returns where (cameras, frames) it did so for the arms or legs."""
    mirrored, frames = twins(labels), seen.seen_frames(2)
    were_mixed, is_shown = np.zeros(seen.weights.shape[:2], bool), seen.weights.any(axis=2)[:, frames]
    for done, (pattern, parts) in enumerate(GROUPS):
        showing = _pairs(labels, pattern)
        moving = np.flatnonzero([part_of(label) in parts for label in labels])
        if len(showing) and len(frames):
            part = seen.only(slice(None), showing).only(frames)
            part.weights[:] = np.minimum(part.weights, part.weights[..., ::-1])
            flips = yield from stage(
                _flips(cameras, part, SLACK * size, rate), done / len(GROUPS), (done + 1) / len(GROUPS)
            )
            flips &= is_shown
            for camera, own in enumerate(flips):
                for values in (seen.points[camera], seen.weights[camera]):
                    values[np.ix_(frames[own], moving)] = values[np.ix_(frames[own], mirrored[moving])]
            were_mixed[:, frames] |= flips & (done < len(LIMBS))
    return were_mixed


def _pairs(labels: Sequence[str], pattern: str) -> Indices:
    """The left keypoints that match and have twins, and then those twins, so that reversing swaps sides."""
    mirrored = twins(labels)
    left = [
        it for it, label in enumerate(labels) if mirrored[it] != it and re.fullmatch(f"L(?:{pattern})", label)
    ]
    return np.array([*left, *mirrored[left[::-1]]], np.intp)


def _flip(part: Sightings, flips: Flags) -> Sightings:
    return part._replace(points=np.where(flips[..., None, None], part.points[:, :, ::-1], part.points))


def _misfits(centres: Floats, rays: Floats, weights: Floats, slack: float) -> Floats:
    """(points,): a robust cost of how badly each point's rays meet, or NaN."""
    errors = misses(centres, rays, intersect(centres, rays, weights)) / slack
    return np.asarray(np.log1p((weights * errors**2).sum(axis=1) / (weights.max(axis=1) + 1e-9)))


def _gains(cameras: Sequence[Camera], part: Sightings, slack: float) -> Floats:
    """(cameras, frames): how much better the rays would meet if one camera changed sides."""
    centres, count = centres_of(cameras), part.weights.shape[2]
    gains = np.zeros(part.weights.shape[:2])
    for frames in batches(gains.shape[1], count):
        rays, weights = part.only(frames).rays(cameras)
        before, other_side = _misfits(centres, rays, weights, slack), np.arange(len(rays)).reshape(-1, count)
        for camera in range(len(cameras)):
            own = rays[:, camera].copy()
            rays[:, camera] = own[other_side[:, ::-1].ravel()]
            change = before - _misfits(centres, rays, weights, slack)
            gains[camera, frames], rays[:, camera] = (
                np.nan_to_num(change).reshape(-1, count).mean(axis=1),
                own,
            )
    return gains


def _flips(cameras: Sequence[Camera], part: Sightings, slack: float, rate: float) -> Steps[Flags]:
    """(cameras, frames): where a part's sides are mixed up. Each camera's are decoded by Viterbi's algorithm.

    Keypoints that leap to each other's places show the start and the end of a spell, also where half of the
    cameras share it. The other cameras' rays show the rest.
    """
    costs = np.array([_switch_costs(*own) for own in zip(*part, strict=True)])
    flips, leaps = np.zeros(costs.shape, bool), costs < 0
    is_open = _suspects(cameras, part, slack) | leaps.any(axis=0)
    for done in range(len(cameras) // 2 + 1):
        is_open = signals.dilate(is_open, round(0.3 * rate))
        if not len(frames := np.flatnonzero(is_open)):
            break
        gains, before = np.full(flips.shape, -SUSPECT), flips.copy()
        gains[:, frames] = _gains(cameras, _flip(part.only(frames), flips[:, frames]), slack)
        # In each frame, only the camera that gains most may claim it, and none in the first round.
        may_gain = (gains > gains.max(axis=0) - 1e-6) & (done > 0)
        for camera in np.argsort(-leaps.sum(axis=1), kind="stable"):
            is_changed = (flips != before).any(axis=0) & (done > 0)
            own = np.where(may_gain[camera], gains[camera], np.minimum(gains[camera], 0))
            own = np.where(is_changed, -np.abs(gains[camera]), own)
            scores = np.where(flips[camera], -own, own) - (MARGIN if done else BIAS)
            # A negative cost is a positive one between the states as they are after each leap.
            has_leapt = np.cumsum(leaps[camera]) % 2 == 1
            flips[camera] = has_leapt ^ viterbi.decode(
                np.where(has_leapt, -scores, scores), np.abs(costs[camera])
            )
        if done:
            is_open = (flips != before).any(axis=0)
        yield done / len(cameras)
    return flips


def _switch_costs(points: Singles, weights: Singles) -> Floats:
    """(frames,): the cost of one camera changing sides before each frame. It is negative if they leap."""
    costs, frames = np.full(len(points), SWITCH), np.flatnonzero(weights.any(axis=1))
    if len(frames) > 1:
        paths = np.where(weights[frames, :, None] > 0, points[frames], np.nan)
        straight, crossed = (length(it[1:] - paths[:-1]) for it in (paths, paths[:, ::-1]))
        jitter = signals.quantiles(straight.reshape(-1, 1), 0.5)
        contrast = mean_of_seen((crossed - straight) / (straight + crossed + jitter + TINY))
        costs[frames[1:]] += CONTINUITY * np.nan_to_num(contrast) / np.diff(frames)
    return costs


def _suspects(cameras: Sequence[Camera], part: Sightings, slack: float) -> Flags:
    """(frames,): where most keypoints' rays meet badly. Wild detections spoil only one or two."""
    _, count, keypoints = part.weights.shape
    is_suspect = np.zeros(count, bool)
    for frames in batches(count, keypoints):
        misfits = _misfits(centres_of(cameras), *part.only(frames).rays(cameras), slack)
        is_suspect[frames] = signals.quantiles(misfits.reshape(-1, keypoints).T, 0.4) > SUSPECT
    return is_suspect
