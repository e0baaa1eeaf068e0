"""Retargets one clip: transfers its rotations, stands the target on the floor, and locks its contacts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...animation import HUMAN_LEG, Limb, Motion, forward_kinematics, limb_length, moved
from ...animation.cycles import Cycle, find_cycle
from ...animation.up_axis import is_on_its_side
from ...character.model import Roles
from ...character.pelvis import find_pelvis
from ...contacts import Contacts
from ...contacts.comparison import WORSE_PENETRATION, compare
from ...contacts.lock.root import with_height_corrected
from ...contacts.lock.settings import Ground, Trust
from ...contacts.metrics import LYING, ContactGeometry
from ...contacts.skin import Hull, Skin
from ...contacts.touch import Pairing, SkinnedClip, keep_touches
from ...contacts.lock.shot import Supports
from ...character.joint_limits import limit_model_of
from ...contacts.sole_fitting import fit_soles
from ...contacts.soles import Feet, track_feet
from ...maths import signals
from ...maths.vectors import LEVEL, UP, Floats, inverse
from ..footskate import (
    Cleanup,
    ClipAnalysis,
    Floor,
    LockSettings,
    clean_clip,
    find_contacts,
    resolve_settings,
)
from .t_pose import TPose, t_pose_of, with_flat_feet
from .target import TargetCharacter
from .transfer import transfer_rotations

LIKE_SIZES = 0.8, 1.35  # Ratios of legs at which the strides can stay as long as they are.
LIFT_SECONDS = 0.15


@dataclass(frozen=True, eq=False)
class Retargeted:
    """A retarget's result. `cleanup` has the motion and plants, compared with the poses before the lock.

    `scale` is the target's leg over the source's. A source that `lies_down` all along was probably imported
    with the wrong axis up. One that `is_on_ground` keeps to the source's own path.
    """

    cleanup: Cleanup
    scale: float
    lies_down: bool
    is_cycle: bool
    is_on_ground: bool


class _Source(NamedTuple):
    """The clip that is retargeted, and what was found in it."""

    motion: Motion
    t_pose: TPose
    feet: Feet
    contacts: Contacts
    cycle: Cycle | None


@dataclass(frozen=True, eq=False)
class _Draft:
    """The target's motion so far. Only the `legs` and their ancestors change after the `transferred` pose."""

    target: TargetCharacter
    transferred: Motion
    legs: ClipAnalysis

    @cached_property
    def motion(self) -> Motion:
        return self.target.with_followers(self.transferred.including(self.legs.motion))

    @cached_property
    def feet(self) -> Feet:
        return track_feet(self.legs.motion, self.legs.soles)

    def with_legs(self, motion: Motion) -> "_Draft":
        return replace(self, legs=replace(self.legs, motion=motion, own=motion))

    def moved(self, offsets: Floats) -> "_Draft":
        """Translates the pelvis, or its nearest unconnected ancestor, by `offsets` (frames, 3)."""
        skeleton = self.legs.motion.skeleton
        ancestry = skeleton.ancestry(skeleton.index(self.target.body.pelvis))
        free = [bone for bone in ancestry if not skeleton.inheritance[bone].connected]
        return self.with_legs(moved(self.legs.motion, free[-1], offsets))


def retarget(
    motion: Motion,
    roles: Roles,
    contacts: Contacts | None,
    target: TargetCharacter,
    ground: Ground | None = None,
    trust: Trust = Trust.STORED,
    skin: Skin | None = None,
) -> Retargeted:
    """Retargets a motion to the character: on the same frames, scaled to its legs, with its soles on Z = 0.

    `contacts` must call the legs of the source's `roles` "Left" and "Right". If None, they are detected.
    Unless the `trust` says that the user keyed them, a plant is given up where holding it would do harm.
    Given the `ground` that the source walks on, a character of about its size walks there too.
    """
    source = _analyse_source(motion, roles, contacts)
    draft = _transfer_pose(source, target)

    scale = draft.feet.leg_length / source.feet.leg_length
    ground = ground if LIKE_SIZES[0] < scale < LIKE_SIZES[1] else None
    draft, settings = _put_on_ground(draft, source, ground) if ground else _put_on_floor(draft, source, scale)
    before = draft.motion
    geometry = ContactGeometry.fitted(before, target.body, target.skin)

    cleanup = _lock_contacts(draft, geometry, source.contacts, settings, trust if contacts else Trust.GUESSED)
    draft = draft.with_legs(cleanup.motion)
    has_plants = source.contacts.planted.any()
    cycle = None if ground else source.cycle
    pairing = Pairing(
        SkinnedClip.of(motion, source.t_pose.skeleton, source.t_pose.body, skin),
        SkinnedClip.of(draft.motion, target.t_pose.skeleton, target.body, target.skin),
        Supports(geometry.soles, (), cleanup.contacts),
        lambda: limit_model_of(target.rest.skeleton, target.body, lambda: before),
        has_floor=not ground,
    )
    touched = keep_touches(pairing, cycle)
    after = touched.motion
    print("TOUCH", [(" on ".join(p), [(s.start, s.stop) for s in signals.spans(f)]) for p, f in zip(touched.touches.points, touched.touches.planted.T)], touched.misses)

    cleanup = replace(cleanup, motion=after, comparison=compare(before, after, geometry))
    lies_down = not has_plants and is_on_its_side(motion, source.t_pose.body.legs)
    return Retargeted(cleanup, scale, lies_down, is_cycle=cycle is not None, is_on_ground=ground is not None)


