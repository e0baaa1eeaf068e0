"""Finds which way is up in a camera's space, and the floor that the body stands on."""

import numpy as np
from scipy import ndimage

from ...animation import Motion, forward_kinematics, limb_length, posed, rest_joints
from ...animation.capture_rate import GRAVITY
from ...character import Character
from ...contacts.floor import SMALLEST_STAIR
from ...contacts.soles import SITE_RADIUS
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
from .body import centre_of_mass, hips_of, limb_joints, middle_of
from .glitches import window
from .pace import pace_of

# Lengths are in leg lengths.
STRAIGHT = 0.75, 0.92  # From the farther ankle to the shoulders, over the most that it can be.
UPRIGHT = 0.6  # The cosine of a lean at which a body may still stand.
AT_ZERO = -0.15, 0.22  # The heights of a lowest joint that rests on Z = 0.
LIFTED = 0.15, 0.03, np.inf  # A foot so much above the other bears little: most likely, at least, at most.
BEARING, BEHIND = (
    0.15,
    0.2,
)  # The most that a limb which bears is above the lowest, and a hand behind its arm.
STEP, STRIDE_SECONDS = 0.4, 0.7
# How far the mean line from the feet to the centre of mass strays from plumb, and a foot from its floor.
LEAN_SPREAD, FLOOR_SPREAD = np.radians(3), 0.012
MIN_TILT, MAX_LEAN, MAX_CRAWL_TILT = np.radians(3.5), np.radians(7), np.radians(35)
ROUGHER = 0.75  # A rotation that spreads the heights by more than one over this is wrong.
STEADY = 0.03  # The spread in height of the lower foot on a floor that is level already.


def find_up(motion: Motion, body: Character, least_doubt: float = 0) -> Floats:
    """(3,): the direction that is really up. It is exactly Z unless the clip shows otherwise.

    A lean under `least_doubt` radians shows nothing.
    """
    size, feet = limb_length(motion, body.legs), _ankles(motion, body)
    hips, shoulders = hips_of(motion, body), middle_of(motion, [arm.upper for arm in body.arms])
    spans = length(shoulders[:, None] - feet).max(axis=1) / (size + length(shoulders - hips))
    if (stands := signals.ease(spans, *STRAIGHT)).mean() < 0.05:  # One who only sits shows no plumb line.
        return UP
    centre, up = centre_of_mass(motion, body) * size, UP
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
    return _levelled(unit(plumbs - surge), max(float(doubt), least_doubt), hips / size, feet / size, stands)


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


def floor_offset(motion: Motion, body: Character) -> float:
    """The height of the clip's own floor in the world, or 0 if it is about there."""
    floor = signals.quantile(_lowest(motion, body, UP), 0.1)
    is_there = AT_ZERO[0] < floor < AT_ZERO[1] and _has_hips_clear(motion, body, UP)
    return 0 if is_there else floor * limb_length(motion, body.legs)


def climbs(motion: Motion, body: Character) -> bool:
    """Whether the body rests at heights that differ by more than an error of capture, as on stairs."""
    floors = ndimage.minimum_filter1d(_lowest(motion, body, UP), window(2 * STRIDE_SECONDS, motion.rate))
    # A sensor also sinks the feet of one who bends down, but stairs lead somewhere.
    way = length(np.ptp(hips_of(motion, body)[:, :2], axis=0)) / limb_length(motion, body.legs)
    return bool(np.ptp(floors) > 3 * SMALLEST_STAIR and way > max(2 * STEP, np.ptp(floors)))


def lowest_of_body(motion: Motion, body: Character, up: Floats = UP) -> Floats:
    """(frames,), in the world: the height of the underside of the lowest joint, apart from the feet."""
    names = [it for leg in body.legs for it in leg.bones[:2]] + [it for arm in body.arms for it in arm.bones]
    bones = [motion.skeleton.index(name) for name in (*names, *filter(None, [body.head]))]
    heights = forward_kinematics(motion).heads[:, bones] @ up
    return np.asarray(heights.min(axis=1) - SITE_RADIUS * limb_length(motion, body.legs))


def _ankles(motion: Motion, body: Character) -> Floats:
    return forward_kinematics(motion).heads[:, [motion.skeleton.index(leg.end) for leg in body.legs]]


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
    return bool(
        2 * _has_floor(motion, body, UP) - _has_floor(motion, body, along) + rests_upright + lies >= 2
    )


def _has_floor(motion: Motion, body: Character, up: Floats) -> bool:
    """Whether the body mostly rests on the plane through the origin, with its hips clear of that."""
    lowest = _lowest(motion, body, up)
    is_on_it = (lowest > AT_ZERO[0]) & (lowest < AT_ZERO[1])
    return _has_hips_clear(motion, body, up) and bool(is_on_it.mean() > 0.7)


def _has_hips_clear(motion: Motion, body: Character, up: Floats) -> bool:
    """Whether the hips are mostly above the plane through the origin, and not held in it."""
    return bool(np.median(hips_of(motion, body) @ up) > SITE_RADIUS / 2 * limb_length(motion, body.legs))


def _lowest(motion: Motion, body: Character, up: Floats) -> Floats:
    """(frames,), in leg lengths: about the height of the body's underside."""
    size = limb_length(motion, body.legs)
    of_feet = (_ankles(motion, body) @ up).min(axis=1) - SITE_RADIUS * size
    return np.asarray(np.minimum(lowest_of_body(motion, body, up), of_feet) / size)


def _levelled(plumbs: Floats, doubt: float, hips: Floats, feet: Floats, stands: Floats) -> Floats:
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
    is_tilted = is_flatter(up, axis) or (lean > leeway and not is_level)
    return up if is_tilted and angle_between(up, axis) > max(MIN_TILT, doubt * (not covers_ground)) else axis
