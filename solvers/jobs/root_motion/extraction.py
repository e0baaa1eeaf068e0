"""Moves a body's travel between its hips, its root bone and its object, or removes it."""

from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from ...animation import Limb, Motion, Travel, forward_kinematics, limb_length, posed, shots
from ...animation.travel import keeps_level
from ...errors import RigError
from ...maths import rotations
from ...maths.vectors import LEVEL, UP, Floats, column_lengths, compose, inverse, length, to_plane, transform
from .bones import RootBones
from .heading import across_hips
from .path import PathSettings, gets_nowhere, hips_of, leg_joints, root_path
from .standing import MAX_TWIST

NEAR_FLOOR = 0.3  # Leg lengths from the lowest foot joint.
MIN_TRAVEL, MIN_YAW = 0.05, np.radians(3)  # Leg lengths, radians. Less is sway on the spot.
NEAR_SPOT = 1.0  # Leg lengths. A body that sits or lies this near its origin was put there.
STILL = 1e-5  # Leg lengths, or radians.
MAX_SHEAR = 1e-4


class Bearer(Enum):
    """Which of the hips, the root bone and the object has the keys of the travel."""

    HIPS = "Hips"
    ROOT = "Root"
    OBJECT = "Object"


@dataclass(frozen=True, eq=False)
class TravellingFigure:
    """A character's motion, as root motion needs it: the evaluated legs, and the keyed channels.

    `body` is the legs as they play. `keyed` has the channels of `bones`, before any constraint.
    `rest_placement` (frames, 4, 4) is the armature's transform without any travel.
    """

    body: Motion
    legs: tuple[Limb, ...]
    keyed: Motion
    bones: RootBones
    rest_placement: Floats
    repeats: bool

    @property
    def leg_length(self) -> float:
        """The length of a leg in the world."""
        return limb_length(self.body, self.legs)


def extract(figure: TravellingFigure, bearer: Bearer, settings: PathSettings) -> tuple[Motion, Travel]:
    """Extracts root motion onto the root or the object, keeping the world pose. Also returns the travel."""
    path = root_path(figure.body, figure.legs, settings, figure.repeats)
    resting = _at_rest(figure)
    origins, _ = _transform_of(resting, figure.bones, bearer)
    # A floor that the user has put the rig on is more exact than the feet can tell.
    levels = [origins[0, 2], figure.rest_placement[0, 2, 3], 0.0]
    floor = next((z for z in levels if abs(z - path.floor) < NEAR_FLOOR * figure.leg_length), path.floor)
    travel = Travel.between(origins, path.positions + floor * UP, _yaws(figure, path.headings))
    return _with_branches_kept(figure, _with_bearer_moved(resting, figure.bones, bearer, travel)), travel


def into_hips(figure: TravellingFigure) -> Motion:
    """Bakes root motion into the hips: the same world pose, with the object and the root at rest."""
    return _with_branches_kept(figure, _at_rest(figure))


def bears_travel(figure: TravellingFigure) -> bool:
    """Whether the object or a bone of the root chain is ever away from its rest."""
    now, rest = (forward_kinematics(motion) for motion in (figure.keyed, _at_rest(figure)))
    chain = [figure.keyed.skeleton.index(name) for name in figure.bones.chain]
    rotated = np.abs(now.axes - rest.axes)[:, chain].max(initial=0) / np.abs(rest.axes).max()
    moved = length(now.heads - rest.heads)[:, chain].max(initial=0) / figure.leg_length
    return bool(max(rotated, moved) > STILL) or not _object_is_at_rest(figure)


def travel_of(
    figure: TravellingFigure, settings: PathSettings, with_yaw: bool
) -> tuple[Bearer, Travel] | None:
    """Returns the body's travel and what holds it, or None if in place. Existing root motion is reused."""
    bearer = _bearer(figure)
    rest_origins, rest_axes = _transform_of(_at_rest(figure), figure.bones, bearer)
    if bearer is Bearer.HIPS:
        positions, yaws = _path_of_hips(figure, settings)
        is_at_origin = length((positions[0] - rest_origins[0]) * LEVEL) < NEAR_SPOT * figure.leg_length
        is_still = _extent(positions) < MIN_TRAVEL * figure.leg_length
        if is_at_origin and is_still and np.abs(yaws * with_yaw).max() < MIN_YAW:
            return None
    else:
        positions, yaws = _keyed_path(figure, bearer, rest_axes)
    return bearer, Travel.between(rest_origins[0] * LEVEL, positions, yaws * with_yaw)


