"""Names legs by their positions under the body."""

from collections.abc import Sequence

import numpy as np

from ...animation.kinematics import Pose
from ...animation.limb import Limb
from ...animation.skeleton import Skeleton
from ...maths.vectors import UP, Floats, cross, inverse, length, reject, transform, unit
from ..names import side_of
from .chains import Chain

SIGNS = {"Left": 1, "Right": -1, None: 0}
ELONGATED = 1.5  # How many times longer than wide a body is, if its hips alone show which way it lies.


def named_by_position(chains: Sequence[Chain], skeleton: Skeleton, pose: Pose) -> list[Limb]:
    """The chains as limbs, named from the back: "Left", "Right", any "Middle Left" etc., then "Front"."""
    ancestor = (skeleton.common_ancestors(chain.bones[0] for chain in chains) or [0])[-1]
    into_body = inverse(pose.axes[:, ancestor])
    up = unit(transform(into_body, UP).mean(axis=0))

    def level(vectors: Floats) -> Floats:
        """(3,): the mean of (poses, 3) in the body's own axes, seen from above."""
        return reject(transform(into_body, vectors).mean(axis=0), up)

    middle = np.mean([chain.points[:, 0] for chain in chains], axis=0)
    hips, feet = (np.array([level(it.points[:, joint] - middle) for it in chains]) for joint in (0, -1))
    toes = sum(level(it.points[:, -1] - it.points[:, -2]) for it in chains if it.points.shape[1] > 3)
    steps = np.diff(middle, axis=0, append=middle[-1:])
    # Animals go forwards, their toes point that way, and most rigs are modelled facing -Y.
    modelled = reject(skeleton.rest_inverses[ancestor] @ (0, -1, 0), up) * length(hips).max()
    hint = len(steps) * level(steps) + toes / len(chains) + 0.01 * modelled

    positions = hips + 0.5 * (feet - feet.mean(axis=0))
    named_sides = np.array([SIGNS[side_of(skeleton.names[chain.bones[0]])] for chain in chains])
    are_sides_named = named_sides.all() and not named_sides.sum()
    forward = cross(named_sides @ positions, up) if are_sides_named else _along_the_body(hips, up, hint)
    lefts = named_sides > 0 if are_sides_named else positions @ cross(up, forward) > 0
    order, ranked = np.argsort(positions @ forward), []
    for side, own in (("Left", order[lefts[order]]), ("Right", order[~lefts[order]])):
        ranked += [
            (rank, chains[index].as_limb(_name(side, rank, len(own)), skeleton))
            for rank, index in enumerate(own)
        ]
    return [leg for _, leg in sorted(ranked, key=lambda pair: pair[0])]


def _along_the_body(hips: Floats, up: Floats, hint: Floats) -> Floats:
    """(3,): the body's axis, if its hips (legs, 3) show one, pointing the way of the `hint`."""
    _, spreads, axes = np.linalg.svd(hips)
    if len(hips) == 2:
        axis = cross(axes[0], up)
    else:
        axis = axes[0] if spreads[0] > ELONGATED * spreads[1] else unit(hint)
    return np.asarray(axis if axis @ hint >= 0 else -axis)


def _name(side: str, rank: int, count: int) -> str:
    if rank == 0:
        return side
    if rank == count - 1:
        return f"Front {side}"
    return f"Middle {side}" if count == 3 else f"Middle {side} {rank}"
