"""Moves a body's travel between its hips, its root bone and its object, or removes it."""

from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from ...animation.cuts import shots
from ...animation.kinematics import forward_kinematics, posed
from ...animation.limb import Limb, limb_length
from ...animation.motion import Motion
from ...animation.travel import Travel, keeps_level
from ...errors import RigError
from ...maths import rotations
from ...maths.vectors import LEVEL, UP, Floats, column_lengths, compose, inverse, length, to_plane, transform
from .bones import RootBones
from .heading import across_hips
from .path import PathSettings, gets_nowhere, hips_of, root_path
from .standing import MAX_TWIST

NEAR_FLOOR = 0.3  # Leg lengths from the lowest foot joint.
MIN_TRAVEL, MIN_TURN = 0.05, np.radians(3)  # Leg lengths, radians. Less is sway on the spot.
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

    `body` is the legs as they play. `keyed` has the channels of `bones`, before any constraint. `home`
    (frames, 4, 4) is the armature's transform without any travel.
    """

    body: Motion
    legs: tuple[Limb, ...]
    keyed: Motion
    bones: RootBones
    home: Floats
    repeats: bool

    @property
    def leg_length(self) -> float:
        """The length of a leg in the world."""
        return limb_length(self.body, self.legs)


def extract(figure: TravellingFigure, bearer: Bearer, settings: PathSettings) -> tuple[Motion, Travel]:
    """Extracts root motion onto the root or the object, keeping the world pose. Also returns the travel."""
    path = root_path(figure.body, figure.legs, settings, figure.repeats)
    resting = _at_home(figure)
    origins, _ = _frame_of(resting, figure.bones, bearer)
    # A floor that the user has put the rig on is more exact than the feet can tell.
    levels = [origins[0, 2], figure.home[0, 2, 3], 0.0]
    floor = next((z for z in levels if abs(z - path.floor) < NEAR_FLOOR * figure.leg_length), path.floor)
    travel = Travel.between(origins, path.places + floor * UP, _yaws(figure, path.headings))
    return _with_riders(figure, _borne(resting, figure.bones, bearer, travel)), travel


def into_hips(figure: TravellingFigure) -> Motion:
    """Bakes root motion into the hips: the same world pose, the object at `home` and the root at rest."""
    return _with_riders(figure, _at_home(figure))


def bears_travel(figure: TravellingFigure) -> bool:
    """Whether the object is away from `home`, or a bone of the root chain from its rest pose."""
    now, home = (forward_kinematics(motion) for motion in (figure.keyed, _at_home(figure)))
    carriers = [figure.keyed.skeleton.index(name) for name in figure.bones.carriers]
    rotated = np.abs(now.axes - home.axes)[:, carriers].max(initial=0) / np.abs(home.axes).max()
    moved = length(now.heads - home.heads)[:, carriers].max(initial=0) / figure.leg_length
    return bool(max(rotated, moved) > STILL) or not _is_at_home(figure)


def travel_of(
    figure: TravellingFigure, settings: PathSettings, with_turns: bool
) -> tuple[Bearer, Travel] | None:
    """Returns the body's travel and what holds it, or None if in place. Existing root motion is reused."""
    bearer, resting = _bearer(figure), _at_home(figure)
    rest_origins, rest_axes = _frame_of(resting, figure.bones, bearer)
    if bearer is Bearer.HIPS:
        path = root_path(figure.body, figure.legs, settings, figure.repeats)
        places, turns = path.places.copy(), _yaws(figure, path.headings)
        if _has_leading_pose(figure):  # It is put in place too.
            places[0, :2] = hips_of(figure.body, figure.legs)[0, :2]
        is_at_origin = length((places[0] - rest_origins[0]) * LEVEL) < NEAR_SPOT * figure.leg_length
        is_still = _extent(places) < MIN_TRAVEL * figure.leg_length
        if is_at_origin and is_still and np.abs(turns * with_turns).max() < MIN_TURN:
            return None
    else:
        places, axes = _frame_of(figure.keyed, figure.bones, bearer)
        places = places - places[:, 2].min() * UP
        turns = np.unwrap(rotations.twist(compose(axes, inverse(rest_axes))))
        comes_back = length((places[-1] - places[0]) * LEVEL) < MIN_TRAVEL * figure.leg_length
        if comes_back and gets_nowhere(figure.body, figure.legs):  # This root only sways with the hips.
            places[:, :2] = places[0, :2]
            if abs(turns[-1] - turns[0]) < MIN_TURN and np.ptp(turns) < MAX_TWIST:
                turns = np.full_like(turns, turns[0])
    return bearer, Travel.between(rest_origins[0] * LEVEL, places, turns * with_turns)


def without(figure: TravellingFigure, bearer: Bearer, travel: Travel) -> TravellingFigure:
    """Returns the figure in place, with the travel that `travel_of` found removed."""
    if bearer is Bearer.HIPS:
        figure = replace(figure, keyed=into_hips(figure))
    return carried(figure, bearer, ~travel)


def carried(figure: TravellingFigure, bearer: Bearer, travel: Travel) -> TravellingFigure:
    """Returns the figure moved along `travel`, which is keyed on the `bearer`."""
    bearer = Bearer.HIPS if bearer is Bearer.ROOT and not figure.bones.root else bearer
    keyed = _with_riders(
        replace(figure, keyed=travel.of(figure.keyed)), _borne(figure.keyed, figure.bones, bearer, travel)
    )
    return replace(figure, body=travel.of(figure.body), keyed=keyed)


