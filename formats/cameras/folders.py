"""Finds each camera's 2D points in a folder, and pairs them with a calibration's cameras."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...solvers.character.keypoint_layouts import UNUSED
from ...solvers.character.keypoints import layout_of
from ...solvers.errors import FileError
from ...solvers.jobs.cameras.camera import Camera
from ...solvers.jobs.cameras.footage import MIN_CONFIDENCE, Detections, Footage, spread
from ...solvers.maths.vectors import Floats, Indices
from ...solvers.progress import Steps, stage
from ..recording import MAX_RATE, MIN_RATE, is_rate, printable
from .calibrations import Calibration, read_calibration
from .names import natural_order, pair_by_name
from .openpose import read_sequence, sequences
from .point_tables import header_of, read_table
from .views import MAX_CAMERAS, MAX_FRAMES, View, check_samples

INNER_FOLDERS = ("pose", "pose-2d")  # Where Pose2Sim and Anipose keep a trial's points.
TABLES = (".csv", ".tsv")
USUAL_RATE = 30
LISTED = 5
MAX_OUTSIDE = 0.3  # Estimators guess at limbs beyond the image's edge, but not at so many.


class FootageFile(NamedTuple):
    """The `footage`, its calibration's unit in metres if that is stated, and warnings."""

    footage: Footage
    scale: float | None
    warnings: list[str]


def read_footage(path: Path, folder: Path, rate: float = 0) -> Steps[FootageFile]:
    """Reads the calibration at `path` and the points in a folder, or in one table. Raises a SurefootError.

    A `rate` in Hz overrules the files' own. With neither, USUAL_RATE is taken, with a warning.
    """
    if rate and not is_rate(rate):
        raise FileError(f"A rate cannot be {rate:g} Hz: choose from {MIN_RATE:g} to {MAX_RATE:,.0f}")
    try:
        calibration = read_calibration(path)
        views, skipped = yield from _read_views(folder)
    except OSError as error:
        raise FileError(f'"{error.filename}" cannot be read ({error.strerror}): check the name') from error
    for table in skipped:
        if pair_by_name([it.name for it in calibration.cameras], [*(it.name for it in views), table.stem]):
            raise FileError(f'"{table.name}" has no header of a table of 2D points: export it again')
    cameras, views, warnings = _paired(path, folder, calibration, views)
    for camera, view in zip(cameras, views, strict=True):
        _check_image_size(camera, view)
    first, count = _frame_range(folder, views)
    labels, columns = _labels(views)
    if not (rate := rate or views[0].rate):
        warnings.append(f"The points state no rate, so {USUAL_RATE} Hz was taken: set Rate if that is wrong")

    detections = []
    while views:  # One at a time, so that the keypoints of no use are not held twice.
        frames, points = views.pop(0).detections
        missing = max(columns.max() + 1 - points.shape[1], 0)  # Hands that this camera never saw.
        detections.append(
            Detections(frames - first, np.pad(points, ((0, 0), (0, missing), (0, 0))).take(columns, 1))
        )
    footage = Footage(cameras, tuple(detections), labels, count, rate or USUAL_RATE)
    return FootageFile(footage, calibration.scale, warnings)


