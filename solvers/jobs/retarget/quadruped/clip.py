"""Retargets a quadruped's clip: transfers its pose, stands the target on the floor, and holds its plants."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ....animation import HUMAN_LEG, Motion, forward_kinematics, limb_length
from ....animation.cycles import Cycle, find_cycle
from ....animation.up_axis import is_on_its_side
from ....character.model import Roles
from ....character.quadruped import quadruped_of
from ....character.stance import Stance, neutral_stance
from ....contacts import Contacts
from ....contacts.comparison import WORSE_SLIDE, Comparison
from ....contacts.floor import SMALLEST_STAIR
from ....contacts.lock.clip import Locked, covering_plants, judged
from ....contacts.lock.guard import mend
from ....contacts.lock.root import find_stances
from ....contacts.lock.settings import Ground, Trust
from ....contacts.metrics import ContactGeometry, Flaws, measure
from ....contacts.sole_fitting import fit_soles
from ....contacts.soles import MIN_FRAMES, Sole, track_feet
from ....maths.vectors import LEVEL, UP, Flags, Floats, length
from ...footskate import Cleanup, ClipAnalysis, Floor, LockSettings, clean_clip, find_contacts
from ..clip import LIKE_SIZES, Retargeted
from ..copies import copied, size_as_a_copy
from .floor import on_their_soles
from .holding import Draft, planted_feet
from .placing import figure_of, goals_for
from .target import QuadrupedTarget
from .transfer import SourcePoses


@dataclass(frozen=True, eq=False)
class _Source:
    """The clip, padded with its repeats if it is a `cycle`, and what was found in it."""

    motion: Motion
    stance: Stance
    soles: list[Sole]
    contacts: Contacts
    cycle: Cycle | None

    @cached_property
    def poses(self) -> SourcePoses:
        return SourcePoses(self.stance, forward_kinematics(self.motion))

    @cached_property
    def planted(self) -> Flags:
        return planted_feet(self.contacts, self.stance)


def retarget_quadruped(
    motion: Motion,
    roles: Roles,
    contacts: Contacts | None,
    target: QuadrupedTarget,
    ground: Ground | None = None,
    trust: Trust = Trust.STORED,
) -> Retargeted:
    """Retargets a motion as `retarget` does a humanoid's. `contacts` must name the legs as `roles` does."""
    rest = replace(
        Motion.at_rest(motion.skeleton, 1, 1), scales=motion.scales[:1], placement=motion.placement[:1]
    )
    stance = neutral_stance(quadruped_of(motion.skeleton, roles), rest, lambda: motion)
    legs, scale = stance.animal.body.legs, _height(target.stance) / _height(stance)
    ground = ground if LIKE_SIZES[0] < scale < LIKE_SIZES[1] else None
    soles, cycle = (
        fit_soles(motion, legs),
        None if ground else find_cycle(motion, legs, stance.animal.trunk[0]),
    )
    trust = trust if contacts else Trust.GUESSED
    contacts = contacts or find_contacts(ClipAnalysis(motion, motion, soles, (), cycle))
    cycle = cycle and covering_plants(cycle, contacts)
    padded = (cycle.repeated(motion), contacts[cycle.phases]) if cycle else (motion, contacts)
    source = _Source(padded[0], stance, soles, padded[1], cycle)
    contacts = contacts.renamed({a.name: b.name for a, b in zip(legs, target.body.legs, strict=True)})

    if not ground and (copy := _as_a_copy(motion, roles, target)):
        flaws = measure(copy, ContactGeometry.fitted(copy, target.body, target.skin))
        cleanup = judged(flaws, Locked(copy), contacts, LockSettings())
        return Retargeted(cleanup, scale, False, cycle is not None, is_on_ground=False, is_copy=True)
    if ground:
        cleanup = _on_ground(source, target, contacts, ground)
    else:
        cleanup = _hold_plants(_on_floor(source, target, scale), contacts, trust)
    lies_down = not source.planted.any() and is_on_its_side(motion, legs)
    return Retargeted(cleanup, scale, lies_down, is_cycle=cycle is not None, is_on_ground=ground is not None)


def _as_a_copy(motion: Motion, roles: Roles, target: QuadrupedTarget) -> Motion | None:
    """The source's own channels, if the target is a copy of its skeleton and is mapped alike."""
    size = roles == target.stance.animal.roles and size_as_a_copy(motion.skeleton, target.rest.skeleton)
    return copied(motion, target.rest, target.body.legs, size) if size else None


def _height(stance: Stance) -> float:
    """The mean distance from the hip and shoulder joints to the balls, which sets the length of a stride."""
    return float(length(stance.tops(stance.pose) - stance.balls(stance.pose)).mean())