def shown_body(figure: TravellingFigure) -> Motion:
    """The body as its `keyed` channels pose it, on a rig without constraints.

    The root chain is left as it was: it is meant to move, so that must not count as a cost.
    """
    pose, skeleton = forward_kinematics(figure.keyed), figure.body.skeleton
    names = set(figure.bones.riders) & set(skeleton.names)
    places = {skeleton.index(name): figure.keyed.skeleton.index(name) for name in names}
    heads, axes = ({bone: it[:, own] for bone, own in places.items()} for it in (pose.heads, pose.axes))
    return posed(figure.body, heads, axes)


def distance_of(figure: TravellingFigure, travel: Travel) -> float:
    """The length of the path along which `travel` takes the root, or else the object."""
    rest_origins, _ = _frame_of(_at_home(figure), figure.bones, Bearer.ROOT)
    return float(length(np.diff(travel.path_of(rest_origins), axis=0)).sum())


def _at_home(figure: TravellingFigure) -> Motion:
    locations, turns = figure.keyed.locations.copy("F"), figure.keyed.rotations.copy("F")
    for bone in map(figure.keyed.skeleton.index, figure.bones.carriers):
        locations[:, bone], turns[:, bone] = 0, rotations.IDENTITY
    return replace(figure.keyed, locations=locations, rotations=turns, placement=figure.home)


def _is_at_home(figure: TravellingFigure) -> bool:
    gaps = np.abs(figure.keyed.placement - figure.home)[:, :3]
    rotated = gaps[..., :3].max() / np.abs(figure.home[:, :3, :3]).max()
    return bool(max(rotated, gaps[..., 3].max() / figure.leg_length) < STILL)


def _frame_of(motion: Motion, bones: RootBones, bearer: Bearer) -> tuple[Floats, Floats]:
    """The origin (frames, 3) and axes (frames, 3, 3) of the root, or of the object if asked or rootless."""
    if bearer is Bearer.OBJECT or bones.root is None:
        return motion.placement[:, :3, 3], motion.placement[:, :3, :3]
    pose, root = forward_kinematics(motion), motion.skeleton.index(bones.root)
    return pose.heads[:, root], pose.axes[:, root]


def _yaws(figure: TravellingFigure, headings: Floats) -> Floats:
    """(frames,): the yaw of `headings` from the rest pose's at `home`. The first is within ±π."""
    across = across_hips(figure.body.skeleton.rest_heads, figure.body, figure.legs)
    turns = headings - np.unwrap(np.angle(to_plane(transform(figure.home[:, :3, :3], across))))
    return np.asarray(turns - 2 * np.pi * np.rint(turns[0] / (2 * np.pi)))


def _bearer(figure: TravellingFigure) -> Bearer:
    """Finds what holds the travel: the object or the root if low, level and under the body, else the hips."""
    bearer, leg = Bearer.ROOT if _is_at_home(figure) else Bearer.OBJECT, figure.leg_length
    if bearer is Bearer.ROOT and not (figure.bones.root and bears_travel(figure)):
        return Bearer.HIPS
    origins, axes = _frame_of(figure.keyed, figure.bones, bearer)
    hips = hips_of(figure.body, figure.legs)
    lowest = forward_kinematics(figure.body).heads[..., 2][:, _leg_bones(figure)].min(axis=1)
    after = slice(int(_has_leading_pose(figure)), None)
    strays, goes = (_extent(path[after] * LEVEL) for path in (hips - origins, hips))
    follows = strays < max(goes / 2, min(goes, leg)) or goes < MIN_TRAVEL * leg
    is_low = np.median(origins[:, 2] - lowest) < NEAR_FLOOR * leg
    return bearer if follows and is_low and keeps_level(axes) else Bearer.HIPS


def _leg_bones(figure: TravellingFigure) -> list[int]:
    return [figure.body.skeleton.index(bone) for leg in figure.legs for bone in leg.bones]


def _has_leading_pose(figure: TravellingFigure) -> bool:
    return bool(shots(figure.body, figure.legs)[0].stop == 1)


def _extent(path: Floats) -> float:
    return float(length(np.ptp(path, axis=0)))


def _borne(motion: Motion, bones: RootBones, bearer: Bearer, travel: Travel) -> Motion:
    """Returns the motion with the object or the root moved along `travel`."""
    if bearer is not Bearer.ROOT or bones.root is None:
        return travel.of(motion) if bearer is Bearer.OBJECT else motion
    heads, axes = _frame_of(travel.of(motion), bones, bearer)
    root = motion.skeleton.index(bones.root)
    return posed(motion, {root: heads}, {root: axes})


def _with_riders(figure: TravellingFigure, carrying: Motion) -> Motion:
    """Returns `carrying`, with the riders rekeyed to keep the figure's world transforms."""
    wanted, riders = forward_kinematics(figure.keyed), list(map(carrying.skeleton.index, figure.bones.riders))
    heads, axes = ({bone: part[:, bone] for bone in riders} for part in (wanted.heads, wanted.axes))
    motion = posed(carrying, heads, axes)
    misses = column_lengths(forward_kinematics(motion).axes - wanted.axes) / column_lengths(wanted.axes)
    if misses[:, riders].max(initial=0) > MAX_SHEAR:
        raise RigError("An uneven scale would shear the body as it turns: apply the scale, or make it even")
    return motion