def without_travel(figure: TravellingFigure, bearer: Bearer, travel: Travel) -> TravellingFigure:
    """Returns the figure in place, with the travel that `travel_of` found removed."""
    if bearer is Bearer.HIPS:
        figure = replace(figure, keyed=into_hips(figure))
    return with_travel(figure, bearer, ~travel)


def with_travel(figure: TravellingFigure, bearer: Bearer, travel: Travel) -> TravellingFigure:
    """Returns the figure moved along `travel`, which is keyed on the `bearer`."""
    bearer = Bearer.HIPS if bearer is Bearer.ROOT and not figure.bones.root else bearer
    moved_root = _with_bearer_moved(figure.keyed, figure.bones, bearer, travel)
    keyed = _with_branches_kept(replace(figure, keyed=travel.of(figure.keyed)), moved_root)
    return replace(figure, body=travel.of(figure.body), keyed=keyed)


def shown_body(figure: TravellingFigure) -> Motion:
    """The body as its `keyed` channels pose it, on a rig without constraints.

    The root chain is left as it was: it is meant to move, so that must not count as a cost.
    """
    pose, skeleton = forward_kinematics(figure.keyed), figure.body.skeleton
    names = set(figure.bones.branches) & set(skeleton.names)
    indices = {skeleton.index(name): figure.keyed.skeleton.index(name) for name in names}
    heads, axes = ({bone: it[:, own] for bone, own in indices.items()} for it in (pose.heads, pose.axes))
    return posed(figure.body, heads, axes)


def distance_of(figure: TravellingFigure, travel: Travel) -> float:
    """The length of the path along which `travel` takes the root, or else the object."""
    rest_origins, _ = _transform_of(_at_rest(figure), figure.bones, Bearer.ROOT)
    return float(length(np.diff(travel.path_of(rest_origins), axis=0)).sum())


def _at_rest(figure: TravellingFigure) -> Motion:
    """The keyed motion, with the object and the root chain at rest."""
    locations, quaternions = figure.keyed.locations.copy("F"), figure.keyed.rotations.copy("F")
    for bone in map(figure.keyed.skeleton.index, figure.bones.chain):
        locations[:, bone], quaternions[:, bone] = 0, rotations.IDENTITY
    return replace(figure.keyed, locations=locations, rotations=quaternions, placement=figure.rest_placement)


def _object_is_at_rest(figure: TravellingFigure) -> bool:
    gaps = np.abs(figure.keyed.placement - figure.rest_placement)[:, :3]
    rotated = gaps[..., :3].max() / np.abs(figure.rest_placement[:, :3, :3]).max()
    return bool(max(rotated, gaps[..., 3].max() / figure.leg_length) < STILL)


def _transform_of(motion: Motion, bones: RootBones, bearer: Bearer) -> tuple[Floats, Floats]:
    """The origin (frames, 3) and axes (frames, 3, 3) of the root, or of the object if asked or rootless."""
    if bearer is Bearer.OBJECT or bones.root is None:
        return motion.placement[:, :3, 3], motion.placement[:, :3, :3]
    pose, root = forward_kinematics(motion), motion.skeleton.index(bones.root)
    return pose.heads[:, root], pose.axes[:, root]


def _path_of_hips(figure: TravellingFigure, settings: PathSettings) -> tuple[Floats, Floats]:
    """The positions (frames, 3) and yaws (frames,) of the root path under the hips."""
    path = root_path(figure.body, figure.legs, settings, figure.repeats)
    positions = path.positions.copy()
    if _has_leading_pose(figure):  # It is put in place too.
        positions[0, :2] = hips_of(figure.body, figure.legs)[0, :2]
    return positions, _yaws(figure, path.headings)


