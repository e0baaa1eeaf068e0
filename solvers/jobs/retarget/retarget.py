"""Retargets one clip."""

from dataclasses import dataclass, replace

import numpy as np

from ...animation.cycles import Cycle, find_cycle
from ...animation.kinematics import forward_kinematics, moved
from ...animation.limb import HUMAN_LEG, limb_length
from ...animation.motion import Motion
from ...animation.up_axis import is_on_its_side
from ...character import Character
from ...character.model import Roles
from ...character.pelvis import find_pelvis
from ...contacts import Contacts
from ...contacts.comparison import WORSE_PENETRATION, compare
from ...contacts.lock.root import with_height_corrected
from ...contacts.lock.settings import Ground, Trust
from ...contacts.metrics import LYING, ContactGeometry
from ...contacts.skin import Hull
from ...contacts.sole_fitting import fit_soles
from ...contacts.soles import Feet, Sole, track_feet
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
from .figure import TPoseFigure, figure_of, with_flat_feet
from .recipient import Recipient
from .transfer import SourcePoses, transfer

LIKE_SIZES = 0.8, 1.35  # Ratios of legs at which the strides can stay as long as they are.
LIFT_SECONDS = 0.15


@dataclass(frozen=True, eq=False)
class Retargeted:
    """A retarget's result. `cleanup` has the motion and plants, compared with the poses before the lock.

    `scale` is the target's leg over the source's. A source that `lies_down` all along was probably imported
    with the wrong axis up. One that `is_on_ground` keeps to the source's own path.
    """

    cleanup: Cleanup
    contacts: Contacts
    scale: float
    lies_down: bool
    is_cycle: bool
    is_on_ground: bool


def retarget(
    motion: Motion,
    roles: Roles,
    contacts: Contacts | None,
    recipient: Recipient,
    ground: Ground | None = None,
    trust: Trust = Trust.STORED,
) -> Retargeted:
    """Retargets a motion to the character: on the same frames, scaled to its legs, with its soles on Z = 0.

    `contacts` must call the legs of the source's `roles` "Left" and "Right". If None, they are detected.
    Unless the `trust` says that the user keyed them, a plant is given up where holding it would do harm.
    Given the `ground` that the source walks on, a character of about its size walks there too.
    """
    source = figure_of(motion, roles, lambda: motion)
    legs = source.body.legs
    soles, cycle = fit_soles(motion, legs), find_cycle(motion, legs, find_pelvis(motion.skeleton, legs))
    trust = trust if contacts else Trust.GUESSED
    contacts = _on_sides_as_seen(contacts, source, roles) if contacts else _detected(motion, soles, cycle)
    feet = track_feet(motion, soles)
    source = with_flat_feet(source, motion, soles) if contacts.planted.any() else source

    turns = transfer(
        SourcePoses(source, motion), recipient.figure, inverse(recipient.stretch), recipient.taken
    )
    turned = recipient.turned(turns, motion.rate)
    own_legs = turned.only(turned.skeleton.index(leg.bones[-1]) for leg in recipient.figure.body.legs)
    analysis = ClipAnalysis(own_legs, own_legs, fit_soles(own_legs, recipient.figure.body.legs), (), cycle)
    scale = track_feet(own_legs, analysis.soles).leg_length / feet.leg_length
    ground = ground if LIKE_SIZES[0] < scale < LIKE_SIZES[1] else None
    placed = (
        _on_ground(analysis, feet, ground) if ground else _on_floor(analysis, recipient, scale * feet.pelvis)
    )
    analysis = _placed(analysis, recipient, placed[0])
    transferred = recipient.followed(turned.including(analysis.motion))
    geometry = ContactGeometry.fitted(transferred, recipient.figure.body, recipient.skin)
    body, hull = recipient.figure.body, None if ground else geometry.hull
    analysis = (
        _placed(analysis, recipient, _out_of_the_floor(transferred, hull, body, contacts))
        if hull
        else analysis
    )
    settings = placed[1]
    if all(sole.vertices for sole in geometry.soles):
        analysis, settings = replace(analysis, soles=geometry.soles), replace(settings, floor_height=0)
    cleanup = _locked(analysis, contacts, settings, trust)
    locked = replace(analysis, motion=cleanup.motion)
    if hull and contacts.planted.any():  # The lock lowers the body again, for a foot that is out of reach.
        lowered = recipient.followed(turned.including(locked.motion))
        locked = _placed(locked, recipient, _out_of_the_floor(lowered, hull, body, contacts))
    lies_down = not contacts.planted.any() and is_on_its_side(motion, legs)
    whole = recipient.followed(turned.including(locked.motion))
    cycle = None if ground else cycle
    whole = cycle.closed(whole) if cycle else whole
    cleanup = replace(cleanup, motion=whole, comparison=compare(transferred, whole, geometry))
    return Retargeted(cleanup, cleanup.contacts, scale, lies_down, cycle is not None, ground is not None)


