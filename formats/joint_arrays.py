"""Reads joint positions from NumPy's .npy and .npz files, as pose estimators and motion models save them."""

import math
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..solvers.character.keypoint_layouts import LAYOUTS, UNUSED
from ..solvers.character.keypoints import layout_of, likeliest_unit, sizes_of
from ..solvers.errors import FileError, MarkerError
from ..solvers.jobs.markers.keypoints import are_image_shares, at_one_size, in_proportion, is_zoomed
from ..solvers.maths.vectors import Floats
from .actors import MAX_ACTORS
from .array_files import MAX_UNPACKED, read_arrays
from .recording import Recording, check_limits, is_rate
from .smpl_arrays import scalar_of
from .units import UNIT_NAMES

COUNTS = frozenset(len(layout.labels) for layout in LAYOUTS)
MEDIAPIPE = next(it.labels for it in LAYOUTS if it.name == "MediaPipe")
POSITIONS = re.compile(r"(?i)joint|keypoint|kp|position|xyz|j3d|skel|motion")
RATES = re.compile(r"(?i)(mocap_?)?(fps|frame_?rate|rate)")
ROTATIONS = frozenset(("poses", "pose_body", "body_pose", "pose_hand"))  # SMPL's.
FEATURES = 263  # In each frame of HumanML3D's vectors.
ROOTS = "Hip", "Pelvis"
ROTATION_SHAPES = (72,), (24, 3), (156,), (165,)  # Of a frame.
FOR_ROTATIONS = '. For SMPL\'s rotations, save a .npz with "poses" for Import Clips'
MAX_DEPTH, MAX_ARRAYS = 3, 200  # Of nested dictionaries: how many of their entries are looked at.
LIKELY_SIZES = 0.55, 1.35  # Times an adult's.
MAX_CONFIDENCE = 2  # OpenPose's can pass 1.
MIN_PIXELS = 20  # From end to end of a body in an image.


def read_joint_array(path: Path, _encoding: str) -> Recording:
    """The keypoints of each person in a file. The rate is 0 unless the file has one."""
    arrays, failures = dict(islice(_leaves("", read_arrays(path), MAX_DEPTH), MAX_ARRAYS)), []
    for name in sorted(arrays, key=lambda name: not POSITIONS.search(name)):
        if name in ROTATIONS or (people := _people(array := _stacked(arrays[name]))) is None:
            continue
        try:
            return _recording(path, people, _rate(arrays))
        except MarkerError as error:
            failures.append(f"{error}{FOR_ROTATIONS * (array.shape[1:] in ROTATION_SHAPES)}")
    raise FileError(
        f'"{path.name}" cannot be read. {failures[0]}' if failures else _without_positions(path, arrays)
    )


def usual_rate(recording: Recording) -> float:
    """In Hz: HumanML3D's for its layout, which models trained on it keep, and else that of video."""
    names = {label.rpartition(":")[2] for label in recording.labels}
    return 20 if names == set(next(it.labels for it in LAYOUTS if it.name == "SMPL's body")) else 30


