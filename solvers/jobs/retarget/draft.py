"""A retarget's closed-form steps: the rotations, standing on the floor, and locking the feet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...animation import Limb, Motion, forward_kinematics, moved, only_bones, posed
from ...animation.cycles import Cycle, find_cycle
from ...character.model import Roles
from ...character.pelvis import find_pelvis
from ...character.roles import SIDES
from ...contacts import Contacts
from ...contacts.comparison import WORSE_HOVER
from ...contacts.lock.remedies import remedied
from ...contacts.lock.root import find_stances, height_correction, with_height_corrected
from ...contacts.lock.settings import Ground, Trust
from ...contacts.metrics import VISIBLE_SLIDE
from ...contacts.sole_fitting import fit_soles
from ...contacts.sole_vertices import with_sole_vertices
from ...contacts.soles import Feet, Sole, track_feet
from ...maths import rotations, signals
from ...maths.vectors import LEVEL, UP, Floats, Indices, compose, inverse, length, scaled
from ..footskate import (
    Cleanup,
    ClipAnalysis,
    Floor,
    LockSettings,
    clean_clip,
    find_contacts,
    resolve_settings,
)
from .adjustments import Adjustments, adjusted, relaxed_fingers
from .t_pose import TPose, t_pose_of, with_flat_feet
from .target import TargetCharacter
from .transfer import transfer_rotations

LOW_HAND = (
    0.1,
    0.3,
)  # Leg lengths above the feet: where a relaxed hand lies flat, and where it is fully curled.
# In leg lengths: a person's foot is 0.3 long, and a leg steps where its ankle is this far below its hip.
LARGE_FOOT, STEPPING = 0.4, (0.3, 0.6)
LOWEST_STAIR = 0.05
WIDE_HIPS = 0.08, 0.16  # Leg lengths by which a hip joint is farther out than the source's.
SHIFTING_SECONDS, RETURNING_SECONDS = 0.05, 1.0  # From one leg to the other, and back to the source's path.


class Source(NamedTuple):
    """The clip that is retargeted, and what was found in it."""

    motion: Motion
    t_pose: TPose
    soles: Sequence[Sole]
    feet: Feet
    contacts: Contacts
    cycle: Cycle | None


@dataclass(frozen=True, eq=False)
class Posing:
    """The target's motion so far. Only the `legs` and their ancestors change after the `transferred` pose."""

    target: TargetCharacter
    transferred: Motion
    legs: ClipAnalysis

    @classmethod
    def of(cls, target: TargetCharacter, transferred: Motion, cycle: Cycle | None) -> "Posing":
        legs = _only_legs(transferred, target.body.legs)
        return cls(
            target, transferred, ClipAnalysis(legs, legs, fit_soles(legs, target.body.legs), (), cycle)
        )

    @cached_property
    def motion(self) -> Motion:
        return self.target.with_followers(self.transferred.including(self.legs.motion))

    @cached_property
    def feet(self) -> Feet:
        return track_feet(self.legs.motion, self.legs.soles)

    def skinned_soles(self) -> Sequence[Sole]:
        """The soles, refitted to the skin if there is one."""
        skin, legs = self.target.skin, self.legs
        return with_sole_vertices(legs.motion, legs.soles, skin) if skin else legs.soles

    def with_legs(self, motion: Motion) -> "Posing":
        return replace(self, legs=replace(self.legs, motion=motion, own=motion))

    def moved(self, offsets: Floats) -> "Posing":
        """Translates the pelvis, or its nearest unconnected ancestor, by `offsets` (frames, 3)."""
        skeleton = self.legs.motion.skeleton
        ancestry = skeleton.ancestry(skeleton.index(self.target.body.pelvis))
        free = [bone for bone in ancestry if not skeleton.inheritance[bone].connected]
        return self.with_legs(moved(self.legs.motion, free[-1], offsets))


def analyse_source(motion: Motion, roles: Roles, contacts: Contacts | None) -> Source:
    """Finds a clip's T-pose, soles and cycle, and its contacts unless they are given."""
    t_pose = t_pose_of(motion, roles, lambda: motion)
    legs = t_pose.body.legs
    soles, cycle = fit_soles(motion, legs), find_cycle(motion, legs, find_pelvis(motion.skeleton, legs))
    if contacts:  # A mirrored armature's sides are swapped in its T-pose.
        sides = {leg.name: "Left" if leg.upper == roles["Left Thigh"] else "Right" for leg in legs}
        contacts = contacts.renamed(sides)
    else:
        part = _only_legs(motion, legs) if cycle else motion
        contacts = find_contacts(ClipAnalysis(part, part, soles, (), cycle))
    t_pose = with_flat_feet(t_pose, motion, soles) if contacts.planted.any() else t_pose
    return Source(motion, t_pose, soles, track_feet(motion, soles), contacts, cycle)


