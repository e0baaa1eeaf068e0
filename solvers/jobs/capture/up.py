"""Finds which way is up in a camera's space."""

import numpy as np
from scipy import ndimage

from ...animation import Motion, forward_kinematics, limb_length, posed, rest_joints
from ...animation.capture_rate import GRAVITY
from ...character import Character
from ...character.posture import plank_normal
from ...maths import rotations, signals
from ...maths.vectors import (
    UP,
    Floats,
    angle_between,
    compose,
    cross,
    dot,
    length,
    nearest_axis,
    reject,
    scaled,
    unit,
)
from .body import LIMB_JOINTS, ankles_of, centre_of_mass, hips_of, limb_joints, middle_of
from .flights import HELD
from .floor import AT_ZERO, STEP, STRAIGHT, STRIDE_SECONDS, has_floor
from .glitches import window
from .pace import pace_of

# Lengths are in leg lengths.
SEATED = 0.9  # The most that a body is `STRAIGHT` on a chair, with its feet out.
UPRIGHT = 0.6  # The cosine of a lean at which a body may still stand.
LIFTED = 0.15, 0.03, np.inf  # A foot so much above the other bears little: most likely, at least, at most.
BEARING, BEHIND = 0.15, 0.2  # The most that a bearing limb is above the lowest, and a hand behind its arm.
# How far the mean line from the feet to the centre of mass strays from plumb, and a foot from its floor.
LEAN_SPREAD, FLOOR_SPREAD = np.radians(3), 0.012
CAMERA_SPREAD = np.radians(15)  # How far cameras usually are from level.
MIN_TILT, MAX_LEAN, MAX_CRAWL_TILT = np.radians(3.5), np.radians(7), np.radians(35)
MIN_SLOPE, SLOPE_SECONDS = (
    np.radians(1.5),
    3.5,
)  # Of the ground covered. A studio's own floor may be off by less.
ROUGHER = 0.75  # A rotation that spreads the heights by more than one over this is wrong.
STEADY = 0.03  # The spread in height of the lower foot on a floor that is level already.


def find_up(motion: Motion, body: Character, least_doubt: float = 0) -> Floats:
    """(3,): the direction that is really up. It is exactly Z unless the clip shows otherwise.

    A lean under `least_doubt` radians shows nothing.
    """
    size, feet = limb_length(motion, body.legs), ankles_of(motion, body)
    hips, shoulders = hips_of(motion, body), middle_of(motion, [arm.upper for arm in body.arms])
    spans = length(shoulders[:, None] - feet).max(axis=1) / (size + length(shoulders - hips))
    if np.mean(spans > SEATED) < 0.05:  # One who only sits shows no plumb line.
        return UP
    stands, centre, up = signals.ease(spans, *STRAIGHT), centre_of_mass(motion, body) * size, UP
    lines = unit(centre - feet.mean(axis=1))
    if np.mean(lines[:, 2] > UPRIGHT) < 0.1:
        if (normal := _floor_of_a_crawl(limb_joints(motion, body))) is not None:
            return normal
        up = _usual(lines, stands, unit(stands @ lines))
        if _is_meant(motion, body, nearest_axis(up)):
            return UP
    is_upright = signals.ease(lines @ up, UPRIGHT, 0.8)
    if (stands * is_upright).mean() < 0.05:
        return UP
    # A whole stride counts, or its push-off would outweigh its landing.
    stands = is_upright * ndimage.maximum_filter1d(stands * is_upright, window(STRIDE_SECONDS, motion.rate))
    # The pace is least sure at the ends, where a step is cut off.
    from_ends = np.minimum(motion.seconds, motion.seconds[::-1]) + 1 / motion.rate
    weights = stands * signals.ease(from_ends, 0, STRIDE_SECONDS)
    # The centre of mass may be anywhere over a wide stance, and a low one is a short plumb line.
    spreads = (length(feet[:, 0] - feet[:, 1]) + STEP * size) / length(centre - feet.mean(axis=1))
    weights /= ndimage.gaussian_filter1d(spreads**2, STRIDE_SECONDS * motion.rate / 2)
    arches = np.stack([middle_of(motion, [leg.end, leg.bones[-1]]) for leg in body.legs], axis=1)
    plumbs = np.array([_plumb((centre[:, None] - arches) / size, feet / size, weights, it) for it in LIFTED])
    # That line leans into the mean acceleration, as in a start or a turn.
    pace = pace_of((feet - hips[:, None]) / size, plumbs[0], np.ones(len(motion)), motion.rate)
    surge = np.average(np.gradient(pace, axis=0), axis=0, weights=weights) * motion.rate / GRAVITY
    # A few fast steps hardly show that: the velocity may have changed by as much as it is.
    doubt = length(surge) + np.average(length(pace), weights=weights) / (GRAVITY * motion.seconds[-1])
    plumbs, doubt = unit(plumbs - surge), max(float(doubt), least_doubt)
    if length(np.ptp(hips, axis=0)) < HELD * size and not has_floor(motion, body, nearest_axis(plumbs[0])):
        return _likeliest(plumbs[0], doubt)
    return _levelled(plumbs, doubt, hips / size, feet / size, stands, motion.rate)


