"""Force plates, as the truth about a take's contacts and ground forces."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import ndimage

LOADED = 20  # N: the usual threshold for heel strike and toe off.
HALF_A_SWING = 0.2  # s
# The files of forces beside the takes that have none of their own, and the left and the right foot's column.
TABLES = {
    "subject01_walk1.trc": ("subject01_walk1_grf.mot", (7, 1)),
    "markers_walk.trc": ("grf_walk.mot", (10, 1)),
}


class Plate(NamedTuple):
    """`force` is (frames, 3), with Z up. A plate has `corners` (4, 3), or else is of one `foot`."""

    force: np.ndarray
    corners: np.ndarray | None = None
    foot: int | None = None


def read_plates(path, seconds):
    """The plates of a take, at these times since its first sample."""

    def sampled(times, force):
        return np.stack([np.interp(seconds, times, axis) for axis in force], axis=1)

    if path.name in TABLES:
        name, columns = TABLES[path.name]
        table = np.loadtxt(path.with_name(name), skiprows=7).T
        return [
            Plate(sampled(table[0], (table[x], -table[x + 2], table[x + 1])), foot=foot)
            for foot, x in enumerate(columns)
        ]
    file = pytest.importorskip("ezc3d").c3d(str(path), extract_forceplat_data=True)
    times = np.arange(file["data"]["analogs"].shape[-1]) / file["header"]["analogs"]["frame_rate"]
    return [Plate(sampled(times, it["force"]), it["corners"].T / 1000) for it in file["data"]["platform"]]


def under_each_foot(plates, feet):
    """The plates' forces (frames, feet, 3), given the paths (frames, feet, 3) of the feet's middles."""
    forces = np.zeros(feet.shape)
    for force, corners, foot in plates:
        if foot is None:
            step = _around_its_peak(force[:, 2] > LOADED, force[:, 2].argmax())
            foot = np.linalg.norm(feet[step] - corners.mean(axis=0), axis=-1).mean(axis=0).argmin()
            force = force * step[:, None]
        forces[:, foot] += force
    return forces


def f1_score(found, forces, rate):
    """Of contacts (frames, feet). Plates know of their steps and the swings beside, not of the floor's."""
    loaded = forces[..., 2] > LOADED
    known = ndimage.maximum_filter1d(loaded, 2 * round(HALF_A_SWING * rate) + 1, axis=0)
    return 2 * (found & loaded).sum() / ((found & known).sum() + loaded.sum())


def _around_its_peak(flags, peak):
    """Without the noise that passes the threshold at other times."""
    runs = np.cumsum(~flags)
    return flags & (runs == runs[peak])
