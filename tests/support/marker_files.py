"""Writes takes as TRC and C3D files, with none of the code that reads them."""

import struct

import numpy as np

from surefoot.solvers.animation import forward_kinematics
from surefoot.solvers.jobs.markers.take import Take
from surefoot.solvers.sample_walk import Gait, sample_walk

PER_METRE = {"mm": 1000, "cm": 100, "m": 1}
PROCESSORS = {"intel": 84, "dec": 85, "mips": 86}


def walking_take(gait=None, each=2):
    """Noise-free markers named like `LeftFoot1`, `each` to a bone of the sample walk."""
    motion, _ = sample_walk(gait or Gait(seconds=1))
    pose, skeleton, random = forward_kinematics(motion), motion.skeleton, np.random.default_rng(0)
    paths = {
        f"{name}{number + 1}": pose.point(
            bone, random.normal((0, (number + 0.5) / each * size, 0), size / 10)
        )
        for bone, (name, size) in enumerate(zip(skeleton.names, skeleton.lengths, strict=True))
        for number in range(each)
    }
    return Take(tuple(paths), np.stack(list(paths.values()), axis=1), motion.rate)


def trc_text(take, units="mm", labels=None, gap=""):
    """`labels` replace the take's, and may repeat."""
    labels, rate, frames = labels or take.labels, take.rate, len(take)
    head = [
        "PathFileType\t4\t(X/Y/Z)\ttake.trc",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\tOrigDataRate\tOrigDataStartFrame\tOrigNumFrames",
        f"{rate:g}\t{rate:g}\t{frames}\t{len(labels)}\t{units}\t{rate:g}\t1\t{frames}",
        "Frame#\tTime\t" + "\t\t\t".join(labels),
        "\t\t" + "\t".join(f"{axis}{number + 1}" for number in range(len(labels)) for axis in "XYZ"),
        "",
    ]
    rows = (
        "\t".join([str(frame + 1), f"{frame / rate:.4f}", *(f"{value:.6f}" for value in row)])
        for frame, row in enumerate((PER_METRE[units] * take.points.reshape(frames, -1)).tolist())
    )
    return "\n".join([*head, *(row.replace("nan", gap) for row in rows)]) + "\n"


def write_trc(path, take, **options):
    path.write_text(trc_text(take, **options), encoding="utf-8")
    return path


def write_c3d(path, take, **options):
    path.write_bytes(c3d_bytes(take, **options))
    return path


def c3d_bytes(
    take,
    units="mm",
    labels=None,
    gap=None,
    processor="intel",
    integers=False,
    first=1,
    analog=0,
    parameters=(),
):
    """Gaps have a negative residual, unless `gap` is a number to fill them with. `analog` counts channels.

    `parameters` replace those written by default, or with None remove them: {"POINT:RATE": 50.0}.
    """
    labels, frames, last = list(labels or take.labels), len(take), first + len(take) - 1
    points = PER_METRE[units] * take.points
    scale = float(np.float32(np.nanmax(np.abs(points)) / 32000)) if integers else -1.0
    words = np.zeros((frames, len(labels), 4))
    words[..., :3] = points / abs(scale)
    words[~take.seen] = (1, 2, 3, -1) if gap is None else (gap, gap, gap, 0)
    table = np.hstack([words.reshape(frames, -1), np.full((frames, 2 * analog), 7)])

    values = {
        "POINT:USED": len(labels),
        "POINT:FRAMES": min(frames, 65535),
        "POINT:DATA_START": 0,
        "POINT:SCALE": scale,
        "POINT:RATE": float(take.rate),
        "POINT:UNITS": units,
        **{
            f"POINT:LABELS{at // 255 + 1 if at else ''}": labels[at : at + 255]
            for at in range(0, len(labels), 255)
        },
        "ANALOG:USED": analog,
        "ANALOG:RATE": 2.0 * take.rate,
        "TRIAL:ACTUAL_START_FIELD": [first % 65536, first // 65536],
        "TRIAL:ACTUAL_END_FIELD": [last % 65536, last // 65536],
    }
    start = 2 + len(_parameter_section(values | dict(parameters), processor)) // 512
    section = _parameter_section(values | {"POINT:DATA_START": start} | dict(parameters), processor)
    header = b"".join(
        [
            b"\x02\x50",
            _encode([len(labels), 2 * analog, min(first, 65535), min(last, 65535), 0], processor),
            _encode(scale, processor),
            _encode([start, 2], processor),
            _encode(float(take.rate), processor),
        ]
    )
    return (
        _padded(header)
        + section
        + _padded(_encode(np.rint(table).astype(int) if integers else table, processor))
    )


def _parameter_section(values, processor):
    groups = list(dict.fromkeys(key.partition(":")[0] for key in values))
    records = [(name, -number, b"") for number, name in enumerate(groups, 1)]
    for key, value in values.items():
        if value is not None:
            group, name = key.split(":")
            records.append((name, groups.index(group) + 1, _parameter(value, processor)))
    body = b"".join(
        struct.pack("bb", len(name), group) + name.encode() + _encode(len(data) + 3, processor) + data + b"\0"
        for name, group, data in records
    )
    return _padded(bytes([1, 0x50, (len(body) + 5) // 512 + 1, PROCESSORS[processor]]) + body + bytes(2))


def _parameter(value, processor):
    """Its type, its dimensions and its data."""
    array = np.asarray(value)
    if array.dtype.kind != "U":
        size = 4 if array.dtype.kind == "f" else 2
        return bytes([size, array.ndim, *array.shape]) + _encode(array, processor)
    texts = [text.encode() for text in array.ravel()]
    width = max(map(len, texts))
    return bytes([255, array.ndim + 1, width, *array.shape]) + b"".join(text.ljust(width) for text in texts)


def _encode(values, processor):
    values, order = np.ravel(values), ">" if processor == "mips" else "<"
    if values.dtype.kind != "f":
        return values.astype(f"{order}i2").tobytes()
    if processor == "dec":  # The same bits mean a quarter as much, and the two words change places.
        return (4 * values).astype("<f4").view("<u2").reshape(-1, 2)[:, ::-1].tobytes()
    return values.astype(f"{order}f4").tobytes()


def _padded(data):
    return data + bytes(-len(data) % 512)


def assert_same_take(file, take, atol=1e-6):
    (read,) = file.takes.values()
    assert (read.labels, read.rate) == (take.labels, take.rate)
    np.testing.assert_allclose(read.points, take.points, rtol=0, atol=atol)