def stood_up(motion: Motion, body: Character, up: Floats) -> Motion:
    """Rotates the root bones about the hips' first position, so that `up` (3,) becomes Z."""
    if (up == UP).all():
        return motion
    # Upside down is a camera's axes, with Y down and Z ahead: half a turn about X.
    axis = nearest_axis(up)
    square = np.diag([1.0, -1, -1]) if axis[2] < 0 else rotations.shortest_arc_matrix(axis, UP)
    rotation = rotations.shortest_arc_matrix(square @ up, UP) @ square
    pose, pivot = forward_kinematics(motion), hips_of(motion, body)[0]
    roots = [bone for bone, parent in enumerate(motion.skeleton.parents) if parent < 0]
    heads = {bone: pivot + (pose.heads[:, bone] - pivot) @ rotation.T for bone in roots}
    return posed(motion, heads, {bone: compose(rotation, pose.axes[:, bone]) for bone in roots})


def _plumb(lines: Floats, ankles: Floats, weights: Floats, lifted: float) -> Floats:
    """(3,): the mean of the `lines` (frames, 2, 3) from each foot to the centre of mass, by their loads."""
    up = unit(weights @ lines.mean(axis=1))
    for _ in range(3):
        # Over a wide stance a small tilt would load one foot, and so seem ever larger.
        heights, apart = ankles @ up, length(reject(ankles[:, 0] - ankles[:, 1], up))[:, None]
        loads = np.exp(-(((heights - heights.min(axis=1, keepdims=True)) / (lifted + apart / 4)) ** 2))
        up = unit(weights @ scaled(lines, loads / loads.sum(axis=1, keepdims=True)).sum(axis=1))
    return up


def _usual(directions: Floats, weights: Floats, start: Floats) -> Floats:
    """(3,): the mode of `directions` (frames, 3) that is nearest to `start`, by mean shift."""
    for spread in (0.5, 0.2, 0.05, 0.05):
        start = unit((weights * np.exp((directions @ start - 1) / spread)) @ directions)
    return start


def _floor_of_a_crawl(joints: Floats) -> Floats | None:
    """(3,): the normal of a floor that the body mostly faces, and that bears every limb. None without one.

    One who stands, seen along another axis, has hands that hang down or are out of line with the feet.
    """

    def contacts(up: Floats) -> Floats:
        ends = joints[:, :, 1:]
        lowest = np.take_along_axis(ends, (ends @ up).argmin(axis=2)[..., None, None], axis=2)[:, :, 0]
        return np.asarray(lowest - lowest.mean(axis=1, keepdims=True))

    def bears(up: Floats, least_reach: float) -> bool:
        sides = joints[:, :2, 0] + joints[:, 2:, 0]
        ahead = (joints[:, 2:, 0] - joints[:, :2, 0]).mean(axis=1)
        is_prone = unit(cross(sides[:, 0] - sides[:, 1], ahead)) @ up < -UPRIGHT
        reach = dot((joints[:, 2:, 2] - joints[:, 2:, 0]).mean(axis=1), unit(reject(ahead, up)))
        return bool(
            np.mean(is_prone & (reach > least_reach) & (np.ptp(contacts(up) @ up, axis=1) < BEARING)) > 0.5
        )

    plank = plank_normal(joints.reshape(len(joints), -1, 3), LIMB_JOINTS)
    if plank is not None and angle_between(plank, UP) < MAX_CRAWL_TILT:
        return plank if angle_between(plank, UP) > MAX_LEAN else UP
    up = UP
    for _ in range(3):
        points = contacts(up).reshape(-1, 3)
        up = unit(np.append(-np.linalg.lstsq(points[:, :2], points[:, 2], rcond=None)[0], 1))
    # Hands at the chest are on some plane with the feet, so a tilted one needs them beyond the shoulders.
    if MAX_LEAN < angle_between(up, UP) < MAX_CRAWL_TILT and bears(up, 0):
        return up
    return UP if bears(UP, -BEHIND) else None


