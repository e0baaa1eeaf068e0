"""Repairs twist flips: jumps of a bone about its own axis, which move no joint of a limb.

A camera sees joints, and a converter takes a limb's twist from the plane of its bend. As the limb passes
through straight, that plane turns over. The trunk turns about in the same way where front is taken for back.
"""

from collections.abc import Sequence

import numpy as np

from ...animation import Limb, Motion, forward_kinematics
from ...animation.global_rotations import stacked_rotations, with_global_rotations
from ...character import Character
from ...maths import rotations, signals
from ...maths.vectors import Floats, cross, dot, length, reject, unit
from ...maths.viterbi import cheapest_path
from .body import in_bone, mean_rotation, trunk_line
from .glitches import TREND_SECONDS, VIDEO_RATE, largest_step, over_a_video_frame, trend_of

OFFSETS = np.radians(np.arange(0, 360, 5))
JUMP = np.radians(36)  # In one frame at 30 Hz, beyond the trend.
ABOUT_TURN = np.radians(140)
SPREAD_SECONDS = 0.15  # A jump that never comes back is spread over this long on each side.
# Costs, in which a `JUMP` that stays is 2: of changing the offset, and of a second with any offset, with a
# twist far from the usual one, and with a right angle at the hinge that bends the wrong way.
OF_CHANGE, OF_OFFSET, OF_RANGE, OF_HINGE = 1.5, 3.0, 40.0, 60.0
RANGE = np.radians(70), np.radians(150)  # From the usual twist: from likely to impossible.


def untwist_trunk(motion: Motion, body: Character, leeway: float) -> tuple[Motion, dict[str, Floats]]:
    """Repairs the bones from pelvis to head. Returns the twist (frames,) that was added to each, by name.

    The limbs keep their directions, since it is for `unswap` to tell whether they turned with the trunk.
    """
    names = [body.pelvis, *body.spine, *body.neck, *filter(None, [body.head])]
    bones, uppers = ([motion.skeleton.index(it) for it in each] for each in (names, _uppers(body)))
    recorded, up = stacked_rotations(motion, [*bones, *uppers]), trunk_line(motion, body)
    repaired, parent, offsets = (
        dict(zip(uppers, recorded.swapaxes(0, 1)[len(bones) :], strict=True)),
        None,
        {},
    )
    for index, bone in enumerate(bones):
        parent, offsets[names[index]] = _untwisted(recorded[:, index], parent, up, motion.rate, leeway)
        repaired[bone] = parent
    return (with_global_rotations(motion, repaired) if np.any([*offsets.values()]) else motion), offsets


def untwist_limbs(motion: Motion, limbs: Sequence[Limb], leeway: float) -> tuple[Motion, list[Floats]]:
    """Repairs the limbs' bones. Returns, for each limb, the largest twist (frames,) that was added to one."""
    skeleton, pose, repaired, added = motion.skeleton, forward_kinematics(motion), dict[int, Floats](), []
    for limb in limbs:
        bones, (thigh, shin) = limb.joints(skeleton), unit(np.diff(limb.paths(skeleton, pose), axis=0))
        socket, *recorded = stacked_rotations(motion, [skeleton.parents[bones[0]], *bones]).swapaxes(0, 1)
        upper, of_upper = _untwisted(recorded[0], socket, thigh, motion.rate, leeway, shin)
        lower, of_lower = _untwisted(recorded[1], upper, shin, motion.rate, leeway)
        end, of_end = _untwisted(recorded[2], lower, shin, motion.rate, leeway)
        added.append(np.abs([of_upper, of_lower, of_end]).max(axis=0))
        # A hand or a foot that was not captured has no rotation of its own.
        is_rigid = not np.ptp(motion.rotations[:, bones[2]], axis=0).any()
        if added[-1].any():
            repaired |= zip(bones, (upper, lower) if is_rigid else (upper, lower, end), strict=False)
    return (with_global_rotations(motion, repaired) if repaired else motion), added


def _uppers(body: Character) -> list[str]:
    return [limb.upper for limb in (*body.legs, *body.arms)]


