"""Repairs glitches: where a bone jumps to a wrong pose and back, jumps for good, or a frame is repeated."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.interpolate import PchipInterpolator

from ...animation import Motion, forward_kinematics, limb_length, moved
from ...animation.global_rotations import stacked_rotations
from ...character import Character
from ...maths import rotations, signals
from ...maths.vectors import Flags, Floats, length, scaled, unit
from ..denoise import with_ends_steady
from .body import limb_joints

VIDEO_RATE = 30.0
# In one frame at 30 Hz: beyond the trend, and in all. A kicking shin stays under both.
JUMP, FASTEST = np.radians(35), np.radians(60)
SPIN = 1.5  # A spin's fastest frame, over its trend.
ROOT_JUMP, DROPOUT = 0.1, 0.7  # Leg lengths beyond the trend: a wrong position, and no person at all.
TREND_SECONDS, SPREAD_SECONDS = 0.15, 0.03
LONGEST_GLITCH, LONGEST_REPEAT = 0.5, 0.15  # seconds
RETURN = 0.5  # The share of a jump that may be left after the jump back.
MAX_PASSES = 4


def largest_step(at_video_rate: float, rate: float) -> float:
    """A limit on one frame's change, at another rate. It shrinks little, as a jump is one frame anyway."""
    return at_video_rate * max(VIDEO_RATE / rate, 0.7)


def over_a_video_frame(steps: Floats, rate: float) -> Floats:
    """What differences (frames - 1, ...) add up to around each one, in a 30th of a second.

    At a higher rate, a tracker's filter smears a jump over several frames.
    """
    mean = ndimage.uniform_filter1d(steps, max(round(rate / VIDEO_RATE), 1), axis=0, mode="constant")
    return np.asarray(mean * rate / VIDEO_RATE)


def window(seconds: float, rate: float) -> int:
    """An odd number of frames, five or more, that lasts about so long."""
    return 2 * max(2, round(seconds * rate / 2)) + 1


def trend_of(steps: Floats, seconds: float, rate: float) -> Floats:
    """The running median of differences (frames - 1, ...)."""
    return np.asarray(ndimage.median_filter(steps, window(seconds, rate), mode="mirror", axes=(0,)))


def without_repeats(motion: Motion) -> tuple[Motion, Flags]:
    """Interpolates the frames (frames,) that only repeat the last, as where a recorder outran its camera."""
    is_same = ~np.diff(motion.rotations, axis=0).any(axis=(1, 2))
    repeats = np.zeros(len(motion), bool)
    for span in signals.spans(is_same):
        if (
            span.start > 0
            and span.stop < len(is_same)
            and span.stop - span.start < LONGEST_REPEAT * motion.rate
        ):
            repeats[span.start + 1 : span.stop + 1] = True
    return _bridged_poses(motion, repeats), repeats


def without_dropouts(motion: Motion, body: Character) -> tuple[Motion, Flags]:
    """Bridges the frames (frames,) in which the whole body is briefly elsewhere, as if it were not found."""
    steps = np.diff(limb_joints(motion, body), axis=0).reshape(len(motion) - 1, -1, 3)
    # Where only the root is thrown about, the pose is still good.
    is_reposed = length(steps - steps.mean(axis=1, keepdims=True)).max(axis=1) > DROPOUT / 2
    jumps = scaled(_body_jumps(motion, body), is_reposed / limb_length(motion, body.legs))
    dropouts = _excursions(jumps, DROPOUT, motion.rate, period=np.inf)
    return _bridged_poses(motion, dropouts), dropouts


def without_jumps(motion: Motion, body: Character, leeway: float) -> tuple[Motion, Flags]:
    """Repairs each bone's jumps, from the root outward. Returns where it did (frames, bones).

    `leeway` multiplies the least size of a jump.
    """
    skeleton, jump, fastest = motion.skeleton, largest_step(leeway * JUMP, motion.rate), leeway * FASTEST
    steady, changed = _without_bone_jumps(motion, jump, fastest)
    if changed.any():
        # Two bones may have jumped against each other, over a steady hand or foot.
        steady = with_ends_steady(motion, steady, (*body.legs, *body.arms))
        motion = _without_bone_jumps(steady, np.inf, fastest)[0]

    pelvis, size = skeleton.index(body.pelvis), limb_length(motion, body.legs)
    jumps = _body_jumps(motion, body)
    # The root's jumps are simply taken out. If that shifts its path, no pose is the worse for it.
    if (is_jump := length(jumps) > largest_step(leeway * ROOT_JUMP * size, motion.rate)).any():
        changed[1:, pelvis] |= is_jump
        motion = moved(motion, pelvis, -np.cumsum(np.pad(jumps * is_jump[:, None], [(1, 0), (0, 0)]), axis=0))
    return motion, changed


def _body_jumps(motion: Motion, body: Character) -> Floats:
    """(frames - 1, 3): how far most joints move beyond their trend. A pelvis may jump without its limbs."""
    joints = [joint for limb in (*body.legs, *body.arms) for joint in limb.joints(motion.skeleton)]
    steps = np.diff(forward_kinematics(motion).heads[:, joints], axis=0)
    return _beyond_the_trend(np.median(steps, axis=1), motion.rate)


