"""The target of a retarget: its T-pose, its world transform, and its ankle height."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from ...animation.global_rotations import local_rotations
from ...animation.kinematics import forward_kinematics
from ...animation.limb import Limb
from ...animation.motion import CHANNELS, Motion
from ...character.model import Roles
from ...contacts.skin import Skin
from ...contacts.sole_fitting import THICKEST_SOLE
from ...maths import rotations
from ...maths.vectors import LEVEL, Floats, length
from .figure import TPoseFigure, figure_of
from .followers import find_followers, with_followers
from .transfer import Turns

# In leg lengths.
USUAL_BALL, USUAL_ANKLE = 0.02, 0.085  # Above the floor.
SOLE_RADIUS, DEEPEST_SOLE = 0.1, 0.5  # Around the ankle and the ball, and below them.


@dataclass(frozen=True, eq=False)
class Recipient:
    """The target character. `rest` is one frame, and `ankle_height` is above the soles in armature space.

    The `taken` bones are moved by constraints or drivers, or with `followers`, and get no rotations.
    """

    rest: Motion
    figure: TPoseFigure
    ankle_height: float
    taken: Collection[int]
    followers: Mapping[int, int]
    skin: Skin | None

    @property
    def stretch(self) -> Floats:
        """(3, 3): the scale of the hips, along the world's axes."""
        return self._polar[1]

    @cached_property
    def _polar(self) -> tuple[Floats, Floats]:
        """The hips' rest transform, decomposed into a rotation, which may mirror, and then a stretch."""
        rest = self.rest.only(self.figure.pelvis[:1])
        axes = forward_kinematics(rest).axes[0, -1] @ rest.skeleton.rest_inverses[-1]
        return linalg.polar(axes, side="left")

    def turned(self, turns: Turns, rate: float) -> Motion:
        """Builds the motion of the bones in `turns` and their ancestors, from those global rotations."""
        motion = _held(self.rest.only(turns), len(next(iter(turns.values()))), rate)
        skeleton, facing = self.figure.skeleton, self._polar[0]
        mirror = np.sign(np.linalg.det(facing))  # The figure is mirrored too, and the two cancel.
        t_pose = rotations.from_matrix(mirror * skeleton.rest_axes)
        orientations = {
            motion.skeleton.index(skeleton.names[bone]): rotations.multiply(rotation, t_pose[bone])
            for bone, rotation in turns.items()
        }
        return replace(
            motion, rotations=local_rotations(motion, orientations, rotations.from_matrix(mirror * facing))
        )

    def followed(self, motion: Motion) -> Motion:
        """Returns the motion with the `followers` added."""
        still = _held(self.rest, len(motion), motion.rate)
        return with_followers(motion, still, self.followers) if self.followers else motion


def recipient_of(
    rest: Motion,
    roles: Roles,
    skin: Skin | None,
    taken: Collection[int],
    some_poses: Callable[[], Motion | None],
) -> Recipient:
    """Builds the target from one `rest` frame. `some_poses` is called only if that is no usable pose."""
    skin = skin if skin and len(skin.points) else None
    points = skin.points if skin else np.zeros((0, 3))
    figure = figure_of(rest, roles, some_poses)
    heights = [_ankle_height(rest, figure, leg, points) for leg in figure.body.legs]
    mapped = map(rest.skeleton.index, roles.values())
    followers = find_followers(rest.skeleton, figure.body, {*taken, *mapped})
    return Recipient(
        rest, figure, float(np.mean(heights)), {*taken, *rest.skeleton.subtrees(followers)}, followers, skin
    )


def _held(pose: Motion, frames: int, rate: float) -> Motion:
    still: dict[str, Any] = {
        name: np.broadcast_to(getattr(pose, name), (frames, *getattr(pose, name).shape[1:]))
        for name in (*CHANNELS, "placement")
    }
    return replace(pose, rate=rate, **still)


def _ankle_height(rest: Motion, figure: TPoseFigure, leg: Limb, skin: Floats) -> float:
    """The ankle's height above the lowest skin under the foot, or else the origin if it stands on that.

    Unlike `with_sole_vertices`, this needs no weights and no clip, since the T-pose tells which way is down.
    """
    skeleton, size = figure.skeleton, figure.leg_length
    foot, toe = skeleton.index(leg.end), skeleton.index(leg.bones[-1])
    rotation, ankle = (
        skeleton.rest_axes[foot] @ rest.skeleton.rest_axes[foot].T,
        rest.skeleton.rest_heads[foot],
    )
    points, ball = (skin - ankle) @ rotation.T, skeleton.rest_heads[toe] - skeleton.rest_heads[foot]
    # A large boot of few polygons has no vertex right under its joints.
    radius = max(SOLE_RADIUS * size, 0.6 * float(length(ball * LEVEL)))
    is_near = np.minimum(length(points * LEVEL), length((points - ball) * LEVEL)) < radius
    depths = -points[is_near & (points[:, 2] < 0) & (points[:, 2] > -DEEPEST_SOLE * size), 2]
    if len(depths):
        return float(max(depths.max(), -ball[2] if leg.digit else 0))
    above_origin = float((rotation @ ankle)[2])
    if 0 < above_origin + ball[2] < (THICKEST_SOLE + (0 if leg.digit else USUAL_ANKLE)) * size:
        return above_origin
    return float(USUAL_BALL * size - ball[2]) if leg.digit else USUAL_ANKLE * size