def _analyse_source(motion: Motion, roles: Roles, contacts: Contacts | None) -> _Source:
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
    return _Source(motion, t_pose, track_feet(motion, soles), contacts, cycle)


def _transfer_pose(source: _Source, target: TargetCharacter) -> _Draft:
    """Gives the target the source's global rotations. Its pelvis stays where it rests."""
    motion, unstretch = source.motion, inverse(target.stretch)
    global_rotations = transfer_rotations(motion, source.t_pose, target.t_pose, unstretch, target.taken)
    transferred = target.motion_of(global_rotations, len(motion), motion.rate)
    legs = _only_legs(transferred, target.body.legs)
    soles = fit_soles(legs, target.body.legs)
    return _Draft(target, transferred, ClipAnalysis(legs, legs, soles, (), source.cycle))


def _only_legs(motion: Motion, legs: Sequence[Limb]) -> Motion:
    return motion.only(motion.skeleton.index(leg.bones[-1]) for leg in legs)


def _put_on_floor(draft: _Draft, source: _Source, scale: float) -> tuple[_Draft, LockSettings]:
    """Puts the pelvis on the source's path, scaled and from the target's origin, with the soles on Z = 0."""
    target, skeleton, soles = draft.target, draft.target.t_pose.skeleton, draft.legs.soles
    offsets = scale * source.feet.pelvis + draft.legs.motion.placement[0, :3, 3] * LEVEL - draft.feet.pelvis
    foot, toe = (skeleton.index(name) for name in (soles[0].leg.end, soles[0].leg.bones[-1]))
    ball = skeleton.rest_heads[toe] + skeleton.rest_axes[toe] @ soles[0].ball
    ball_height = (target.ankle_height + ball[2] - skeleton.rest_heads[foot, 2]) * target.stretch[2, 2]
    offsets += UP * (ball_height - np.quantile(_lowest_ball(draft.feet) + offsets[:, 2], 0.1))
    floor = ball_height - np.mean([sole.thickness for sole in soles])
    return draft.moved(offsets), LockSettings(floor=Floor.HEIGHT, floor_height=float(floor))


def _put_on_ground(draft: _Draft, source: _Source, ground: Ground) -> tuple[_Draft, LockSettings]:
    """Puts the pelvis on the source's own path, raised so that the feet are about as high as the source's."""
    own, theirs = (feet.pelvis[:, 2] - _lowest_ball(feet) for feet in (draft.feet, source.feet))
    offsets = source.feet.pelvis - draft.feet.pelvis + UP * np.median(own - theirs)
    return draft.moved(offsets), LockSettings(ground=ground)


def _lowest_ball(feet: Feet) -> Floats:
    """(frames,): the height of the lower foot's ball."""
    return np.asarray(np.min([foot.ball[:, 2] for foot in feet.each], axis=0))


def _lift_out_of_floor(draft: _Draft, hull: Hull | None, contacts: Contacts) -> _Draft:
    """Raises the body so that its skin's `hull` is above Z = 0 while the hips or the shoulders are down.

    A body that never stands, such as a swimmer's, is raised as a whole, so that it does not bob.
    """
    if not hull:
        return draft
    motion, body = draft.motion, draft.target.body
    size = limb_length(motion, body.legs)
    give = WORSE_PENETRATION * size / HUMAN_LEG  # Flesh gives a little.
    depths = np.maximum(-hull.lowest(motion) - give, 0)
    if not contacts.planted.any():
        return draft.moved(np.outer(np.full(len(depths), np.quantile(depths, 0.9)), UP))
    trunk = [motion.skeleton.index(limb.upper) for limb in (*body.legs, *body.arms)]
    heights = forward_kinematics(motion).heads[:, trunk, 2].min(axis=1) / size
    is_down = 1 - signals.ease(heights, LYING, 2 * LYING)
    return draft.moved(np.outer(signals.envelope(is_down * depths, LIFT_SECONDS * motion.rate), UP))


def _lock_contacts(
    draft: _Draft, geometry: ContactGeometry, contacts: Contacts, settings: LockSettings, trust: Trust
) -> Cleanup:
    """Locks the feet, by their skin's soles if they have any.

    Other proportions need large corrections, so plants are revised only if holding them all does harm.
    """
    legs = draft.legs
    if all(sole.vertices for sole in geometry.soles):
        legs, settings = replace(legs, soles=geometry.soles), replace(settings, floor_height=0)
    settings = resolve_settings(legs, contacts, replace(settings, keep_path=True))
    cleanup = clean_clip(legs, contacts, settings, Trust.STATED)
    if trust is Trust.STATED or not cleanup.comparison.harms:
        return cleanup
    # A plant that is given up must not take the body's height with it.
    motion = with_height_corrected(legs.motion, legs.soles, contacts, settings)
    return clean_clip(replace(legs, motion=motion, own=motion), contacts, settings, trust)