def _without_bone_jumps(motion: Motion, jump: float, fastest: float) -> tuple[Motion, Flags]:
    """Limits each bone to `jump` radians a frame beyond its trend, and to `fastest` in a video frame."""
    skeleton = motion.skeleton
    recorded = stacked_rotations(motion, range(len(skeleton)))
    local, repaired = motion.rotations.copy("F"), recorded.copy("F")
    changed = np.zeros(local.shape[:2], bool)
    for bone, parent in enumerate(skeleton.parents):
        socket = rotations.multiply(recorded[:, bone], rotations.conjugate(local[:, bone]))
        is_free, inherits = np.ptp(local[:, bone], axis=0).any(), skeleton.inheritance[bone].rotation
        if parent >= 0 and inherits and changed[:, skeleton.ancestry(parent)].any():
            socket = rotations.multiply(
                repaired[:, parent], rotations.difference(recorded[:, parent], socket)
            )
            carried = rotations.multiply(socket, local[:, bone])
            # A bone either went along with its parent's glitch, or made up for it.
            for span in signals.spans(signals.dilate(changed[:, skeleton.ancestry(parent)].any(axis=1), 1)):
                if is_free and _travel(recorded[span, bone]) < _travel(carried[span]):
                    local[span, bone] = rotations.difference(socket[span], recorded[span, bone])
        if is_free:
            local[:, bone], changed[:, bone] = _steadied(local[:, bone], socket, motion.rate, jump, fastest)
        repaired[:, bone] = rotations.multiply(socket, local[:, bone])
    return replace(motion, rotations=local), changed


def _steadied(
    local: Floats, socket: Floats, rate: float, jump: float, fastest: float
) -> tuple[Floats, Flags]:
    """A bone's `local` rotations (frames, 4) without jumps in the world, and where they changed (frames,).

    A jump that comes back is bridged. Any other is spread over more frames, so a jerky spin still goes round.
    """
    changed = _excursions(_beyond_the_trend(_steps(rotations.multiply(socket, local)), rate), jump, rate)
    local = _bridged_rotations(local, changed) if changed.any() else local
    for attempt in range(1, MAX_PASSES + 1):
        steps = _steps(rotations.multiply(socket, local))
        speeds = over_a_video_frame(steps, rate)
        spin = length(trend_of(speeds, 2 * TREND_SECONDS, rate))  # That is sustained, and so real.
        is_jump = length(_beyond_the_trend(steps, rate)) > jump
        is_jump |= length(speeds) > np.maximum(fastest, SPIN * spin)
        if not is_jump.any():
            break
        width, ends = (
            attempt * max(SPREAD_SECONDS * rate, 1),
            np.pad(is_jump, (0, 1)) | np.pad(is_jump, (1, 0)),
        )
        shares = signals.envelope(ends.astype(float), 2 * width)
        # Summed steps, unlike quaternions, keep count of whole turns.
        path = np.cumsum(np.pad(_steps(local), [(1, 0), (0, 0)]), axis=0)
        offsets = rotations.from_rotation_vector(scaled(signals.smooth(path, width) - path, shares))
        local, changed = rotations.multiply(offsets, local), changed | (shares > 0)
    return local, changed


def _beyond_the_trend(steps: Floats, rate: float) -> Floats:
    return steps - trend_of(steps, TREND_SECONDS, rate)


def _excursions(jumps: Floats, limit: float, rate: float, period: float = 2 * np.pi) -> Flags:
    """(frames,): the poses between one of the `jumps` (frames - 1, 3) over a `limit`, and the jump back.

    A kick goes out and back too, but with a run-up. Half a `period` is undone by another either way.
    """
    sizes, wrong, done = length(jumps), np.zeros(len(jumps) + 1, bool), -1
    for out in np.flatnonzero(sizes > limit).tolist():
        if out <= done or (out and sizes[out - 1] > sizes[out] / 2):
            continue
        left = length(jumps[out] + jumps[out + 1 : out + 1 + round(LONGEST_GLITCH * rate)])
        if len(backs := np.flatnonzero(np.minimum(left, period - left) < RETURN * sizes[out])):
            done = out + 1 + int(backs[0])
            wrong[out + 1 : done + 1] = True
        elif min(out, len(jumps) - 1 - out) < 2:  # An estimator often starts or ends on a wrong pose.
            wrong[slice(out + 1) if out < 2 else slice(out + 1, None)] = True
    return wrong & ~wrong.all()


def _steps(quaternions: Floats) -> Floats:
    """(frames - 1, 3): the rotation vectors, in the world, from each frame to the next."""
    return rotations.to_rotation_vector(
        rotations.multiply(quaternions[1:], rotations.conjugate(quaternions[:-1]))
    )


def _travel(quaternions: Floats) -> float:
    return float(length(_steps(quaternions)).sum())


def _bridged_poses(motion: Motion, wrong: Flags) -> Motion:
    if not wrong.any():
        return motion
    quaternions = _bridged_rotations(motion.rotations, wrong)
    return replace(motion, rotations=quaternions, locations=_bridged(motion.locations, wrong))


def _bridged_rotations(quaternions: Floats, wrong: Flags) -> Floats:
    """Bridges the short way round, whichever way the glitch went."""
    quaternions = quaternions.copy()
    quaternions[~wrong] = rotations.continuous(quaternions[~wrong])
    quaternions[wrong] = unit(_bridged(quaternions, wrong)[wrong])
    return quaternions


def _bridged(values: Floats, wrong: Flags) -> Floats:
    """Replaces the `wrong` (frames,) of (frames, ...) by a cubic that cannot overshoot, or holds an end."""
    right, values = np.flatnonzero(~wrong), np.array(values, order="F")
    frames = np.clip(np.flatnonzero(wrong), right[0], right[-1])
    values[wrong] = PchipInterpolator(right, values[right])(frames) if len(right) > 1 else values[right]
    return values
