"""Bundle adjustment: refines the cameras' poses and clocks, together with points on the performer.

The images leave the axes, the scale and the time free, so the calibration must give that datum. A group lasso
on each camera's change finds the few that are off, and the majority stays as it is. Changes that do not show
above the noise are taken back, since a pose estimator's bias is enough to cause those. Without a sound
majority no camera is believed over another: all move, under a `PosePrior`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.spatial.transform import Rotation

from ...maths import signals
from ...maths.vectors import TINY, Flags, Floats, Indices, length
from ...progress import Steps
from .camera import Camera
from .footage import Sightings, spread
from .prior import PosePrior
from .rays import centres_of, intersect
from .synchronisation import reference_of
from .triangulation import MIN_NOISE, RAYLEIGH_MEDIAN, estimate_noise, locate

SAMPLED_POINTS = 1200
INDEPENDENT_POINTS = 300  # An estimator errs alike in like poses, so more points tell no more.
ROUNDS, STEPS = 4, 25
CAUCHY_SCALE = 2.5  # Standard deviations.
# A sound camera's errors: in radians, in sizes of the subject, and in frames.
TURN, SHIFT, DELAY = 0.001, 0.002, 0.1
MIN_DELAY = 0.25  # Frames. An estimator's bias looks like so much.
MAX_DELAY_STEP = 3.0  # Frames, for which a point's velocity holds.
CLEAR, CLEAR_LAG = 3.0, 0.5  # Standard deviations.
WORTH_MOVING, WORTH_DELAYING = 0.65, 0.9  # The share of the error that may be left.
PARAMETERS = 7


class Adjustment(NamedTuple):
    """The `cameras`, and their `delays` (cameras,) in frames."""

    cameras: tuple[Camera, ...]
    delays: Floats


class _Bundle(NamedTuple):
    """`images` (cameras, points, 2) with `weights`, of `points` (points, 3) that have `velocities`.

    Each is one of the subject's `keypoints` (points,), in some frame.
    """

    images: Floats
    weights: Floats
    points: Floats
    velocities: Floats
    keypoints: Indices


class _Solution(NamedTuple):
    """`effects` (cameras, 2) are how far the change of each pose and delay shifts its image of the points.

    They are in standard deviations of the noise. `doubt` (3, 3) is the covariance of the subject's position.
    """

    adjustment: Adjustment
    effects: Floats
    doubt: Floats


class _Step(NamedTuple):
    """Of the `cameras` (cameras, 7), with `covariances` (cameras, 7, 7), and of the `points` (points, 3)."""

    cameras: Floats
    covariances: Floats
    points: Floats
    doubt: Floats


def adjust(
    cameras: Sequence[Camera], seen: Sightings, size: float, is_trusted: Flags, moves_all: bool
) -> Steps[Adjustment]:
    """Adjusts those cameras to one subject that are clearly off, or all with `moves_all`.

    Those that are not trusted get no say in the first points.
    """
    frames = spread(seen.seen_frames(2), SAMPLED_POINTS // seen.weights.shape[2] + 1)
    result = Adjustment(tuple(cameras), np.zeros(len(cameras)))
    for done in range(ROUNDS):
        before, now, after = (seen.delayed(frames + step, result.delays) for step in (-1, 0, 1))
        images, weights = (
            now.points.reshape(len(cameras), -1, 2),
            now.weights.reshape(len(cameras), -1).astype(float),
        )
        for each in (before, now, after) if done == 0 else ():
            each.weights[~is_trusted] = 0
        noise = estimate_noise(result.cameras, now, size)
        first, points, last = (
            locate(result.cameras, it, noise)[0].reshape(-1, 3) for it in (before, now, after)
        )
        if (is_found := np.isfinite(points[:, 0])).sum() < 2 * PARAMETERS * len(cameras):
            break
        velocities = np.nan_to_num(last - first)[is_found] / 2
        keypoints = np.flatnonzero(is_found) % seen.weights.shape[2]
        bundle = _Bundle(
            images[:, is_found].astype(float), weights[:, is_found], points[is_found], velocities, keypoints
        )

        free, effects, _ = _solve(cameras, result, bundle, size, np.ones((len(cameras), 2), bool), None)
        # A large error leaks into its neighbours a little.
        least = np.clip(effects[:, 0].max() / CLEAR, CLEAR / 2, CLEAR)
        is_needed = effects > (-1 if moves_all else least, CLEAR_LAG)
        # Two cameras show too little of their errors to learn a prior from.
        has_no_datum = len(cameras) > 2 and is_needed[:, 0].mean() >= 0.5
        is_needed[:, 0] |= has_no_datum
        if not is_needed.any():
            return Adjustment(tuple(cameras), np.zeros(len(cameras)))
        start = Adjustment(
            tuple(
                new if moves else old
                for new, old, moves in zip(free.cameras, cameras, is_needed[:, 0], strict=True)
            ),
            result.delays,
        )
        arms = (centres_of(cameras) - np.median(bundle.points, axis=0)) * TURN / (SHIFT * size)
        prior = PosePrior.about(cameras, arms) if has_no_datum else None
        delays, (result, _, doubt) = result.delays, _solve(cameras, start, bundle, size, is_needed, prior)
        if prior:
            result = result._replace(cameras=_towards_stated(cameras, result.cameras, bundle, doubt))
        yield (done + 1) / ROUNDS
        if done and np.abs(result.delays - delays).max() < DELAY:
            break
    return result if moves_all else _if_worthwhile(cameras, result, seen, frames, size)


def _if_worthwhile(
    given: Sequence[Camera], found: Adjustment, seen: Sightings, frames: Indices, size: float
) -> Adjustment:
    """Takes back the poses, and then the delays, unless they make some camera's errors much smaller.

    A performer who stays on one spot leaves changes that shift the images far, and explain little.
    """

    def errors(it: Adjustment) -> Floats:
        noise = estimate_noise(it.cameras, seen.delayed(frames, it.delays), size)
        return noise.usual * noise.cameras

    unmoved = found._replace(cameras=tuple(given))
    found = unmoved if (errors(found) > WORTH_MOVING * errors(unmoved)).all() else found
    on_time = found._replace(delays=0 * found.delays)
    return on_time if (errors(found) > WORTH_DELAYING * errors(on_time)).all() else found


def _towards_stated(
    given: Sequence[Camera], cameras: Sequence[Camera], bundle: _Bundle, doubt: Floats
) -> tuple[Camera, ...]:
    """Shifts all cameras, to take back as much of the subject's move as its covariance `doubt` explains.

    This is James-Stein shrinkage: a move that the images cannot tell from none is a guess. A clear one stays.
    """
    flat = Sightings(bundle.images[:, None].astype(np.float32), bundle.weights[:, None].astype(np.float32))
    before, after = (intersect(centres_of(it), *flat.rays(it)) for it in (given, cameras))
    move = np.nan_to_num(signals.quantiles(after - before, 0.5))
    shift = -move / max(float(move @ np.linalg.solve(doubt, move)), 1)
    return tuple(it.posed(it.rotation, it.centre + shift) for it in cameras)


def _solve(
    given: Sequence[Camera],
    start: Adjustment,
    bundle: _Bundle,
    size: float,
    is_free: Flags,
    prior: PosePrior | None,
) -> _Solution:
    """Gauss-Newton on the poses and the delays that are free (cameras, 2), by the Schur complement.

    `bundle` was read at the delays of `start`. A `prior` takes the lasso's place for the poses.
    """
    points = bundle.points
    rotations, centres = np.array([it.rotation for it in start.cameras]), centres_of(start.cameras)
    stated, delays = np.array([it.rotation for it in given]), start.delays * is_free[:, 1]
    units = np.repeat([TURN, SHIFT * size, DELAY], [3, 3, 1])
    unknowns = np.flatnonzero(np.repeat(is_free, [6, 1], axis=1))
    ranges = length(points - centres[:, None])  # Errors are distances at the subject, as in triangulation.
    for _ in range(STEPS):
        places = points - (delays - start.delays)[:, None, None] * bundle.velocities
        errors, by_point, by_camera = _linearise(rotations, centres, places, bundle, ranges)
        weights, noise = _robust_weights(length(errors), bundle.weights, size)
        turns = Rotation.from_matrix(rotations @ stated.swapaxes(1, 2)).as_rotvec()
        changes = np.column_stack([turns, centres - centres_of(given), delays]) / units
        norms = np.column_stack([length(changes[:, :6]), np.abs(changes[:, 6])])
        # A camera that is far off has light weights, which must not leave it held by its prior.
        stiffness = np.repeat(noise.min() / noise[:, None] / np.hypot(1, norms), [6, 1], axis=1)
        precisions = stiffness[..., None] * np.eye(PARAMETERS)
        share = min(INDEPENDENT_POINTS / bundle.weights.sum(axis=1).max(), 1)
        if prior:
            precisions[:, :6, :6] = prior.precisions
            share = min(share, _independent_share(weights[..., None] * errors, bundle.keypoints))
        step, covariances, moves, doubt = _step(
            errors, by_point, by_camera * units, share * weights, precisions, changes, unknowns
        )
        prior = prior and prior.updated((changes + step)[:, :6], covariances[:, :6, :6])
        step, points = step * units, points + moves
        rotations, centres = Rotation.from_rotvec(step[:, :3]).as_matrix() @ rotations, centres + step[:, 3:6]
        delays = np.clip(delays + step[:, 6], start.delays - MAX_DELAY_STEP, start.delays + MAX_DELAY_STEP)
        if np.abs(step / units).max() < 0.1:
            break

    poses = zip(given, rotations, centres, is_free[:, 0], strict=True)
    cameras = tuple(old.posed(rotation, centre) if moves else old for old, rotation, centre, moves in poses)
    if is_free[:, 1].all():
        delays = delays - reference_of(delays)
    shifts = [
        length(new.normalise(points) - old.normalise(points)) for new, old in zip(cameras, given, strict=True)
    ]
    lags = np.abs(delays) * (np.abs(delays) > MIN_DELAY) * np.quantile(length(bundle.velocities), 0.75)
    effects = np.column_stack([np.median(np.nan_to_num(shifts, nan=1) * ranges, axis=1), lags])
    effects /= np.column_stack([np.full(len(noise), noise.min()), noise])
    return _Solution(Adjustment(cameras, delays), effects, doubt)


def _linearise(
    rotations: Floats, centres: Floats, places: Floats, bundle: _Bundle, ranges: Floats
) -> tuple[Floats, Floats, Floats]:
    """The errors (cameras, points, 2) of `places` (cameras, points, 3), and their Jacobians.

    Those are by the point (..., 2, 3), and by the camera's rotation vector, centre and delay (..., 2, 7).
    """
    local = (places - centres[:, None]) @ rotations.swapaxes(1, 2)
    depths = np.maximum(local[..., 2], 0.1 * ranges)
    x, y, zero, one = local[..., 0] / depths, local[..., 1] / depths, 0 * depths, 1 + 0 * depths
    by_local = np.stack([one, zero, -x, zero, one, -y], axis=-1).reshape(len(centres), -1, 3)
    by_point = (by_local @ rotations).reshape(*x.shape, 2, 3) / depths[..., None, None]
    by_turn = np.stack([-x * y, 1 + x * x, -y, -1 - y * y, x * y, x], axis=-1).reshape(*x.shape, 2, 3)
    by_delay = -(by_point * bundle.velocities[:, None]).sum(axis=-1, keepdims=True)
    by_camera = np.concatenate([by_turn, -by_point, by_delay], axis=-1)
    errors, scales = np.stack([x, y], axis=-1) - bundle.images, ranges[..., None, None]
    return errors * ranges[..., None], by_point * scales, by_camera * scales


def _robust_weights(errors: Floats, weights: Floats, size: float) -> tuple[Floats, Floats]:
    """Cauchy weights (cameras, points), and each camera's noise, which is no less than the median one's."""
    freedom = np.sqrt(1 - 1.5 / np.maximum((weights > 0).sum(axis=0), 2))
    noise = signals.quantiles(np.where(weights > 0, errors / freedom, np.nan).T, 0.5) / RAYLEIGH_MEDIAN
    noise = np.fmax(noise, max(np.nanmedian(noise), MIN_NOISE * size))
    return weights / (noise[:, None] ** 2 + (errors / CAUCHY_SCALE) ** 2), noise


def _independent_share(pulls: Floats, keypoints: Indices) -> float:
    """One over the design effect of weighted errors (cameras, points, 2), in clusters of one keypoint.

    Noise cancels over the frames. A pose estimator's bias in a camera does not, and so counts once.
    """
    sums = np.zeros((keypoints.max() + 1, len(pulls), 2))
    np.add.at(sums, keypoints, pulls.swapaxes(0, 1))
    return float(((pulls**2).sum() + TINY) / ((sums**2).sum() + TINY))


def _step(
    errors: Floats,
    by_point: Floats,
    by_camera: Floats,
    weights: Floats,
    precisions: Floats,
    changes: Floats,
    unknowns: Indices,
) -> _Step:
    """One step, with the points eliminated. `precisions` (cameras, 7, 7) hold the `changes` to zero."""
    count, points = weights.shape
    roots = np.sqrt(weights)[..., None, None]
    errors, by_point, by_camera = errors[..., None] * roots, by_point * roots, by_camera * roots
    of_points = by_point.swapaxes(0, 1).reshape(points, -1, 3)
    blocks = of_points.swapaxes(1, 2) @ of_points
    blocks += (1e-6 * np.trace(blocks, axis1=1, axis2=2) + TINY)[:, None, None] * np.eye(3)
    inverses = np.linalg.inv(blocks)
    pulls = of_points.swapaxes(1, 2) @ errors.swapaxes(0, 1).reshape(points, -1, 1)
    couplings = (by_point.swapaxes(2, 3) @ by_camera).transpose(1, 2, 0, 3).reshape(points, 3, -1)
    reduced = (inverses @ couplings).reshape(3 * points, -1)

    of_cameras = by_camera.reshape(count, -1, PARAMETERS)
    matrix = block_diag(*of_cameras.swapaxes(1, 2) @ of_cameras + precisions)
    matrix -= couplings.reshape(3 * points, -1).T @ reduced
    forces = of_cameras.swapaxes(1, 2) @ errors.reshape(count, -1, 1) + precisions @ changes[..., None]
    covariance = np.zeros_like(matrix)
    covariance[np.ix_(unknowns, unknowns)] = np.linalg.inv(matrix[np.ix_(unknowns, unknowns)])
    step = covariance @ (pulls.ravel() @ reduced - forces.ravel())
    of_middle = reduced.reshape(points, 3, -1).mean(axis=0)
    return _Step(
        step.reshape(count, -1),
        np.einsum("cicj->cij", covariance.reshape(count, PARAMETERS, count, PARAMETERS)),
        -(inverses @ pulls)[..., 0] - (reduced @ step).reshape(-1, 3),
        of_middle @ covariance @ of_middle.T,
    )
