"""Rotations as unit quaternions (..., 4), in Blender's order w, x, y, z.

scipy's `Rotation` holds only a flat list before 1.17, so it cannot serve (frames, bones).
"""

import numpy as np

from .vectors import TINY, Floats, dot, length, unit

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])
EULER_ORDERS = ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")


def multiply(a: Floats, b: Floats) -> Floats:
    """The rotation `b`, then `a`."""
    aw, ax, ay, az = np.moveaxis(a, -1, 0)
    bw, bx, by, bz = np.moveaxis(b, -1, 0)
    w = aw * bw - ax * bx - ay * by - az * bz
    x = aw * bx + ax * bw + ay * bz - az * by
    y = aw * by - ax * bz + ay * bw + az * bx
    z = aw * bz + ax * by - ay * bx + az * bw
    return np.stack([w, x, y, z], axis=-1)


def conjugate(quaternions: Floats) -> Floats:
    """The opposite rotation."""
    return quaternions * np.array([1.0, -1.0, -1.0, -1.0])


def rotate(quaternions: Floats, vectors: Floats) -> Floats:
    twice_cross = 2 * np.cross(quaternions[..., 1:], vectors)
    return vectors + quaternions[..., :1] * twice_cross + np.cross(quaternions[..., 1:], twice_cross)


def slerp(a: Floats, b: Floats, weight: Floats | float) -> Floats:
    """From `a` at weight 0 to `b` at 1, at even speed along the shortest path. `weight` is (...)."""
    step = to_rotation_vector(multiply(conjugate(a), b))
    return multiply(a, from_rotation_vector(step * np.asarray(weight)[..., None]))


def between(start: Floats, end: Floats) -> Floats:
    """The smallest rotation that turns the direction `start` (..., 3) into `end`."""
    start, end = np.broadcast_arrays(unit(start), unit(end))
    halfway = start + end
    # Opposite directions have no halfway direction: any that is square to them will do.
    square = np.cross(start, np.eye(3)[np.abs(start).argmin(axis=-1)])
    halfway = unit(np.where(length(halfway)[..., None] < 1e-8, square, halfway))
    return unit(np.concatenate([dot(start, halfway)[..., None], np.cross(start, halfway)], axis=-1))


def continuous(quaternions: Floats) -> Floats:
    """The same rotations (frames, ..., 4), signed so that each is on the side of the one before."""
    flips = np.where(dot(quaternions[1:], quaternions[:-1]) < 0, -1.0, 1.0)
    return np.concatenate([quaternions[:1], quaternions[1:] * np.cumprod(flips, axis=0)[..., None]])


def from_axis_angle(axis: Floats, angle: Floats | float) -> Floats:
    """`axis` is (..., 3), of any length. As in Blender, a zero axis means no rotation."""
    return from_rotation_vector(unit(axis) * np.asarray(angle)[..., None])


def from_rotation_vector(vectors: Floats) -> Floats:
    """From (..., 3): the axis times the angle."""
    half = length(vectors)[..., None] / 2
    return np.concatenate([np.cos(half), vectors * np.sinc(half / np.pi) / 2], axis=-1)


def to_rotation_vector(quaternions: Floats) -> Floats:
    """(..., 3): the axis times the angle, which is at most half a turn."""
    sine, cosine = length(quaternions[..., 1:]), quaternions[..., 0]
    angle = np.copysign(2 * np.arctan2(sine, np.abs(cosine)), cosine)
    return quaternions[..., 1:] * (angle / np.maximum(sine, TINY))[..., None]


def to_axis_angle(quaternions: Floats) -> tuple[Floats, Floats]:
    """Axes (frames, 3) and angles (frames,) for (frames, 4), without jumps from frame to frame."""
    quaternions = continuous(quaternions)
    sines = length(quaternions[:, 1:])
    turned = np.flatnonzero(sines > 1e-9)
    if len(turned) == 0:
        return np.tile([0.0, 1.0, 0.0], (len(sines), 1)), np.zeros(len(sines))
    # A frame with no rotation has no axis of its own, and borrows the next one.
    lenders = turned[np.minimum(np.searchsorted(turned, np.arange(len(sines))), len(turned) - 1)]
    axes = continuous(unit(quaternions[lenders, 1:]))
    return axes, 2 * np.unwrap(np.arctan2(dot(quaternions[:, 1:], axes), quaternions[:, 0]))