def _read_views(folder: Path) -> Steps[tuple[list[View], list[Path]]]:
    """The views in natural order, and the tables beside theirs that hold something else."""
    if not folder.exists():
        raise FileError(f'"{folder}" does not exist: choose the folder with each camera\'s 2D points')
    folder = next((folder / it for it in INNER_FOLDERS if (folder / it).is_dir()), folder)
    files, folders = ([folder.name], []) if folder.is_file() else _listing(folder)
    folder = folder.parent if folder.is_file() else folder
    tables = [
        folder / it
        for it in files
        if it.lower().endswith(TABLES) and it.replace("_filtered", "", 1) not in set(files) - {it}
    ]
    found = sequences(folder, files)
    readers = [
        read_sequence(stem.strip("._- ") or folder.name, folder, it)
        for stem, it in found.items()
        if len(it) > 1
    ]
    for name in folders:
        found = sequences(folder / name, _listing(folder / name)[0])
        # Pose2Sim has synchronised cameras by renaming the first few files of each.
        found = {stem: it for stem, it in found.items() if 2 * len(it) > max(map(len, found.values()))}
        readers += [
            read_sequence(f"{name} {stem}" if len(found) > 1 else name, folder / name, it)
            for stem, it in found.items()
        ]
    headers = {} if readers else {it: header for it in tables if (header := header_of(it))}
    if not (count := len(readers) + len(headers)):
        raise FileError(
            f'"{folder.name}" has no 2D points: choose the one with a folder of OpenPose files for each '
            "camera, or with CSV files from Caliscope or DeepLabCut"
        )
    if count > MAX_CAMERAS:
        raise FileError(f'"{folder.name}" has the points of over {MAX_CAMERAS} cameras: keep one take in it')
    views: list[View] = []
    for done, reader in enumerate([*readers, *(read_table(*it) for it in headers.items())]):
        views += yield from stage(reader, done / count, (done + 1) / count)
        check_samples(folder.name, sum(view.detections.points.size // 3 for view in views))
    if len({view.name for view in views}) < len(views):
        raise FileError(f'"{folder.name}" has more than one table for a camera: keep one take in a folder')
    by_name = {view.name: view for view in views}
    views = [by_name[name]._replace(name=printable(name)) for name in natural_order(by_name)]
    return views, [it for it in tables if headers and it not in headers]


def _listing(folder: Path) -> tuple[list[str], list[str]]:
    """The names of its files and of its folders, without hidden ones such as those that macOS adds."""
    with os.scandir(folder) as entries:
        kinds = sorted((it.name, it.is_dir()) for it in entries if not it.name.startswith((".", "__")))
    return [name for name, is_dir in kinds if not is_dir], [name for name, is_dir in kinds if is_dir]


def _paired(
    path: Path, folder: Path, calibration: Calibration, views: list[View]
) -> tuple[tuple[Camera, ...], list[View], list[str]]:
    """The cameras that saw something, their views, and warnings about the others."""
    cameras, names = calibration.cameras, [view.name for view in views]
    if len(views) < 2:
        raise FileError(f'"{folder.name}" has the points of only one camera: add another, for depth')
    known = [*(camera.name for camera in cameras), *calibration.unused]
    if (owners := pair_by_name(known, names)) is None and len(views) != len(cameras):
        raise FileError(
            f'"{path.name}" has {len(cameras)} cameras ({_listed(known[: len(cameras)])}), and '
            f'"{folder.name}" has the points of {len(views)} ({_listed(names)}): keep one take in it, '
            "and name its cameras as the calibration does"
        )
    by_camera = dict(zip(owners or range(len(views)), views, strict=True))
    used = [it for it in range(len(cameras)) if it in by_camera and len(by_camera[it].detections.frames)]
    if len(used) < 2:
        raise FileError(
            f'Fewer than two calibrated cameras see anything in "{folder.name}": check the points'
        )
    warnings = [
        f"{known[it]} has no points, and was left out" for it in range(len(cameras)) if it not in used
    ]
    warnings += [
        f"{known[it]} is not calibrated or is ignored, and was left out"
        for it in by_camera
        if it >= len(cameras)
    ]
    return tuple(cameras[it] for it in used), [by_camera[it] for it in used], warnings


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names if len(names) <= LISTED else [*names[: LISTED - 1], "..."])


def _samples(view: View) -> Floats:
    """Some detections (n, keypoints, 2) in pixels, with NaN for keypoints that are unseen or doubtful."""
    points = view.detections.points[spread(np.arange(len(view.detections.frames)), 200)].astype(float)
    return np.where(points[..., 2:] >= MIN_CONFIDENCE, points[..., :2], np.nan)


def _check_image_size(camera: Camera, view: View) -> None:
    points = _samples(view).reshape(-1, 2)
    points = points[np.isfinite(points[:, 0])]
    if len(points) and points.max() < 2:
        raise FileError(f'"{view.name}" has shares of the image, and not pixels: export it in pixels')
    # Some calibrations give the size as twice the principal point, or with its sides swapped.
    if len(points) and (points.max(axis=1) > 1.1 * max(camera.size)).mean() > MAX_OUTSIDE:
        raise FileError(
            f'The points of "{view.name}" are outside the {camera.size[0]:.0f} by {camera.size[1]:.0f} '
            f"pixels of {camera.name}: calibrate at the video's size, and check the cameras' order"
        )


def _frame_range(folder: Path, views: Sequence[View]) -> tuple[int, int]:
    """The first frame's number, and the count of frames."""
    firsts, lasts = np.array(sorted(view.detections.frames[[0, -1]].tolist() for view in views)).T
    if (firsts[1:] > lasts[:-1]).all():
        raise FileError(
            f'The cameras in "{folder.name}" see different moments, with no frame in common: '
            "number their frames alike"
        )
    first = min(view.first for view in views)
    if (count := max(view.last for view in views) + 1 - first) > MAX_FRAMES:
        raise FileError(
            f'"{folder.name}" spans {count:,} frames, and the limit is {MAX_FRAMES:,}: export fewer'
        )
    return first, count


def _labels(views: Sequence[View]) -> tuple[tuple[str, ...], Indices]:
    """The labels of the keypoints that are of use, and their columns. Blobs have one column and no label."""
    names = _listed([view.name for view in views])
    counts = {view.detections.points.shape[1] - len(view.labels) for view in views}
    named = {view.labels for view in views if view.labels}
    if len(counts) > 1 or len(named) > 1:
        raise FileError(f"The cameras {names} differ in their keypoints: use one model for all")
    if (count := counts.pop()) == 1 and not named:
        return (), np.arange(1)
    found = layout_of(np.concatenate([_samples(it)[:, :count] for it in views])).labels if count else ()
    labels = (*found, *next(iter(named), ()))
    is_seen = np.zeros(len(labels), bool)
    for view in views:
        is_seen[: view.detections.points.shape[1]] |= view.detections.points[..., 2].any(axis=0)
    columns = [
        at for at, label in enumerate(labels) if label != UNUSED and is_seen[at] and label not in labels[:at]
    ]
    if len(columns) < 2:
        raise FileError(f"The cameras {names} see none of a body's keypoints: check the model")
    return tuple(labels[at] for at in columns), np.array(columns)
