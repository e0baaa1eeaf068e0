"""Shares the twist of a limb's segment among the bones that lie along it."""

from collections.abc import Collection

import numpy as np

from ...animation.skeleton import Skeleton
from ...character.names import is_helper, is_twist
from ...maths import rotations, signals
from ...maths.vectors import Floats, dot, length, reject, unit

OFF_THE_LINE, NAMED_OFF_THE_LINE = 0.02, 0.2  # Shares of the segment's length.
BARE_FOREARM = 0.5  # With no twist bone, the wrist and the elbow share the creasing.
FADING = np.radians(140)


def twist_shares(
    skeleton: Skeleton, start: int, end: int, ends_in_hinge: bool, taken: Collection[int]
) -> dict[int, float]:
    """Maps each bone not `taken` to its share of a segment's twist, from 0 at `start` to 1 at `end`."""
    positions = _positions_along(skeleton, start, end)
    chain = [bone for bone in skeleton.ancestry(end)[:-1] if bone >= start]
    beside = {bone: position for bone, position in positions.items() if bone not in (*chain, *taken)}
    if ends_in_hinge:  # The parent of the elbow or knee must have all of it.
        return beside | dict(zip(chain[::-1], np.linspace(1, 0, len(chain)).tolist(), strict=True))
    # A twist bone that starts at the elbow covers the whole forearm.
    beside = {bone: position if position > 0.1 else BARE_FOREARM for bone, position in beside.items()}
    return {start: 0.0} | beside | {bone: positions.get(bone, 0.5) for bone in chain[1:]}


def twist_angle(before: Floats, after: Floats, axis: Floats) -> Floats:
    """(frames,): the twist from one rotation (frames, 4) to another, about an `axis` (3,) of the T-pose.

    It fades toward 180°, where its sign is in doubt and a share of it would jump.
    """
    relative = rotations.multiply(rotations.conjugate(before), after)
    angle = 2 * np.arctan2(
        dot(relative[:, 1:], axis) * np.copysign(1, relative[:, 0]), np.abs(relative[:, 0])
    )
    return np.asarray(angle * (1 - signals.ease(np.abs(angle), FADING, np.pi)))


def _positions_along(skeleton: Skeleton, start: int, end: int) -> dict[int, float]:
    """How far along the segment each bone that could be a twist bone starts."""
    offsets = skeleton.rest_heads - skeleton.rest_heads[start]
    size, direction = length(offsets[end]), unit(offsets[end])
    positions, strays = dot(offsets, direction) / size, length(reject(offsets, direction)) / size

    def could_twist(bone: int) -> bool:
        name = skeleton.names[bone]
        if is_twist(name):
            return bool(strays[bone] < NAMED_OFF_THE_LINE)
        return bool(strays[bone] < OFF_THE_LINE and 0.1 < positions[bone] < 0.9) and not is_helper(name)

    bones = set(skeleton.subtrees([start])[1:]).difference(skeleton.subtrees([end]))
    return {bone: float(np.clip(positions[bone], 0, 1)) for bone in sorted(bones) if could_twist(bone)}
