"""Transfers the rotations of the trunk, neck, tail and girdles, as changes from each neutral stance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....animation import Pose, rotation_of
from ....character.quadruped import QUADRUPED_ROLES
from ....character.stance import Stance
from ....character.t_pose import FORWARD
from ....maths import rotations, signals
from ....maths.vectors import TINY, Floats, angle_between, compose, inverse, length
from ..transfer import GlobalRotations, along_chain

STRAIGHT_OUT, FAR_SWING = np.radians(15), np.radians([0, 80])  # Of a tail: from the level, and its carriage.


@dataclass(frozen=True, eq=False)
class SourcePoses:
    """A clip's `pose`, and the `stance` of its animal."""

    stance: Stance
    pose: Pose

    def rotation(self, bone: int) -> Floats:
        """(frames, 4): the bone's global rotation relative to the stance."""
        return rotation_of(compose(self.pose.axes[:, bone], inverse(self.stance.pose.axes[0, bone])))


def transfer_rotations(source: SourcePoses, target: Stance, scale: float) -> GlobalRotations:
    """The rotations of all but the legs. `scale` takes the source's lengths to the target's."""
    theirs, own = source.stance.animal, target.animal
    result = _along(source, *_trunk_positions(source.stance), *_trunk_positions(target))
    result[own.root] = result[own.trunk[0]]
    if theirs.neck and own.neck:
        chest = theirs.skeleton.parents[theirs.neck[0]]
        positions = np.insert(_positions(source.stance, theirs.neck), 0, 0)
        result |= _along(source, [chest, *theirs.neck], positions, own.neck, _positions(target, own.neck))
    if theirs.tail and own.tail:
        result |= _tail(source, target)
    result |= _girdles(source, target, scale, result)
    for role in set(own.roles).intersection(theirs.roles).difference(QUADRUPED_ROLES):
        result[own.skeleton.index(own.roles[role])] = source.rotation(
            theirs.skeleton.index(theirs.roles[role])
        )
    return result


def _along(
    source: SourcePoses, theirs: Sequence[int], positions: Floats, own: Sequence[int], wanted: Floats
) -> GlobalRotations:
    """Gives each of the target's bones the source's rotation at the same position along a chain."""
    chain = [source.rotation(bone) for bone in theirs]
    return {bone: along_chain(chain, positions, at) for bone, at in zip(own, wanted, strict=True)}


def _trunk_positions(stance: Stance) -> tuple[list[int], Floats]:
    """The trunk's bones from back to front, and their middles: 0 if it bears the hips, 1 if the shoulders."""
    animal, heads, (hips, shoulders) = stance.animal, stance.pose.heads[0], stance.girdles(stance.pose)[0]
    along, positions = (heads - hips) @ FORWARD / ((shoulders - hips) @ FORWARD), {}
    for bone in animal.trunk:
        children = [it for it in animal.trunk if animal.skeleton.parents[it] == bone] or [bone]
        positions[bone] = float(np.clip((along[bone] + along[children].mean()) / 2, 0.01, 0.99))
    hind, fore = animal.girdle_parents
    positions |= {hind: 0.0, fore: 1.0} if hind != fore else {hind: 0.5}
    bones = sorted(positions, key=positions.__getitem__)
    return bones, np.array([positions[bone] for bone in bones])


def _positions(stance: Stance, chain: list[int]) -> Floats:
    """The middle of each bone along a chain, from 0 to 1. The last is at 1."""
    ends = np.cumsum([0, *length(np.diff(stance.pose.heads[0, chain], axis=0))])
    return np.append((ends[1:] + ends[:-1]) / 2 / max(ends[-1], TINY), 1)


def _tail(source: SourcePoses, target: Stance) -> GlobalRotations:
    """The tail keeps its own carriage, but points as the source's where that swings far, as when it hangs.

    One that was modelled straight out has no carriage. On the source, its mean in the clip stands for that.
    """
    theirs, own = source.stance.animal.tail, target.animal.tail
    positions, wanted = _positions(source.stance, theirs), _positions(target, own)
    carried, steps = (np.diff(it.pose.heads[0, it.animal.tail], axis=0) for it in (source.stance, target))
    rump, chain = source.rotation(source.stance.animal.girdle_parents[0]), list(map(source.rotation, theirs))
    # A twist hardly shows on the source, but would swing a tail that points elsewhere.
    for index, step in enumerate([*carried, *carried[-1:]]):
        swing = rotations.between(rotations.rotate(rump, step), rotations.rotate(chain[index], step))
        chain[index] = rotations.multiply(swing, rump)
    result = {bone: along_chain(chain, positions, at) for bone, at in zip(own, wanted, strict=True)}
    if not (len(carried) and len(steps)):
        return result
    aims = np.transpose([np.interp(wanted, positions[:-1], part) for part in carried.T])
    for bone, alike in zip(own, rotations.between(np.vstack([steps, steps[-1:]]), aims), strict=True):
        local, pointing = rotations.difference(rump, result[bone]), rotations.multiply(result[bone], alike)
        if _is_straight_out(carried):
            local = rotations.multiply(
                local, rotations.conjugate(rotations.best_fit(rotations.to_matrix(local).mean(axis=0)))
            )
        share = signals.ease(length(rotations.to_rotation_vector(local)), *FAR_SWING)
        carriage = rotations.multiply(rump, local)
        result[bone] = pointing if _is_straight_out(steps) else rotations.slerp(carriage, pointing, share)
    return result


def _is_straight_out(steps: Floats) -> bool:
    return bool(len(steps) and (angle_between(steps, -FORWARD) < STRAIGHT_OUT).all())


def _girdles(source: SourcePoses, target: Stance, scale: float, trunk: GlobalRotations) -> GlobalRotations:
    """Rotates shoulder blades as the source's, but a longer one only so far that its joint moves alike."""
    result = {}
    for theirs, own in zip(source.stance.legs, target.legs, strict=True):
        if theirs.girdle is None or own.girdle is None:
            continue
        sizes = [
            float(length(stance.pose.heads[0, leg.segments[0]] - stance.pose.heads[0, leg.girdle]))
            for stance, leg in ((source.stance, theirs), (target, own))
        ]
        parent = source.rotation(source.stance.animal.skeleton.parents[theirs.girdle])
        local = rotations.difference(parent, source.rotation(theirs.girdle))
        local = rotations.slerp(rotations.IDENTITY, local, min(scale * sizes[0] / max(sizes[1], TINY), 1))
        result[own.girdle] = rotations.multiply(trunk[target.animal.skeleton.parents[own.girdle]], local)
    return result