def _is_meant(motion: Motion, body: Character, along: Floats) -> bool:
    """Whether a body that stays `along` (3,) another axis than Z really lies, or stands on its hands."""
    skeleton, limbs = motion.skeleton, limb_joints(motion, body)
    rest = rest_joints(skeleton, body.arms)[0] - rest_joints(skeleton, body.legs)[2]
    rests_upright = unit(motion.placement[0, :3, :3] @ rest.mean(axis=0))[2] > UPRIGHT
    is_on_its_trunk = (
        np.mean(limbs[..., 0, 2].min(axis=1) - limbs[..., 2].min(axis=(1, 2)) < AT_ZERO[1]) > 0.9
    )
    steps = length(np.ptp(np.quantile(limbs[:, 0, 2] - limbs[:, 1, 2], (0.05, 0.95), axis=0), axis=0)) > STEP
    # A body that lies in view mostly does so across the picture, and few files have X up.
    lies = bool(along[0] or (along[1] and is_on_its_trunk)) and not steps
    return bool(2 * has_floor(motion, body, UP) - has_floor(motion, body, along) + rests_upright + lies >= 2)


def _likeliest(plumb: Floats, doubt: float) -> Floats:
    """(3,): the posterior mean of up in a camera's own space, where only the `plumb` line (3,) shows it."""
    axis, spread = nearest_axis(plumb), np.hypot(LEAN_SPREAD, doubt / 2)
    if angle_between(plumb, axis) < 2 * spread:
        return axis
    return unit(axis / CAMERA_SPREAD**2 + plumb / spread**2)


def _levelled(
    plumbs: Floats, doubt: float, hips: Floats, feet: Floats, stands: Floats, rate: float
) -> Floats:
    """(3,): the floor's normal, from the ground that the body covers and its `plumbs` (n, 3), best first.

    A body may lean, and the ground may be stairs. So the nearest axis holds, unless another direction makes
    the floor clearly flatter without making the body lean, or the body has no flatter floor as it is and
    leans by more than its motion explains, which is `doubt` radians.
    """

    def heights(up: Floats) -> Floats:
        return np.asarray((feet @ up).min(axis=1))

    def spread(up: Floats) -> float:
        return float(np.ptp(np.quantile(heights(up)[stands > stands.max() / 2], (0.1, 0.6))))

    def is_flatter(one: Floats, other: Floats) -> bool:
        return spread(one) < spread(other) / 2 - FLOOR_SPREAD / 2

    plumb, axis = plumbs[0], nearest_axis(plumbs[0])
    across, up, weights = np.linalg.svd(plumb[None])[2][1:], plumb, stands / stands.sum()
    for _ in range(4):  # Iteratively reweighted, so that jumps do not count.
        places, rises = (
            (it - np.average(it, axis=0, weights=weights)) for it in (hips @ across.T, heights(up))
        )
        prior = (FLOOR_SPREAD / LEAN_SPREAD) ** 2 / 4
        pull = (weights * rises) @ places + prior * across @ up
        up = unit(up - np.linalg.solve(places.T * weights @ places + prior * np.eye(2), pull) @ across)
        weights = stands / (1 + ((heights(up) - np.median(heights(up))) / (4 * FLOOR_SPREAD)) ** 2)
        weights /= weights.sum()
    lean = float(angle_between(np.linspace(plumbs, np.roll(plumbs, 1, axis=0), 11), axis).min())
    leeway = max(MAX_LEAN, doubt)
    if angle_between(up, plumb) > (max(lean, leeway) if is_flatter(up, plumb) else MAX_LEAN):
        up = plumb
    covers_ground = length(np.ptp(hips - np.outer(hips @ axis, axis), axis=0)) > 1
    is_level = covers_ground and spread(axis) < max(STEADY, spread(up))
    is_level |= lean < 2 * leeway and spread(axis) < ROUGHER * spread(up) - FLOOR_SPREAD / 4
    # A few stances fit some slope by chance.
    is_shown = covers_ground and is_flatter(up, axis) and stands.sum() > SLOPE_SECONDS * rate
    least = MIN_SLOPE if is_shown else max(MIN_TILT, doubt * (not covers_ground))
    is_tilted = is_flatter(up, axis) or (lean > leeway and not is_level)
    return up if is_tilted and angle_between(up, axis) > least else axis
