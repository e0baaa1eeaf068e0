"""What the keypoints of a body show of its directions: up, and forwards."""

from collections.abc import Sequence

import numpy as np

from ..maths.vectors import Floats, cross, dot, length, mean_of_seen, reject, unit

STRAIGHT = 0.95  # Of a leg's full length.
PROPPED = 0.75  # The cosine of the lean of an upper arm that bears the trunk.
HANDS_OFF = 0.6  # Trunk lengths along the floor, by which the hands of a plank miss the shoulders at most.
PLANTED = 0.2  # Trunk lengths by which the distances between planted hands and feet seem to change.
# Standard deviations from upright: of a standing body's axis, a trunk's, the legs' and a neck's.
LEANS = np.radians([4, 15, 20, 25])
CLEAR_LEAD = 0.02  # Metres of an adult's `forward_leads`, which noise does not give.


def both_sides(points: Floats, labels: Sequence[str], joint: str) -> Floats:
    """(frames, 2, 3): the left and the right joint of points (frames, labels, 3), or NaN."""
    return np.stack([_keypoint(points, labels, side + joint) for side in "LR"], axis=1)


def rising(points: Floats, labels: Sequence[str]) -> Floats | None:
    """The body's usual direction where the legs are straight, or else the trunk's, the legs' or the neck's.

    Its length is one over its standard deviation. It is None if none of those is seen.
    """
    ears, shoulders, hips, knees, ankles = (
        both_sides(points, labels, it) for it in ("Ear", "Shoulder", "Hip", "Knee", "Ankle")
    )
    is_straight = length(hips - ankles) > STRAIGHT * (length(hips - knees) + length(knees - ankles))
    lines = (shoulders - ankles)[is_straight.any(axis=1)], shoulders - hips, hips - ankles, ears - shoulders
    seen = [it[np.isfinite(it[:, 0])] for it in (line.mean(axis=1) for line in lines)]
    for known, lean in zip(seen, LEANS, strict=True):
        if len(known) > max(map(len, seen)) / 20:
            return np.asarray(unit(np.median(unit(known), axis=0)) / lean)
    return None


def plank_normal(points: Floats, labels: Sequence[str]) -> Floats | None:
    """(3,): the normal of the floor under a straight body that is propped on its arms, as in push-ups.

    It is None for any other posture. One who stands with both arms held out in front looks the same.
    """
    shoulders, elbows, wrists, hips, ankles = (
        both_sides(points, labels, it) for it in ("Shoulder", "Elbow", "Wrist", "Hip", "Ankle")
    )
    is_seen = np.isfinite(shoulders + elbows + wrists + hips + ankles).all(axis=(1, 2))
    neck, hands, waist, feet = (it[is_seen].mean(axis=1) for it in (shoulders, wrists, hips, ankles))
    normals = unit(reject(neck - hands, unit(hands - feet)))
    is_propped = dot(unit(shoulders - elbows)[is_seen], normals[:, None]).min(axis=1) > PROPPED
    is_plank = length(neck - feet) > STRAIGHT * (length(neck - waist) + length(waist - feet))
    is_plank &= np.abs(dot(neck - hands, unit(hands - feet))) < HANDS_OFF * length(neck - waist)
    if is_plank.sum() <= 0.8 * len(neck) or is_propped.mean() < 0.2:
        return None
    spans = length(wrists[:, :, None] - np.hstack([wrists, ankles])[:, None])[is_seen]
    if np.ptp(np.quantile(spans, (0.15, 0.85), axis=0), axis=0).max() > PLANTED * np.median(
        length(neck - waist)
    ):
        return None
    return unit(normals[is_propped].mean(axis=0))


def forward_leads(points: Floats, labels: Sequence[str]) -> Floats:
    """(frames,): how far knees, toes and nose are in front, or NaN. In a mirror image it is negative."""
    shoulders, hips, knees, ankles, *toes = (
        both_sides(points, labels, it) for it in ("Shoulder", "Hip", "Knee", "Ankle", "BigToe", "Ball")
    )
    left, neck = hips[:, :1] - hips[:, 1:], shoulders.mean(axis=1)
    of_knees = dot(knees - (hips + ankles) / 2, unit(cross(left, hips - ankles)))
    of_toes = (dot(it - ankles, unit(cross(left, knees - ankles))) for it in toes)
    forward = unit(cross(shoulders[:, 0] - shoulders[:, 1], neck - hips.mean(axis=1)))
    of_nose = dot(_keypoint(points, labels, "Nose") - neck, forward)
    return mean_of_seen(np.column_stack([of_knees, *of_toes, of_nose]))


def _keypoint(points: Floats, labels: Sequence[str], name: str) -> Floats:
    return points[:, labels.index(name)] if name in labels else np.full((len(points), 3), np.nan)