def transfer_pose(source: Source, target: TargetCharacter, adjustments: Adjustments) -> Posing:
    """Gives the target the source's global rotations, as adjusted. Its pelvis stays where it rests."""
    motion, unstretch = source.motion, inverse(target.stretch)
    known = transfer_rotations(motion, source.t_pose, target.t_pose, unstretch, target.taken)
    if adjustments.relaxes_hands:
        known |= relaxed_fingers(known, target.t_pose, _curls(source))
    known = adjusted(known, target.t_pose, adjustments)
    return Posing.of(target, target.motion_of(known, len(motion), motion.rate), source.cycle)


def _curls(source: Source) -> dict[str, Floats]:
    """By side, how far (frames,) a relaxed hand is curled. One that may be on the floor is not."""
    heads, feet = forward_kinematics(source.motion).heads, source.feet
    heights = (heads[:, source.t_pose.bone(f"{side} Hand"), 2] - _lowest_ball(feet) for side in SIDES)
    return {
        side: signals.ease(it / feet.leg_length, *LOW_HAND) for side, it in zip(SIDES, heights, strict=True)
    }


def _only_legs(motion: Motion, legs: Sequence[Limb]) -> Motion:
    return only_bones(motion, (motion.skeleton.index(leg.bones[-1]) for leg in legs))


def put_on_floor(posing: Posing, path: Floats) -> tuple[Posing, LockSettings]:
    """Puts the pelvis on a `path` (frames, 3), which is raised or lowered to have the soles on Z = 0."""
    target, skeleton, soles = posing.target, posing.target.t_pose.skeleton, posing.legs.soles
    offsets = path - posing.feet.pelvis
    foot, toe = (skeleton.index(name) for name in (soles[0].leg.end, soles[0].leg.bones[-1]))
    ball = skeleton.rest_heads[toe] + skeleton.rest_axes[toe] @ soles[0].ball
    ball_height = (target.ankle_height + ball[2] - skeleton.rest_heads[foot, 2]) * target.stretch[2, 2]
    offsets += UP * (ball_height - np.quantile(_lowest_ball(posing.feet) + offsets[:, 2], 0.1))
    floor = ball_height - np.mean([sole.thickness for sole in soles])
    return posing.moved(offsets), LockSettings(floor=Floor.HEIGHT, floor_height=float(floor))


def at_the_sources_levels(
    posing: Posing, source: Source, settings: LockSettings
) -> tuple[Posing, LockSettings]:
    """Raises and lowers the body to stand as the source does: on one floor, or on its stairs, scaled.

    On other proportions a crouch has its feet at another height than a stand, which would pass for a stair.
    """
    own, source, frames = _among_repeats(posing, source)
    theirs = find_stances(source.feet, source.contacts, LockSettings())
    if not theirs:
        return posing, settings
    lowest = [min((it.ground for it in theirs if it.foot == foot), default=0) for foot in range(2)]
    rises = np.array([it.ground - lowest[it.foot] for it in theirs]) / source.feet.leg_length
    if not (is_level := bool(rises.max() < LOWEST_STAIR)):
        rises = (
            np.array([it.ground for it in theirs]) - min(it.ground for it in theirs)
        ) / source.feet.leg_length
    floor = settings.floor_height + np.mean([foot.thickness for foot in own.each])
    stances = [
        replace(it, ground=floor + rise * own.leg_length * (not is_level))
        for it, rise in zip(theirs, rises, strict=True)
    ]
    rise = height_correction(own, stances)[frames]
    return posing.moved(scaled(UP, rise)), replace(settings, is_level=is_level)


def _among_repeats(posing: Posing, source: Source) -> tuple[Feet, Source, Indices | slice]:
    """The target's feet and the source, padded if they are a cycle, and which frames are the clip's."""
    if not (cycle := source.cycle):
        return posing.feet, source, slice(None)
    legs = cycle.repeated(_only_legs(source.motion, source.t_pose.body.legs))
    source = source._replace(feet=track_feet(legs, source.soles), contacts=source.contacts[cycle.phases])
    return track_feet(cycle.repeated(posing.legs.motion), posing.legs.soles), source, cycle.one_repeat