def _on_floor(source: _Source, target: QuadrupedTarget, scale: float) -> Draft:
    """Puts the target on the source's path, scaled and from its own origin, with its plants on Z = 0."""
    stairs = _stairs(source)
    shift = target.rest.placement[0, :3, 3] * LEVEL - scale * _floor_height(source, stairs) * UP
    figure = figure_of(source.poses, target, scale, source.planted, source.motion.rate)
    goals = on_their_soles(figure, goals_for(source.poses, target.stance, scale, shift), scale * stairs)
    return Draft(figure, goals, source.planted, source.cycle)


def _stairs(source: _Source) -> Floats:
    """(frames, 4): how far each plant is above the lowest floor."""
    feet, stairs = track_feet(source.motion, source.soles), np.zeros(source.planted.shape)
    for it in find_stances(feet, source.contacts, LockSettings(floor=Floor.HEIGHT)):
        stairs[it.frames, it.foot] = it.ground - feet.each[it.foot].thickness
    # One paw that sinks while the others stand has only gone through the floor.
    lowest = np.sort(np.where(source.planted, stairs, np.inf).min(axis=0))
    stairs -= lowest[1] if np.isfinite(lowest[1]) else 0
    return np.where(stairs > SMALLEST_STAIR * feet.leg_length, stairs, 0)


def _floor_height(source: _Source, stairs: Floats) -> float:
    """The height of the source's lowest floor or, if it has no plants, of its lowest feet or girdles."""
    stance, pose = source.stance, source.poses.pose
    heights = stance.balls(pose)[..., 2] - stance.balls(stance.pose)[..., 2]
    if source.planted.any():
        return float(np.median((heights - stairs)[source.planted]))
    return float(np.quantile(np.hstack([heights, stance.tops(pose)[..., 2]]).min(axis=1), 0.1))


def _hold_plants(draft: Draft, contacts: Contacts, trust: Trust) -> Cleanup:
    """Holds the feet still. Plants are revised only if that does harm, or if guessed ones leave slide."""
    target, transferred = draft.figure.target, draft.cropped(draft.motion)
    before = measure(transferred, ContactGeometry.fitted(transferred, target.body, target.skin), floor=0)
    settings = LockSettings(
        floor=Floor.HEIGHT, keep_path=True, period=draft.cycle.lap if draft.cycle else None
    )
    lock = partial(draft.locked, before.geometry.soles)
    cleanup = judged(before, lock(contacts, settings), contacts, settings)
    is_guessed, harms = trust is Trust.GUESSED, cleanup.comparison.harms
    if trust is Trust.STATED or not (harms or (is_guessed and cleanup.comparison.after.slide > WORSE_SLIDE)):
        return _by_its_skin(cleanup, target)
    mended = mend(before, lock, contacts, settings, is_guessed)
    return min((_by_its_skin(it, target) for it in (cleanup, mended)), key=_flaws)


def _by_its_skin(cleanup: Cleanup, target: QuadrupedTarget) -> Cleanup:
    """Measures penetration on the whole skin and Z = 0, where the metrics estimate soles and their floors."""

    def exact(flaws: Flaws) -> Flaws:
        to_human = HUMAN_LEG / limb_length(flaws.motion, target.body.legs)
        lowest = np.broadcast_to(to_human * target.hull.lowest(flaws.motion)[:, None], flaws.lowest.shape)
        return replace(flaws, lowest=lowest, floors=np.zeros(lowest.shape))

    return replace(
        cleanup, comparison=Comparison(exact(cleanup.comparison.before), exact(cleanup.comparison.after))
    )


def _flaws(cleanup: Cleanup) -> float:
    """The worst slide, penetration and pop together, so that no long slide is left to spare a slight pop."""
    comparison = cleanup.comparison
    return comparison.after.slide + comparison.after.penetration + comparison.pop.size


def _on_ground(source: _Source, target: QuadrupedTarget, contacts: Contacts, ground: Ground) -> Cleanup:
    """Puts the target on the source's own path, and lands its plants on the ground."""
    figure = figure_of(source.poses, target, 1, source.planted, source.motion.rate)
    goals = figure.within_reach(goals_for(source.poses, target.stance, 1, np.zeros(3)))
    motion = figure.posed(goals)
    # On a slope, the clip would show fore and hind paws as of different heights.
    standing = target.stance.motion[np.zeros(MIN_FRAMES, int)]
    clip = ClipAnalysis(
        motion, motion, ContactGeometry.fitted(standing, target.body, target.skin).soles, (), None
    )
    return clean_clip(clip, contacts, LockSettings(ground=ground, keep_path=True))
