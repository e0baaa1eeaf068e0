"""A humanoid in the T-pose, where the bones of any two can be compared whatever their axes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...animation.kinematics import forward_kinematics
from ...animation.limb import rest_joints, rest_length
from ...animation.motion import Motion
from ...animation.skeleton import Skeleton
from ...character import Character
from ...character.mirroring import ACROSS_X
from ...character.model import Roles
from ...character.roles import humanoid_of, with_sides_swapped
from ...character.standing import standing
from ...character.t_pose import FORWARD, LEFT, inherited, reposed, t_pose_rotations
from ...contacts.soles import Sole
from ...maths import rotations
from ...maths.vectors import UP, Floats, angle_between, compose, inverse, reject, transform

MAX_FOOT_ERROR = np.radians(35)  # A foot that is never flatter than this is on tiptoe all along.


@dataclass(frozen=True, eq=False)
class TPoseFigure:
    """A humanoid whose `skeleton` rests in the T-pose, in the units of armature space."""

    skeleton: Skeleton
    roles: Roles
    body: Character

    def bone(self, role: str) -> int | None:
        return self.skeleton.index(self.roles[role]) if role in self.roles else None

    @property
    def leg_length(self) -> float:
        return rest_length(self.skeleton, self.body.legs)

    @property
    def pelvis(self) -> list[int]:
        """The hips, and any descendants that are ancestors of both legs. They rotate as one."""
        carriers = self.skeleton.common_ancestors(self.skeleton.index(leg.upper) for leg in self.body.legs)
        return carriers[carriers.index(self.skeleton.index(self.body.pelvis)) :]

    @property
    def spine(self) -> list[int]:
        return [bone for bone in map(self.skeleton.index, self.body.spine) if bone not in self.pelvis]

    def spine_places(self) -> Floats:
        """(spine + 2,): where on the trunk, from 0 to 1, the pelvis and the spine's bones start and end."""
        ends = (
            rest_joints(self.skeleton, limbs)[0].mean(axis=0) for limbs in (self.body.legs, self.body.arms)
        )
        heights = np.insert([end[2] for end in ends], 1, self.skeleton.rest_heads[self.spine, 2])
        return np.asarray(
            np.maximum.accumulate(np.clip((heights - heights[0]) / (heights[-1] - heights[0]), 0, 1))
        )


def figure_of(motion: Motion, roles: Roles, some_poses: Callable[[], Motion | None]) -> TPoseFigure:
    """Puts a motion's skeleton in the T-pose. If the armature's transform mirrors it, its sides swap."""
    body = humanoid_of(motion.skeleton, roles)
    skeleton = standing(motion.skeleton, body, some_poses)
    figure = _squared(TPoseFigure(reposed(skeleton, t_pose_rotations(skeleton, body)), roles, body))
    if np.linalg.det(motion.placement[0, :3, :3]) > 0:
        return figure
    skeleton = reposed(figure.skeleton, np.tile(ACROSS_X, (len(skeleton), 1, 1)))
    roles = with_sides_swapped(roles)
    return TPoseFigure(skeleton, roles, humanoid_of(skeleton, roles))


def _squared(figure: TPoseFigure) -> TPoseFigure:
    """Puts the shoulders right above the hips and square to them, without rotating the neck or limbs."""
    body = figure.body
    for _ in range(3):  # The spine rotates about its base, and not about the hip joints.
        skeleton = figure.skeleton
        hips, shoulders = (rest_joints(skeleton, limbs)[0] for limbs in (body.legs, body.arms))
        lean = rotations.shortest_arc_matrix((shoulders - hips).mean(axis=0), UP)
        twist = rotations.between(reject(lean @ (shoulders[0] - shoulders[1]), UP), LEFT)
        shares = figure.spine_places()[2:]
        twists = rotations.to_matrix(rotations.slerp(rotations.IDENTITY, twist, shares))
        kept = (*body.neck[:1], body.head, *(limb.upper for limb in (*body.arms, *body.legs)))
        own = {skeleton.index(name): np.eye(3) for name in kept if name}
        own |= {figure.pelvis[0]: lean} | dict(zip(figure.spine, twists @ lean, strict=True))
        figure = replace(figure, skeleton=reposed(skeleton, inherited(skeleton, own)))
    return figure


def with_flat_feet(figure: TPoseFigure, motion: Motion, soles: list[Sole]) -> TPoseFigure:
    """Reposes feet and toes as they stand in the clip, which a capture's rest pose seldom shows."""
    skeleton, pose, own = figure.skeleton, forward_kinematics(motion), {}
    for sole in soles:
        foot, toe = (skeleton.index(name) for name in (sole.leg.end, sole.leg.bones[-1]))
        up, ahead = skeleton.rest_axes[foot] @ sole.up, skeleton.rest_heads[toe] - skeleton.rest_heads[foot]
        if angle_between(up, UP) > MAX_FOOT_ERROR:
            continue
        own[foot] = rotations.aligning(up, ahead if sole.leg.digit else FORWARD, UP, FORWARD)
        if sole.leg.digit:
            feet, toes = (pose.axes[:, motion.skeleton.index(name)] for name in sole.leg.bones[2:])
            heights = pose.heads[:, motion.skeleton.index(sole.leg.end), 2]
            lifts = (heights - heights.min()) / max(np.ptp(heights), 1e-9)
            flattest_first = np.argsort(angle_between(transform(feet, sole.up), UP) + lifts)
            flat = flattest_first[: len(lifts) // 10 + 1]
            usual = compose(inverse(feet[flat]), toes[flat]).mean(axis=0)
            rotation = own[foot] @ skeleton.rest_axes[foot] @ usual @ skeleton.rest_axes[toe].T
            own[toe] = rotations.to_matrix(rotations.best_fit(rotation))
    return replace(figure, skeleton=reposed(skeleton, inherited(skeleton, own)))