def put_on_ground(posing: Posing, source: Source, ground: Ground) -> tuple[Posing, LockSettings]:
    """Puts the pelvis on the source's own path, raised so that the feet are about as high as the source's."""
    own, theirs = (feet.pelvis[:, 2] - _lowest_ball(feet) for feet in (posing.feet, source.feet))
    offsets = source.feet.pelvis - posing.feet.pelvis + UP * np.median(own - theirs)
    return posing.moved(offsets), LockSettings(ground=ground)


def _lowest_ball(feet: Feet) -> Floats:
    """(frames,): the height of the lower foot's ball."""
    return np.asarray(np.min([foot.ball[:, 2] for foot in feet.each], axis=0))


def pivoting(posing: Posing, source: Source) -> Floats:
    """(frames, 3): the offsets by which hips far wider than the source's turn about the leg that stands."""
    own, source, frames = _among_repeats(posing, source)
    theirs = source.feet
    wider = (own.each[0].hip - own.pelvis) / own.leg_length - (
        theirs.each[0].hip - theirs.pelvis
    ) / theirs.leg_length
    left, right = (1.0 * source.contacts.of(foot.leg.name) for foot in theirs.each)
    share = own.leg_length * signals.ease(length(wider[:1]), *WIDE_HIPS)
    if not share.any():
        return np.zeros_like(wider[frames])
    steps = scaled(
        np.gradient(wider * LEVEL, axis=0), signals.smooth(right - left, SHIFTING_SECONDS * own.rate)
    )
    offsets = share * np.cumsum(steps, axis=0)
    return np.asarray(offsets - signals.smooth(offsets, RETURNING_SECONDS * own.rate))[frames]


def with_large_feet_levelled(posing: Posing, soles: Sequence[Sole]) -> Posing:
    """Tilts a foot that is large for its leg less as it steps, or its heel and toes would bend the knee."""
    motion, axes = posing.legs.motion, {}
    feet = track_feet(motion, soles)
    for foot in feet.each:
        size = signals.median(length(foot.tip - foot.heel)) / feet.leg_length
        if size > LARGE_FOOT:
            tilt = rotations.to_rotation_vector(rotations.between(foot.up, UP))
            is_below = signals.ease((foot.hip - foot.ankle)[:, 2] / feet.leg_length, *STEPPING)
            is_down = 1 - signals.ease(length(tilt), np.pi / 3, np.pi / 1.5)
            share = max(1 - (LARGE_FOOT / size) ** 2, 0) * is_below * is_down
            levelling = rotations.to_matrix(rotations.from_rotation_vector(scaled(tilt, share)))
            axes[motion.skeleton.index(foot.leg.end)] = compose(levelling, foot.axes)
    return posing.with_legs(posed(motion, axes=axes)) if axes else posing


def lock_contacts(
    posing: Posing, soles: Sequence[Sole], contacts: Contacts, settings: LockSettings, trust: Trust
) -> Cleanup:
    """Locks the feet, by their skin's soles if they have any.

    Other proportions need large corrections, so plants are revised only if holding them all does harm,
    or some were missed.
    """
    legs = posing.legs
    if all(sole.vertices for sole in soles):
        legs, settings = replace(legs, soles=soles), replace(settings, floor_height=0)
    settings = resolve_settings(legs, contacts, replace(settings, keep_path=True))
    cleanup = clean_clip(legs, contacts, settings, Trust.STATED)
    if trust is Trust.STATED:
        return cleanup

    def guarded() -> Cleanup:
        # A plant that is given up must not take the body's height with it.
        motion = with_height_corrected(legs.motion, legs.soles, contacts, settings)
        return clean_clip(replace(legs, motion=motion, own=motion), contacts, settings, trust)

    return guarded() if _lacks_plants(cleanup, trust) else remedied(cleanup, settings, guarded)


def _lacks_plants(cleanup: Cleanup, trust: Trust) -> bool:
    """Whether a foot stays and slides above the floor with no plant, as where a source's height drifts."""
    after = cleanup.comparison.after
    feet = {leg.name for leg in after.geometry.legs}
    hovering = (it for it in after.stays if it.limb in feet and it.hover > WORSE_HOVER)
    return trust is Trust.GUESSED and any(
        it.slide > VISIBLE_SLIDE and not cleanup.contacts.of(it.limb)[it.frames].any() for it in hovering
    )
