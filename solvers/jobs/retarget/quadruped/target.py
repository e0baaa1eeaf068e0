"""The quadruped that a clip is retargeted to: its stance on the floor, and the surface of each part."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from ....animation import Motion, Skeleton
from ....character import Character
from ....character.grafts import on_skeleton
from ....character.model import Roles
from ....character.quadruped import quadruped_of
from ....character.stance import Stance, neutral_stance
from ....contacts.skin import Hull, Skin, outer_hull
from ....contacts.sole_fitting import HIGHEST_ANKLE
from ....maths.vectors import inverse

TRUNK_RADIUS, LIMB_RADIUS = 0.12, 0.025  # Leg lengths, for a rig without a skin.


@dataclass(frozen=True, eq=False)
class QuadrupedTarget:
    """`rest` is one frame. In the `stance`, the soles are on Z = 0."""

    rest: Motion
    stance: Stance
    skin: Skin | None
    hull: Hull

    @property
    def skeleton(self) -> Skeleton:
        """The bones that are posed: the mapped ones and their ancestors."""
        return self.stance.motion.skeleton

    @property
    def body(self) -> Character:
        return self.stance.animal.body

    def surface_of(self, bones: Iterable[int]) -> Hull | None:
        """The vertices that these bones move most, if there are any."""
        names = [self.skeleton.names[bone] for bone in bones]
        is_own = np.isin(self.hull.bones, names)[self.hull.blend[..., 3].argmax(axis=1)]
        return Hull(self.hull.bones, self.hull.blend[is_own]) if is_own.any() else None


def quadruped_target(
    rest: Motion,
    roles: Roles,
    skin: Skin | None,
    _taken: Collection[int],
    some_poses: Callable[[], Motion | None],
) -> QuadrupedTarget:
    """Builds the target from one `rest` frame. `some_poses` is called only if that does not stand."""
    rest = _unsquashed(rest)
    mapped = rest.only(map(rest.skeleton.index, roles.values()))

    def own_poses() -> Motion | None:
        return on_skeleton(poses, mapped.skeleton) if (poses := some_poses()) else None

    stance = neutral_stance(quadruped_of(mapped.skeleton, roles), mapped, own_poses)
    # Ears and the like get no keys, and so move with the bones that they hang from.
    skin = skin._replace(bones=()) if skin and len(skin.points) else None
    if not (skin and (hull := outer_hull(skin, mapped.skeleton))):
        stance = stance.raised(_ball_height(stance))
        return QuadrupedTarget(rest, stance, None, _joint_hull(stance))
    bare = QuadrupedTarget(rest, stance, skin, hull)
    legs = bare.surface_of(mapped.skeleton.subtrees(leg.segments[0] for leg in stance.legs))
    depth = -float(legs.lowest(stance.motion)[0]) if legs else _ball_height(stance)
    return QuadrupedTarget(rest, stance.raised(depth), skin, hull)


def _unsquashed(rest: Motion) -> Motion:
    """Scales the armature evenly, as it is in height. What stands still then does so when squashed too."""
    placement = rest.placement.copy()
    rotation, stretch = linalg.polar(placement[0, :3, :3], side="left")
    placement[0, :3, :3] = stretch[2, 2] * rotation
    return replace(rest, placement=placement)


def _ball_height(stance: Stance) -> float:
    """How far the lowest ball is above the armature's origin, if the animal was modelled standing on that."""
    height = -float(stance.motion.placement[0, 2, 3])
    return height if stance.is_rest and 0 < height < HIGHEST_ANKLE * stance.sizes.min() else 0


def _joint_hull(stance: Stance) -> Hull:
    """A stand-in for a skin: six points around each of the body's joints, none of them in the floor."""
    animal, pose, size = stance.animal, stance.pose, stance.sizes.mean()
    bones = animal.skeleton.subtrees([animal.root])
    thick = [*animal.trunk, *animal.neck]
    radii = np.minimum(
        np.where(np.isin(bones, thick), TRUNK_RADIUS, LIMB_RADIUS) * size, pose.heads[0, bones, 2]
    )
    blend = np.zeros((len(bones), 6, len(bones), 4))
    for index, (bone, radius) in enumerate(zip(bones, radii, strict=True)):
        blend[index, :, index, :3] = (
            max(radius, 0) * np.vstack([np.eye(3), -np.eye(3)]) @ inverse(pose.axes[0, bone]).T
        )
        blend[index, :, index, 3] = 1
    return Hull(tuple(animal.skeleton.names[bone] for bone in bones), blend.reshape(-1, len(bones), 4))
