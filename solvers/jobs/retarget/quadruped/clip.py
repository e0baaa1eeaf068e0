"""Retargets one quadruped's clip: transfers its pose, stands the target on the floor, and locks its contacts."""

from dataclasses import replace

import numpy as np

from ....animation import Motion, forward_kinematics
from ....animation.cycles import Cycle, find_cycle
from ....animation.up_axis import is_on_its_side
from ....character.model import Roles
from ....character.quadruped import quadruped_of
from ....character.stance import Stance, neutral_stance
from ....contacts import Contacts
from ....contacts.comparison import compare
from ....contacts.lock.settings import Ground, Trust
from ....contacts.metrics import ContactGeometry
from ....contacts.sole_fitting import fit_soles
from ....maths.vectors import LEVEL, UP, Flags
from ...footskate import (
    Cleanup,
    ClipAnalysis,
    Floor,
    LockSettings,
    clean_clip,
    find_contacts,
    resolve_settings,
)
from ..clip import LIKE_SIZES, Retargeted
from ..target import _held
from .floor import lifted, on_the_floor, with_ends_raised
from .legs import leg_poses, paw_rotations
from .placing import Figure, goals_for, rotated
from .target import QuadrupedTarget
from .transfer import SourcePoses, transfer_rotations


def retarget_quadruped(
    motion: Motion,
    roles: Roles,
    contacts: Contacts | None,
    target: QuadrupedTarget,
    ground: Ground | None = None,
    trust: Trust = Trust.STORED,
) -> Retargeted:
    """Retargets a motion as `retarget` does a humanoid's. `contacts` must name the legs as `roles` does."""
    animal = quadruped_of(motion.skeleton, roles)
    rest = replace(
        Motion.at_rest(motion.skeleton, 1, 1), scales=motion.scales[:1], placement=motion.placement[:1]
    )
    stance = neutral_stance(animal, rest, lambda: motion)
    legs = stance.animal.body.legs
    cycle, trust = find_cycle(motion, legs, animal.trunk[0]), trust if contacts else Trust.GUESSED
    contacts = contacts or find_contacts(ClipAnalysis(motion, motion, fit_soles(motion, legs), (), cycle))
    contacts = contacts.renamed({a.name: b.name for a, b in zip(legs, target.body.legs, strict=True)})
    planted = np.transpose([contacts.of(leg.name) for leg in target.body.legs])

    scale = _height(target.stance) / _height(stance)
    ground = ground if LIKE_SIZES[0] < scale < LIKE_SIZES[1] else None
    cycle = None if ground else cycle
    padded, phases = (cycle.repeated(motion), cycle.phases) if cycle else (motion, np.arange(len(motion)))
    before = _transferred(padded, stance, target, None if ground else scale, planted[phases])
    before = before[cycle.middle] if cycle else before

    geometry = ContactGeometry.fitted(before, target.body, target.skin)
    cleanup = _lock_contacts(before, geometry, contacts, cycle, ground, trust)
    after = cleanup.motion if ground else _out_of_the_floor(cleanup.motion, target, cycle)
    after = cycle.closed(after) if cycle else after
    cleanup = replace(cleanup, motion=after, comparison=compare(before, after, geometry))
    lies_down = not planted.any() and is_on_its_side(motion, legs)
    return Retargeted(cleanup, scale, lies_down, is_cycle=cycle is not None, is_on_ground=ground is not None)


def _height(stance: Stance) -> float:
    """The mean height of the hip and shoulder joints over the balls, which sets the length of a stride."""
    return float(np.linalg.norm(stance.tops(stance.pose) - stance.balls(stance.pose), axis=2).mean())


def _transferred(
    motion: Motion, stance: Stance, target: QuadrupedTarget, scale: float | None, planted: Flags
) -> Motion:
    """The target in the source's poses on Z = 0 or, without a `scale`, on the source's own path and ground."""
    source, own = SourcePoses(stance, forward_kinematics(motion)), target.stance
    still = _held(replace(own.motion, placement=target.rest.placement), len(motion), motion.rate)
    trunk = rotated(still, own, transfer_rotations(source, own, scale or 1))
    figure = Figure(own, trunk, [leg_poses(source, own, leg) for leg in range(4)], paw_rotations(source, own))
    if scale is None:
        goals = figure.within_reach(goals_for(source, own, 1, np.zeros(3)), planted)
        trunk = figure.placed(goals)
        return figure.reaching(trunk, figure.balls_for(trunk, goals))
    shift = target.rest.placement[0, :3, 3] * LEVEL - scale * _floor_height(source, planted) * UP
    goals = figure.within_reach(goals_for(source, own, scale, shift), planted)
    return with_ends_raised(on_the_floor(figure, goals, target, planted), target)


def _floor_height(source: SourcePoses, planted: Flags) -> float:
    """The height of the source's lowest plants, or of its lowest feet or girdles if it has none."""
    stance = source.stance
    heights = stance.balls(source.pose)[..., 2] - stance.balls(stance.pose)[..., 2]
    lowest = np.hstack([heights, stance.tops(source.pose)[..., 2]]).min(axis=1)
    return float(np.quantile(heights[planted] if planted.any() else lowest, 0.1))


def _lock_contacts(
    motion: Motion,
    geometry: ContactGeometry,
    contacts: Contacts,
    cycle: Cycle | None,
    ground: Ground | None,
    trust: Trust,
) -> Cleanup:
    """Locks the feet. Plants are revised only if holding them all does harm."""
    clip = ClipAnalysis(motion, motion, geometry.soles, (), cycle)
    settings = LockSettings(ground=ground) if ground else LockSettings(floor=Floor.HEIGHT)
    settings = resolve_settings(clip, contacts, replace(settings, keep_path=True))
    cleanup = clean_clip(clip, contacts, settings, Trust.STATED)
    if trust is Trust.STATED or not cleanup.comparison.harms:
        return cleanup
    return clean_clip(clip, contacts, settings, trust)


def _out_of_the_floor(motion: Motion, target: QuadrupedTarget, cycle: Cycle | None) -> Motion:
    """Clears the floor again, since the lock lowers the body for a foot that is out of reach."""
    cleared = lifted(with_ends_raised(cycle.repeated(motion) if cycle else motion, target), target)
    return cleared[cycle.middle] if cycle else cleared