def from_euler(angles: Floats, order: str) -> Floats:
    """From angles (..., 3) about X, Y and Z. As in Blender, the order's first axis turns first."""
    first, second, third = (from_axis_angle(np.eye(3)[i], angles[..., i]) for i in _axes(order))
    return multiply(third, multiply(second, first))


def to_euler(quaternions: Floats, order: str, start: Floats | None = None) -> Floats:
    """Angles (frames, 3) about X, Y and Z for (frames, 4), without jumps from frame to frame.

    Each rotation has two families of angles, and any angle can gain full turns. Those nearest
    to the frame before are taken, and for the first frame, those nearest to `start` (3,).
    """
    i, j, k = _axes(order)
    parity = 1.0 if (j - i) % 3 == 1 else -1.0
    w, x, y, z = quaternions[:, 0], quaternions[:, 1 + i], quaternions[:, 1 + j], quaternions[:, 1 + k]
    # Half sums and differences stay exact at gimbal lock, where formulas on the matrix do not.
    half_sum, half_difference = np.arctan2(x + parity * z, w - y), np.arctan2(x - parity * z, w + y)
    angles = np.zeros((len(quaternions) + 1, 3))
    angles[0] = 0 if start is None else start
    angles[1:, i] = half_sum + half_difference
    angles[1:, j] = 2 * np.arctan2(np.hypot(w + y, x - parity * z), np.hypot(w - y, x + parity * z))
    angles[1:, j] -= np.pi / 2
    angles[1:, k] = parity * (half_sum - half_difference)

    others = angles + np.pi
    others[:, j] = np.pi - angles[:, j]
    crosses = _distance(others[1:], angles[:-1]) < _distance(angles[1:], angles[:-1])
    in_other_family = np.concatenate([[0], np.cumsum(crosses)]) % 2 == 1
    return np.unwrap(np.where(in_other_family[:, None], others, angles), axis=0)[1:]


def to_matrix(quaternions: Floats) -> Floats:
    """(..., 3, 3), whose columns are the rotated axes."""
    w, x, y, z = np.moveaxis(quaternions, -1, 0)
    entries = [
        *(0.5 - y * y - z * z, x * y - w * z, x * z + w * y),
        *(x * y + w * z, 0.5 - x * x - z * z, y * z - w * x),
        *(x * z - w * y, y * z + w * x, 0.5 - x * x - y * y),
    ]
    return 2 * np.stack(entries, axis=-1).reshape(*quaternions.shape[:-1], 3, 3)


def from_matrix(matrices: Floats) -> Floats:
    """From rotation matrices (..., 3, 3)."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(matrices, (-2, -1), (0, 1))
    entries = [
        *(1 + xx + yy + zz, zy - yz, xz - zx, yx - xy),
        *(zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx),
        *(xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy),
        *(yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz),
    ]
    # Every row is a multiple of the quaternion; the one with the largest diagonal is the most exact.
    rows = np.stack(entries, axis=-1).reshape(*matrices.shape[:-2], 4, 4)
    best = np.diagonal(rows, axis1=-2, axis2=-1).argmax(axis=-1)
    return unit(np.take_along_axis(rows, best[..., None, None], axis=-2)[..., 0, :])


def _axes(order: str) -> list[int]:
    if order not in EULER_ORDERS:
        raise ValueError(f"{order!r} is no Euler order: choose from {', '.join(EULER_ORDERS)}")
    return ["XYZ".index(letter) for letter in order]


def _distance(a: Floats, b: Floats) -> Floats:
    """How far apart two sets of angles are, full turns aside."""
    return length((a - b + np.pi) % (2 * np.pi) - np.pi)