def _untwisted(
    bone: Floats,
    parent: Floats | None,
    along: Floats,
    rate: float,
    leeway: float,
    onward: Floats | None = None,
) -> tuple[Floats, Floats]:
    """A bone's global rotations (frames, 4) without twist flips, and the offsets (frames,) that gave them.

    It twists about `along` (frames, 3), relative to its `parent`'s rotations. `onward` is the direction of
    the bone beyond its hinge. Viterbi decoding chooses the offsets, which may change only near a jump
    of `leeway` times the limit.
    """
    axes = in_bone(bone, along)
    axis = unit(axes.mean(axis=0))
    local = bone if parent is None else rotations.difference(parent, bone)
    # A bone that is steady in the world only makes up for its parent's jump.
    own, in_world = (_jumps(it, axes, rate) for it in (local, bone))
    jumps = np.where(np.abs(own) < np.abs(in_world), own, in_world)
    limit, swings = largest_step(JUMP, rate), np.diff(along, axis=0)
    # A bone that is thrown aside twists a little too, and that is bridged as a whole.
    jumps *= (length(swings - trend_of(swings, TREND_SECONDS, rate)) < limit) | (np.abs(jumps) > ABOUT_TURN)
    is_jump = (np.abs(jumps) > leeway * limit) | (np.abs(over_a_video_frame(jumps, rate)) > leeway * JUMP)
    costs = np.tile(OF_OFFSET * (OFFSETS != 0), (len(bone), 1))
    if parent is None:  # An estimator also lags behind a real turn, and then catches up by a jump.
        in_two = np.abs(np.convolve(jumps, [1, 1]))
        is_jump &= np.max([np.abs(jumps), in_two[1:], in_two[:-1]], axis=0) > ABOUT_TURN
        costs[:, ~np.isclose(np.sin(OFFSETS), 0)] = np.inf
    if not is_jump.any():
        return bone, np.zeros(len(bone))

    bends = np.zeros((len(bone), 3)) if onward is None else reject(in_bone(bone, onward), axis)
    costs += OF_HINGE * _off_the_hinge(bends, axis)
    if parent is not None:
        costs += OF_RANGE * _out_of_range(local, axis, 0.1 + dot(bends, bends))
    # A flip that is smeared over the frames of one video frame costs as much as it would there.
    shifts, frames = np.arange(len(OFFSETS)) - np.arange(len(OFFSETS))[:, None], rate / VIDEO_RATE
    of_change, limit = OF_CHANGE / max(frames, 1) * (shifts != 0), JUMP / min(frames, np.sqrt(frames))

    def transition(step: int) -> Floats:
        return np.asarray(2 * (_wrapped(jumps[step] + OFFSETS)[shifts] / limit) ** 2 + of_change)

    free = is_jump if parent is None else signals.dilate(is_jump, round(SPREAD_SECONDS * rate))
    path = cheapest_path(costs / rate, transition, free)
    offsets = _wrapped(OFFSETS[path])
    return rotations.multiply(rotations.from_axis_angle(along, offsets), bone), offsets


def _jumps(quaternions: Floats, axes: Floats, rate: float) -> Floats:
    """(frames - 1,): the twist in each step, beyond its trend. A spin is sustained, and a flip is not."""
    steps = _twist(rotations.difference(quaternions[:-1], quaternions[1:]), axes[1:])
    return _wrapped(steps - trend_of(steps, 2 * TREND_SECONDS, rate))


def _off_the_hinge(bends: Floats, axis: Floats) -> Floats:
    """(frames, offsets), from 0 to 1: how far the `bends` (frames, 3) would be from their usual side."""
    usual = unit(length(bends) @ bends)
    angles = np.arctan2(cross(usual, bends) @ axis, bends @ usual)
    return np.asarray(dot(bends, bends)[:, None] * np.sin((angles[:, None] - OFFSETS) / 2) ** 2)


def _out_of_range(local: Floats, axis: Floats, weights: Floats) -> Floats:
    """(frames, offsets), from 0 to 1: how unlikely each twist would be, by the clip's own usual one."""
    away = rotations.difference(mean_rotation(local, weights), local)
    # Twist means less the farther a bone has swung, and nothing once it points the other way.
    meaning = (away[:, 0] ** 2 + (away[:, 1:] @ axis) ** 2) ** 2
    twists = np.abs(_wrapped(_twist(away, axis)[:, None] + OFFSETS))
    return np.asarray(meaning[:, None] * signals.ease(twists, *RANGE))


def _twist(quaternions: Floats, axis: Floats) -> Floats:
    """The twist angles (frames,) of a swing-twist decomposition."""
    return _wrapped(2 * np.arctan2(dot(quaternions[:, 1:], axis), quaternions[:, 0]))


def _wrapped(angles: Floats) -> Floats:
    return np.asarray((angles + np.pi) % (2 * np.pi) - np.pi)
