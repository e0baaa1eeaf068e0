"""A humanoid in the T-pose, where the bones of any two can be compared whatever their axes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...animation import Motion, Skeleton, forward_kinematics, rest_joints, rest_length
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
class TPose:
    """A humanoid whose `skeleton` rests in the T-pose, in the units of armature space."""

    skeleton: Skeleton
    roles: Roles
    body: Character

    def bone(self, role: str) -> int:
        return self.skeleton.index(self.roles[role])

    @property
    def leg_length(self) -> float:
        return rest_length(self.skeleton, self.body.legs)

    @property
    def pelvis(self) -> list[int]:
        """The hips, and any descendants that are ancestors of both legs. They rotate as one."""
        ancestors = self.skeleton.common_ancestors(self.skeleton.index(leg.upper) for leg in self.body.legs)
        return ancestors[ancestors.index(self.skeleton.index(self.body.pelvis)) :]

    @property
    def spine(self) -> list[int]:
        return [bone for bone in map(self.skeleton.index, self.body.spine) if bone not in self.pelvis]

    @property
    def girdles(self) -> Floats:
        """(2, 2, 3): the hip joints and the shoulder joints, each left then right."""
        return np.array([rest_joints(self.skeleton, limbs)[0] for limbs in (self.body.legs, self.body.arms)])

    def spine_positions(self) -> Floats:
        """(spine + 2,): where on the trunk, from 0 to 1, the pelvis and the spine's bones start and end."""
        hips, shoulders = self.girdles.mean(axis=1)[:, 2]
        heights = np.array([hips, *self.skeleton.rest_heads[self.spine, 2], shoulders])
        return np.asarray(np.maximum.accumulate(np.clip((heights - hips) / (shoulders - hips), 0, 1)))


def t_pose_of(motion: Motion, roles: Roles, some_poses: Callable[[], Motion | None]) -> TPose:
    """Puts a motion's skeleton in the T-pose. If the armature's transform mirrors it, its sides swap."""
    body = humanoid_of(motion.skeleton, roles)
    skeleton = standing(motion.skeleton, body, some_poses)
    t_pose = _with_square_shoulders(TPose(reposed(skeleton, t_pose_rotations(skeleton, body)), roles, body))
    if np.linalg.det(motion.placement[0, :3, :3]) > 0:
        return t_pose
    skeleton = reposed(t_pose.skeleton, np.tile(ACROSS_X, (len(skeleton), 1, 1)))
    roles = with_sides_swapped(roles)
    return TPose(skeleton, roles, humanoid_of(skeleton, roles))


def _with_square_shoulders(t_pose: TPose) -> TPose:
    """Puts the shoulders right above the hips and square to them, without rotating the neck or limbs."""
    body = t_pose.body
    for _ in range(3):  # The spine rotates about its base, and not about the hip joints.
        skeleton = t_pose.skeleton
        hips, shoulders = t_pose.girdles
        lean = rotations.shortest_arc_matrix((shoulders - hips).mean(axis=0), UP)
        twist = rotations.between(reject(lean @ (shoulders[0] - shoulders[1]), UP), LEFT)
        shares = t_pose.spine_positions()[2:]
        twists = rotations.to_matrix(rotations.slerp(rotations.IDENTITY, twist, shares))
        kept = (*body.neck[:1], body.head, *(limb.upper for limb in (*body.arms, *body.legs)))
        own = {skeleton.index(name): np.eye(3) for name in kept if name}
        own |= {t_pose.pelvis[0]: lean} | dict(zip(t_pose.spine, twists @ lean, strict=True))
        t_pose = replace(t_pose, skeleton=reposed(skeleton, inherited(skeleton, own)))
    return t_pose


def with_flat_feet(t_pose: TPose, motion: Motion, soles: list[Sole]) -> TPose:
    """Reposes feet and toes as they stand in the clip, which a capture's rest pose seldom shows."""
    skeleton, pose, own = t_pose.skeleton, forward_kinematics(motion), {}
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
    return replace(t_pose, skeleton=reposed(skeleton, inherited(skeleton, own)))