def _keyed_path(figure: TravellingFigure, bearer: Bearer, rest_axes: Floats) -> tuple[Floats, Floats]:
    """The positions (frames, 3) and yaws (frames,) of the root motion that the `bearer` already has."""
    positions, axes = _transform_of(figure.keyed, figure.bones, bearer)
    positions = positions - positions[:, 2].min() * UP
    yaws = np.unwrap(rotations.twist(compose(axes, inverse(rest_axes))))
    comes_back = length((positions[-1] - positions[0]) * LEVEL) < MIN_TRAVEL * figure.leg_length
    if comes_back and gets_nowhere(figure.body, figure.legs):  # This root only sways with the hips.
        positions[:, :2] = positions[0, :2]
        if abs(yaws[-1] - yaws[0]) < MIN_YAW and np.ptp(yaws) < MAX_TWIST:
            yaws = np.full_like(yaws, yaws[0])
    return positions, yaws


def _yaws(figure: TravellingFigure, headings: Floats) -> Floats:
    """(frames,): the yaw of `headings` from the rest pose's in the world. The first is within ±π."""
    across = across_hips(figure.body.skeleton.rest_heads, figure.body, figure.legs)
    yaws = headings - np.unwrap(np.angle(to_plane(transform(figure.rest_placement[:, :3, :3], across))))
    return np.asarray(yaws - 2 * np.pi * np.rint(yaws[0] / (2 * np.pi)))


def _bearer(figure: TravellingFigure) -> Bearer:
    """Finds what holds the travel: the object or the root if low, level and under the body, else the hips."""
    bearer, leg = Bearer.ROOT if _object_is_at_rest(figure) else Bearer.OBJECT, figure.leg_length
    if bearer is Bearer.ROOT and not (figure.bones.root and bears_travel(figure)):
        return Bearer.HIPS
    origins, axes = _transform_of(figure.keyed, figure.bones, bearer)
    hips, lowest = hips_of(figure.body, figure.legs), leg_joints(figure.body, figure.legs)[..., 2].min(axis=1)
    after = slice(int(_has_leading_pose(figure)), None)
    strays, goes = (_extent(path[after] * LEVEL) for path in (hips - origins, hips))
    follows = strays < max(goes / 2, min(goes, leg)) or goes < MIN_TRAVEL * leg
    is_low = np.median(origins[:, 2] - lowest) < NEAR_FLOOR * leg
    return bearer if follows and is_low and keeps_level(axes) else Bearer.HIPS


def _has_leading_pose(figure: TravellingFigure) -> bool:
    return bool(shots(figure.body, figure.legs)[0].stop == 1)


def _extent(path: Floats) -> float:
    return float(length(np.ptp(path, axis=0)))


def _with_bearer_moved(motion: Motion, bones: RootBones, bearer: Bearer, travel: Travel) -> Motion:
    """Returns the motion with the object or the root moved along `travel`."""
    if bearer is not Bearer.ROOT or bones.root is None:
        return travel.of(motion) if bearer is Bearer.OBJECT else motion
    heads, axes = _transform_of(travel.of(motion), bones, bearer)
    root = motion.skeleton.index(bones.root)
    return posed(motion, {root: heads}, {root: axes})


def _with_branches_kept(figure: TravellingFigure, moved_root: Motion) -> Motion:
    """Returns `moved_root`, with the branches rekeyed to keep the figure's world transforms."""
    wanted = forward_kinematics(figure.keyed)
    branches = [moved_root.skeleton.index(name) for name in figure.bones.branches]
    heads, axes = ({bone: part[:, bone] for bone in branches} for part in (wanted.heads, wanted.axes))
    motion = posed(moved_root, heads, axes)
    misses = column_lengths(forward_kinematics(motion).axes - wanted.axes) / column_lengths(wanted.axes)
    if misses[:, branches].max(initial=0) > MAX_SHEAR:
        raise RigError("An uneven scale would shear the body as it turns: apply the scale, or make it even")
    return motion