def _leaves(name: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    """What is in nested dictionaries, as in VideoPose3D's. An inner name is joined to those around it."""
    if isinstance(value, dict) and depth:
        for key, inner in value.items():
            yield from _leaves(f"{name}/{key}" if name else str(key), inner, depth - 1)
    else:
        yield name, value


def _stacked(value: Any) -> Any:
    """A list with an array for each frame as one array, of the first person in each. Other values stay."""
    is_list = isinstance(value, list) or (
        isinstance(value, np.ndarray) and value.dtype.hasobject and value.ndim == 1
    )
    if not is_list or not all(isinstance(it, np.ndarray) and it.dtype.kind in "fi" for it in value):
        return value
    shapes = {it.shape[-2:] for it in value if it.size}
    if len(shapes) != 1 or len(value) * math.prod(shape := shapes.pop()) > MAX_UNPACKED / 8:
        return value
    return np.array([it.reshape(-1, *shape)[0] if it.size else np.full(shape, np.nan) for it in value])


def _people(array: Any) -> Floats | None:
    """(people, frames, keypoints, 3), if an array's shape may be that of joint positions.

    A fourth coordinate is a confidence. MDM and its successors put frames last, and a few put keypoints last.
    """
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "fi" or array.size == 0:
        return None
    if array.ndim == 2 and array.shape[1] == FEATURES and (np.abs(array) < 1e30).all():
        array = _from_features(array.astype(float))
    if array.ndim == 2 and array.shape[1] in {3 * count for count in COUNTS}:
        array = array.reshape(len(array), -1, 3)
    array = array[None] if array.ndim == 3 else array
    if array.ndim == 4 and array.shape[2] == 3:
        first, last = array.shape[1::2]
        is_frames_last = first in COUNTS and (first <= last or last not in COUNTS)
        array = np.moveaxis(array, 3, 1) if is_frames_last else array.swapaxes(2, 3)
    if array.ndim != 4 or array.shape[3] not in (3, 4) or array.shape[2] <= 4:
        return None
    return np.asarray(
        np.where(array[..., 3:].min(axis=3, initial=1)[..., None] > 0, array[..., :3], np.nan), float
    )


def _from_features(features: Floats) -> Floats:
    """The joints (frames, 22, 3) in HumanML3D's vectors (frames, FEATURES), with Y up.

    Those begin with half of the root's turn and its step to the next frame, and its height. The other joints
    follow, from the floor below the root. All but the turn are in axes that face as the root does.
    """
    rates = np.pad(features[:-1, :3], ((1, 0), (0, 0)))
    to_world = Rotation.from_rotvec(np.outer(-2 * rates[:, 0].cumsum(), (0, 1, 0)))
    path = to_world.apply(np.insert(rates[:, 1:], 1, 0, axis=1)).cumsum(axis=0)
    joints = np.column_stack([np.outer(features[:, 3], (0, 1, 0)), features[:, 4:67]]).reshape(-1, 22, 3)
    return np.asarray(joints @ to_world.as_matrix().swapaxes(1, 2) + path[:, None])


def _recording(path: Path, people: Floats, rate: float) -> Recording:
    count, frames, keypoints, _ = people.shape
    if count > MAX_ACTORS:
        raise FileError(f'"{path.name}" has over {MAX_ACTORS} people or clips: save fewer at a time')
    check_limits(path, frames, count * keypoints)
    people[~np.isfinite(people) | (np.abs(people) > 1e30)] = np.nan
    low, high = np.fmin.reduce(people, axis=(0, 1, 2)), np.fmax.reduce(people, axis=(0, 1, 2))
    if is_in_image := low[2] >= 0 and high[2] < MAX_CONFIDENCE and min((high - low)[:2]) > MIN_PIXELS:
        people[..., 2] *= 0  # It is the confidence of a 2D tracker's pixels.
    elif is_in_image := keypoints == len(MEDIAPIPE) and are_image_shares(people[0], MEDIAPIPE):
        people = np.array([in_proportion(person, MEDIAPIPE) for person in people])
    labels = layout_of(people.reshape(-1, keypoints, 3)).labels
    # Zeros stand for what is unseen, but for a root that the rest is always measured from.
    is_zero = ~people.any(axis=3)
    people[is_zero & ~(is_zero.all(axis=(0, 1)) & np.isin(labels, ROOTS))] = np.nan
    used = [column for column, label in enumerate(labels) if label != UNUSED]
    prefixes = [f"{person + 1}:" for person in range(count)] if count > 1 else [""]
    warnings = []
    if is_in_image or is_zoomed(people[0], labels):
        people = np.array([at_one_size(person, labels) for person in people])
        fault = (
            "points are in an image's units" if is_in_image else "size of the body changes, as in an image"
        )
        warnings.append(f'In "{path.name}" the {fault}: the body is now an adult\'s')
    size = np.nanmedian(sizes_of(people.reshape(-1, keypoints, 3), labels))
    units, size = UNIT_NAMES[metres := likeliest_unit(size)], size * metres
    if not LIKELY_SIZES[0] < size < LIKELY_SIZES[1]:  # Many estimators have a scale of their own.
        people /= size
        warnings.append(f"In \"{path.name}\" the body has no person's size in any unit: it is now an adult's")
    points = np.asfortranarray(np.hstack(list(people[:, :, used])))
    return Recording(
        [prefix + labels[it] for prefix in prefixes for it in used], points, rate, units, warnings
    )


def _rate(arrays: Mapping[str, Any]) -> float:
    stated = (scalar_of(arrays, name) for name in arrays if RATES.fullmatch(name))
    return next((float(it) for it in stated if isinstance(it, int | float) and is_rate(it)), 0)


def _without_positions(path: Path, arrays: Mapping[str, Any]) -> str:
    if ROTATIONS & set(arrays):
        return f'"{path.name}" has SMPL\'s rotations, and no joint positions: open it with Import Clips'
    shapes = ", ".join([str(it.shape) for it in arrays.values() if isinstance(it, np.ndarray)][:6]) or "none"
    return f'"{path.name}" has no joint positions: save an array (frames, joints, 3). Its shapes are {shapes}'