def _detected(motion: Motion, soles: list[Sole], cycle: Cycle | None) -> Contacts:
    legs = motion.only(motion.skeleton.index(sole.leg.bones[-1]) for sole in soles) if cycle else motion
    return find_contacts(ClipAnalysis(legs, legs, soles, (), cycle))


def _on_sides_as_seen(contacts: Contacts, source: TPoseFigure, roles: Roles) -> Contacts:
    names = {leg.name: "Left" if leg.upper == roles["Left Thigh"] else "Right" for leg in source.body.legs}
    return contacts.renamed(names)


def _on_floor(analysis: ClipAnalysis, recipient: Recipient, path: Floats) -> tuple[Floats, LockSettings]:
    """The offsets (frames, 3) that put the pelvis on a `path` from the character's origin, on Z = 0."""
    figure, sole, feet = recipient.figure, analysis.soles[0], track_feet(analysis.motion, analysis.soles)
    offsets = path + analysis.motion.placement[0, :3, 3] * LEVEL - feet.pelvis
    foot, toe = (figure.skeleton.index(name) for name in (sole.leg.end, sole.leg.bones[-1]))
    ball = figure.skeleton.rest_heads[toe] + figure.skeleton.rest_axes[toe] @ sole.ball
    ball_height = (
        recipient.ankle_height + ball[2] - figure.skeleton.rest_heads[foot, 2]
    ) * recipient.stretch[2, 2]
    lowest = np.min([it.ball[:, 2] for it in feet.each], axis=0) + offsets[:, 2]
    offsets += UP * (ball_height - np.quantile(lowest, 0.1))
    floor = ball_height - np.mean([it.thickness for it in analysis.soles])
    return offsets, LockSettings(floor=Floor.HEIGHT, floor_height=float(floor))


def _on_ground(analysis: ClipAnalysis, source: Feet, ground: Ground) -> tuple[Floats, LockSettings]:
    """The offsets (frames, 3) that put the pelvis on the source's path, with the feet about as high."""
    feet = track_feet(analysis.motion, analysis.soles)
    legs = [it.pelvis[:, 2] - np.min([foot.ball[:, 2] for foot in it.each], axis=0) for it in (feet, source)]
    return source.pelvis - feet.pelvis + UP * np.median(legs[0] - legs[1]), LockSettings(ground=ground)


def _placed(analysis: ClipAnalysis, recipient: Recipient, offsets: Floats) -> ClipAnalysis:
    """Displaces the pelvis, or its nearest unconnected ancestor, by `offsets` (frames, 3)."""
    skeleton = analysis.motion.skeleton
    ancestry = skeleton.ancestry(skeleton.index(recipient.figure.body.pelvis))
    free = [bone for bone in ancestry if not skeleton.inheritance[bone].connected]
    motion = moved(analysis.motion, free[-1], offsets)
    return replace(analysis, motion=motion, own=motion)


def _out_of_the_floor(motion: Motion, hull: Hull, body: Character, contacts: Contacts) -> Floats:
    """(frames, 3): the rise that keeps the skin above Z = 0 while the hips or the shoulders are down.

    A body that never stands, such as a swimmer's, is raised as a whole, so that it does not bob.
    """
    size = limb_length(motion, body.legs)
    depths = np.maximum(
        -hull.lowest(motion) - WORSE_PENETRATION * size / HUMAN_LEG, 0
    )  # Flesh gives a little.
    if not contacts.planted.any():
        return np.outer(np.full(len(depths), np.quantile(depths, 0.9)), UP)
    trunk = [motion.skeleton.index(limb.upper) for limb in (*body.legs, *body.arms)]
    heights = forward_kinematics(motion).heads[:, trunk, 2].min(axis=1) / size
    is_down = 1 - signals.ease(heights, LYING, 2 * LYING)
    return np.outer(signals.envelope(is_down * depths, LIFT_SECONDS * motion.rate), UP)


def _locked(analysis: ClipAnalysis, contacts: Contacts, settings: LockSettings, trust: Trust) -> Cleanup:
    """Locks the contacts. Other proportions need large corrections, so plants are revised only on harm."""
    settings = resolve_settings(analysis, contacts, replace(settings, keep_path=True))
    cleanup = clean_clip(analysis, contacts, settings, Trust.STATED)
    if trust is Trust.STATED or not cleanup.comparison.harms:
        return cleanup
    # A plant that is given up must not take the body's height with it.
    motion = with_height_corrected(analysis.motion, analysis.soles, contacts, settings)
    return clean_clip(replace(analysis, motion=motion, own=motion), contacts, settings, trust)
