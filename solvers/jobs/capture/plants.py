"""Plants the feet of a rough capture, in which no foot is ever quite still or quite on the floor."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import ndimage

from ...animation import Limb, Motion, forward_kinematics, posed
from ...character import Character
from ...contacts import ContactPoint, Contacts
from ...contacts.lock.goals import FREE_TWIST, MAX_DROOP, MAX_TWIST
from ...contacts.lock.remedies import flaws_left, remedied
from ...contacts.metrics import VISIBLE_SLIDE, Flaws
from ...contacts.sole_fitting import fit_soles, toe_dip
from ...contacts.soles import BALL, HEEL, SITE_RADIUS, Feet, Foot, Sole, track_feet
from ...ik.two_bone import MAX_OVERSTRETCH, EndEffector, solve_two_bone_ik
from ...maths import rotations, signals
from ...maths.vectors import LEVEL, TINY, UP, Floats, angle_between, compose, cross, dot, length, scaled, unit
from ..footskate import Cleanup, ClipAnalysis, Floor, LockSettings, Trust, clean_clip, find_contacts
from .body import limb_frames, limb_joints, middle_of
from .floor import lowest_of_body
from .travel import LYING, RESTING, RESTING_SECONDS

# Lengths are in leg lengths, and times in seconds.
SLOW_SHARE = 0.22  # Of the body's speed. A foot that is slower rests too.
LOW, SHORTEST = 0.09, 0.09
FLAT_BELOW = (
    0.08,
    0.25,
)  # An ankle's height over the lower one: from flat on the floor to hanging from its shin.
FLAT_SHIN = np.cos(np.radians((80, 55)))  # The same by the shin's slope. One that kneels has no flat foot.
TURNING_SECONDS = 0.06, 2.0  # Over which a flat foot's heading is smoothed: in a swing, and in a plant.
SOFT_KNEE = np.radians(6)  # A knee with less bend keeps half of this at least.
MAX_ROUNDS = 5
ON_THE_FLOOR = LockSettings(floor=Floor.HEIGHT, is_level=True)


def unseen_feet(motion: Motion, legs: Sequence[Limb]) -> list[Limb]:
    """The legs that were captured only down to the ankle: the foot never turns, or has no toe or real tip."""
    unseen = []
    for sole in fit_soles(motion, legs):
        foot = motion.skeleton.index(sole.leg.end)
        has_tip = sole.leg.digit or np.array_equal(sole.ball, (0, motion.skeleton.lengths[foot], 0))
        unseen += [] if has_tip and np.ptp(motion.rotations[:, foot], axis=0).any() else [sole.leg]
    return unseen


def with_knees_forward(motion: Motion, legs: Sequence[Limb]) -> Motion:
    """Straightens knees that bend backward, which the lock would bend farther that way, or pop through."""
    left = unit(middle_of(motion, [legs[0].upper]) - middle_of(motion, [legs[1].upper]))
    pose, axes = forward_kinematics(motion), {}
    for leg in legs:
        thigh, shin = np.diff(leg.paths(motion.skeleton, pose), axis=0)
        hinge = limb_frames(motion, leg, left)[0][0][..., 1]
        bends = np.arctan2(dot(cross(thigh, shin), hinge), dot(thigh, shin))
        lack = np.maximum(SOFT_KNEE - bends, 0)
        lack -= signals.saturate(lack, 0, SOFT_KNEE / 2)
        # A leg that is bent far the wrong way is twisted, and not overstretched.
        lack *= 1 - signals.ease(angle_between(thigh, shin), MAX_OVERSTRETCH, 3 * MAX_OVERSTRETCH)
        for bone, share in zip(leg.joints(motion.skeleton), (-0.5, 0.5, 0), strict=True):
            axes[bone] = compose(rotations.axis_angle_matrix(hinge, share * lack), pose.axes[:, bone])
    return posed(motion, axes=axes)


def with_flat_feet(motion: Motion, legs: Sequence[Limb], unseen: Sequence[Limb]) -> Motion:
    """Lays the `unseen` feet flat wherever they are near the floor. Else a bent knee puts them on tiptoe."""
    feet, pose, axes = track_feet(motion, fit_soles(motion, legs)), forward_kinematics(motion), {}
    floor = np.min([foot.ankle[:, 2] for foot in feet.each], axis=0)
    for foot in (it for it in feet.each if it.leg in unseen):
        _, knee, ankle = foot.leg.joints(motion.skeleton)
        shin = unit(pose.heads[:, knee] - foot.ankle)
        up = foot.up if np.ptp(motion.rotations[:, ankle], axis=0).any() else shin
        shares = 1 - signals.ease((foot.ankle[:, 2] - floor) / feet.leg_length, *FLAT_BELOW)
        shares = shares * signals.ease(np.minimum(shin, up)[:, 2], *FLAT_SHIN)
        levelling = rotations.slerp(rotations.IDENTITY, rotations.between(up, UP), shares)
        axes[ankle] = compose(rotations.to_matrix(levelling), foot.axes)
    return posed(motion, axes=axes)


def with_legs_at_rest(motion: Motion, body: Character) -> Motion:
    """Lays the legs of a body that is down on Z = 0 there too, where they keep still just above it.

    A sensor cannot tell a trunk from the floor that it lies on, and sinks it. Putting that on the floor lifts
    the legs.
    """
    feet = track_feet(motion, fit_soles(motion, body.legs))
    gaps = np.maximum(feet.points[..., 2].min(axis=1), 0)
    speeds = length(feet.velocity(feet.points - feet.pelvis[:, None] / feet.leg_length, 0.1)).min(axis=1)
    is_down = lowest_of_body(motion, body) < LOW * feet.leg_length
    rests = (
        is_down & (speeds < RESTING) & (gaps < FLAT_BELOW[1]) & (feet.pelvis[:, 2] < LYING * feet.leg_length)
    )
    rests = ndimage.binary_opening(rests, np.ones(feet.window(RESTING_SECONDS), bool))
    if not rests.any():
        return motion
    knees = limb_joints(motion, body)[:, :2, 1, 2].min(axis=1)
    # A knee goes down half as far, and may sink a little into its own radius.
    drops = signals.bridge(
        feet.smooth(np.clip(2 * knees - SITE_RADIUS, 0, gaps), 0.1), rests, 0.1 * feet.rate
    )
    drops = np.clip(drops, 0, gaps) * feet.leg_length
    return solve_two_bone_ik(
        motion, {it.leg: EndEffector(it.ankle - scaled(UP, drops), it.axes) for it in feet.each}
    )


def planted(analysis: ClipAnalysis, stated: Contacts | None, unseen: Sequence[Limb]) -> Cleanup:
    """Locks the feet on Z = 0: in the `stated` contacts, or else wherever they are slow and low.

    Holding one foot steadies the body, and so can show that the other was at rest. That takes another round.
    """
    contacts, feet = find_contacts(analysis, stated), track_feet(analysis.motion, analysis.soles)
    contacts = contacts if stated else _with_rests(_on_heels(contacts, unseen), feet, unseen)

    def locked(contacts: Contacts, trust: Trust = Trust.STATED) -> Cleanup:
        steadied = _with_feet_steadied(analysis.motion, feet, contacts, unseen)
        steadied = _with_toes_up(steadied, analysis.soles, contacts)
        return clean_clip(replace(analysis, motion=steadied, own=steadied), contacts, ON_THE_FLOOR, trust)

    best = cleanup = locked(contacts)
    if stated:
        return best
    for _ in range(MAX_ROUNDS - 1):
        more = _with_rests(contacts, track_feet(cleanup.motion, analysis.soles), unseen)
        more = _with_stays(more, cleanup.comparison.after, unseen)
        if more is contacts:
            break
        contacts, cleanup = more, locked(more)
        best = min(cleanup, best, key=flaws_left)
    return remedied(best, ON_THE_FLOOR, lambda: locked(best.contacts, Trust.STORED))


def _on_heels(contacts: Contacts, unseen: Sequence[Limb]) -> Contacts:
    """Holds each `unseen` foot by its heel alone, since that is under the one joint that was seen."""
    flags = contacts.planted.copy()
    for index, (limb, part) in enumerate(contacts.points):
        if any(leg.name == limb for leg in unseen) and part in (HEEL, BALL):
            flags[:, index] = contacts.of(limb) & (part == HEEL)
    return Contacts(contacts.points, flags)


def _with_rests(contacts: Contacts, feet: Feet, unseen: Sequence[Limb]) -> Contacts:
    """Plants each foot wherever it is slow and low, and across any lift that is too brief to be a step."""
    pace = length(feet.velocity(feet.pelvis, 0.1) * LEVEL) / feet.leg_length
    speeds = length(np.gradient(feet.points, axis=0)) * feet.rate
    rests = (speeds < np.maximum(RESTING, SLOW_SHARE * pace)[:, None]) & (feet.points[..., 2] < LOW)
    for index, foot in enumerate(feet.each):
        point = _held_point(foot.leg, unseen)
        for rest in signals.spans(rests[:, 2 * index + (point.part == BALL)]):
            if rest.stop - rest.start >= SHORTEST * feet.rate and not contacts.of(*point)[rest].all():
                contacts = contacts.edited([point], range(rest.start, rest.stop), planted=True)
        for before, after in pairwise(signals.spans(contacts.of(foot.leg.name))):
            if after.start - before.stop < SHORTEST * feet.rate:
                contacts = contacts.edited([point], range(before.stop - 1, after.start + 1), planted=True)
    return contacts


def _with_stays(contacts: Contacts, flaws: Flaws, unseen: Sequence[Limb]) -> Contacts:
    """Plants each foot wherever the shared measure sees it bear weight, and slide."""
    for leg in flaws.geometry.legs:
        for stay in (it for it in flaws.stays if it.limb == leg.name and it.slide > VISIBLE_SLIDE):
            if not contacts.of(leg.name)[stay.frames].all():
                contacts = contacts.edited([_held_point(leg, unseen)], stay.frames, planted=True)
    return contacts


def _held_point(leg: Limb, unseen: Sequence[Limb]) -> ContactPoint:
    return ContactPoint(leg.name, HEEL if leg in unseen else BALL)


def _with_feet_steadied(motion: Motion, feet: Feet, contacts: Contacts, unseen: Sequence[Limb]) -> Motion:
    """Rotates the planted feet about their ankles, into poses in which the floor can bear them."""
    axes = {}
    for foot in feet.each:
        rotation = _heading_held if foot.leg in unseen else _toes_down
        axes[motion.skeleton.index(foot.leg.end)] = compose(rotation(foot, contacts, feet.rate), foot.axes)
    return posed(motion, axes=axes)


def _with_toes_up(motion: Motion, soles: Sequence[Sole], contacts: Contacts) -> Motion:
    """Bends up the toes that point down from a planted ball. The lock would take that for their shape."""
    feet, pose, axes = track_feet(motion, soles), forward_kinematics(motion), {}
    for sole, foot in zip(soles, feet.each, strict=True):
        if foot.leg.digit:
            bone, toe = motion.skeleton.index(foot.leg.digit), unit(foot.tip - foot.ball)
            dips = toe_dip(foot, feet)
            excess = np.maximum(-dips - sole.droop, 0) / np.maximum(-dips, TINY)
            bends = np.minimum(excess * np.arcsin(np.clip(-toe[:, 2], 0, 1)), MAX_DROOP)
            bends *= _near_ball(foot, contacts, feet.rate)
            hinge = unit(cross(foot.ball - foot.heel, foot.up + UP))
            axes[bone] = compose(rotations.axis_angle_matrix(hinge, bends), pose.axes[:, bone])
    return posed(motion, axes=axes)


def _near_ball(foot: Foot, contacts: Contacts, rate: float) -> Floats:
    """(frames,): 1 where the ball is planted, easing to 0 in the swings."""
    return signals.envelope(contacts.of(foot.leg.name, BALL).astype(float), TURNING_SECONDS[0] * rate)


def _heading_held(foot: Foot, contacts: Contacts, rate: float) -> Floats:
    """(frames, 3, 3): the yaw that keeps a foot from swivelling with its shin while it is planted."""
    is_down, heading = contacts.of(foot.leg.name), foot.heading
    tension = rate * np.where(is_down[1:] & is_down[:-1], *TURNING_SECONDS[::-1])
    yaw = signals.fit_curve(heading, np.ones(len(heading)), tension, TURNING_SECONDS[0] * rate) - heading
    yaw = np.copysign(signals.saturate(np.abs(yaw), 2 * FREE_TWIST, 2 * MAX_TWIST), yaw)
    return rotations.axis_angle_matrix(UP, yaw)


def _toes_down(foot: Foot, contacts: Contacts, rate: float) -> Floats:
    """(frames, 3, 3): the pitch that lays a planted ball as low as its heel, which would else sink."""
    along = unit(foot.ball - foot.heel)
    pitches = np.arcsin(along[:, 2].clip(0, 1)) * _near_ball(foot, contacts, rate)
    return rotations.axis_angle_matrix(unit(cross(UP, along)), pitches)
