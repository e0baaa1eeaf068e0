"""Fix Flight: translates and rotates the body into ballistic flight. On the ground, leg IK absorbs that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...animation import Limb, Motion, forward_kinematics, posed
from ...contacts.comparison import Comparison
from ...contacts.lock.root import pelvis_of
from ...contacts.metrics import ContactGeometry, measure
from ...contacts.preserving import Hold, preserve_contacts
from ...ik.two_bone import easy_reach
from ...maths import rotations, signals
from ...maths.vectors import TINY, Flags, Floats, compose, length, transform
from .ballistics import Departure, corrections, departures
from .body import momenta_of
from .subject import Subject
from .support import GroundSupport

PUSH_SECONDS, RELEASE_SECONDS = 0.3, 0.1  # On the ground beside a flight, and in the air beside the ground.
SLOW_RELEASE_SECONDS = 0.25
EASING_SECONDS = 0.02  # Of a push that is cut short.
HARMLESS_MISS = 0.001  # leg lengths
ROUNDS = 2  # The legs' part in take-off and landing moves the centre of mass a little.
FAULTLESS_SHIFT, FAULTLESS_ANGLE = 0.003, np.radians(1.5)  # The shift is in leg lengths.
# A correction is out of proportion beyond this multiple of the flight's arc plus a margin, or this angle.
MAX_SHIFT_TO_ARC, SMALL_SHIFT, MAX_ANGLE = 1.25, 0.03, np.radians(60)


@dataclass(frozen=True, eq=False)
class Fix:
    """The result of Fix Flight. The `comparison` and the flights `left_out` are on the clip's own frames.

    `before` and `after` are of the flights that were changed. `miss` is the farthest that a planted foot has
    moved, in metres.
    """

    comparison: Comparison
    before: Sequence[Departure]
    after: Sequence[Departure]
    left_out: Sequence[range]
    miss: float

    @property
    def motion(self) -> Motion:
        return self.comparison.after.motion


def fix_flights(
    subject: Subject,
    support: GroundSupport,
    flights: Sequence[slice],
    geometry: ContactGeometry,
    required: Sequence[slice] = (),
) -> Fix:
    """Makes some of the support's `flights` ballistic. Those that already are stay as they are.

    Unless it is `required`, one is left out if its correction is out of proportion, or does harm by the
    shared metrics.
    """
    min_shift = FAULTLESS_SHIFT * subject.feet.leg_length * subject.body.metres
    faulty = [it for it in departures(subject, flights) if it.shift > min_shift or it.angle > FAULTLESS_ANGLE]
    chosen = [it for it in faulty if it.frames in required or _is_in_proportion(subject, it)]
    flaws = measure(subject.motion[subject.own], geometry)
    releases = dict.fromkeys(chosen, RELEASE_SECONDS)
    while chosen:
        frames = [it.frames for it in chosen]
        motion = _in_free_flight(subject, support, frames, [releases[it] for it in chosen])
        own = subject.cycle.closed(motion[subject.own]) if subject.cycle else motion[subject.own]
        comparison = Comparison(flaws, measure(own, geometry))
        is_blamed = _blamed(subject, comparison, frames)
        harmful = {it for it in chosen if it.frames not in required and is_blamed[it.frames][1:-1].any()}
        if not harmful:
            after = departures(replace(subject, motion=motion), frames)
            left_out = _left_out(subject, faulty, chosen)
            return Fix(comparison, chosen, after, left_out, _worst_miss(subject, motion))
        # A much harder push makes the knees snap, unless the legs trail for longer.
        chosen = [it for it in chosen if it not in harmful or releases[it] < SLOW_RELEASE_SECONDS]
        releases |= dict.fromkeys(harmful, SLOW_RELEASE_SECONDS)
    return Fix(Comparison(flaws, flaws), [], [], _left_out(subject, faulty, []), 0)


def _is_in_proportion(subject: Subject, departure: Departure) -> bool:
    """Whether a correction is in proportion to the flight's arc. If not, it was never meant as free."""
    path = subject.momenta.centre[departure.frames]
    arc = length(path - np.linspace(path[0], path[-1], len(path))).max()
    allowed = (MAX_SHIFT_TO_ARC * arc + SMALL_SHIFT * subject.feet.leg_length) * subject.body.metres
    return bool(departure.shift <= allowed and departure.angle <= MAX_ANGLE)


def _blamed(subject: Subject, comparison: Comparison, flights: Sequence[slice]) -> Flags:
    """(frames,): the flight that is nearest to each harm, in all repeats of a cycle."""
    blamed, own = np.zeros(len(subject.motion), bool), subject.own
    middles, halves = np.array([((it.start + it.stop) / 2, (it.stop - it.start) / 2) for it in flights]).T
    for harm in comparison.harms:
        middle = own.start + (harm.frames.start + harm.frames.stop) / 2
        blamed[flights[int(np.argmin(np.abs(middles - middle) - halves))]][1:-1] = True
    if subject.cycle is None:
        return blamed
    phases = subject.cycle.phases % subject.cycle.period
    return np.isin(phases, phases[blamed])


def _left_out(subject: Subject, faulty: Sequence[Departure], chosen: Sequence[Departure]) -> list[range]:
    """The faulty flights that were not chosen, on the clip's own frames."""
    own, kept = subject.own, set(chosen)
    flights = (it.frames for it in faulty if it not in kept)
    inside = ((max(it.start, own.start), min(it.stop, own.stop)) for it in flights)
    return [range(start - own.start, stop - own.start) for start, stop in inside if stop - start > 1]


def _in_free_flight(
    subject: Subject, support: GroundSupport, flights: Sequence[slice], releases: Sequence[float]
) -> Motion:
    root, holds = _mass_root(subject), _holds(subject, support, flights, releases)
    change, momenta = np.zeros((len(subject.motion), 2, 3)), subject.momenta
    for remaining in reversed(range(ROUNDS)):
        change += corrections(subject, momenta, flights)
        pushes = _pushes(subject, support, flights, change)
        pushes *= _share_within_reach(subject, pushes[:, 0])[:, None, None]
        motion = preserve_contacts(_displaced(subject, root, change + pushes), holds)
        momenta = momenta_of(motion, subject.body) if remaining else momenta
    return motion


def _mass_root(subject: Subject) -> int:
    """The bone to move: the pelvis, or its lowest ancestor that has all of the mass below it."""
    skeleton = subject.motion.skeleton
    shared = skeleton.common_ancestors(map(skeleton.index, subject.body.bones))
    return min(pelvis_of(subject.motion, [sole.leg for sole in subject.soles]), shared[-1])


def _pushes(subject: Subject, support: GroundSupport, flights: Sequence[slice], change: Floats) -> Floats:
    """The corrections in the stance on each side of a flight, which match its new velocity and decay."""
    pushed, longest = np.zeros_like(change), max(2, round(PUSH_SECONDS * subject.motion.rate))
    may_push = ~support.airborne
    may_push[[edge for shot in subject.shots for edge in (shot.start, shot.stop - 1)]] = False
    may_push[: subject.shots[0].start] = False
    for flight in flights:
        for end, outward in ((flight.start, -1), (flight.stop - 1, 1)):
            beside = may_push[end::outward][1:longest]
            steps = np.arange(1, 1 + (len(beside) if beside.all() else beside.argmin()))
            fading = steps * (1 - steps / (len(steps) + 1)) ** 2
            pushed[end + outward * steps] -= np.multiply.outer(fading, change[end - outward])
    return pushed


def _share_within_reach(subject: Subject, shifts: Floats) -> Floats:
    """(frames,): how much of a shift the planted legs can follow. A plant matters more than a smooth push."""
    motion, pose, excess = subject.motion, forward_kinematics(subject.motion), np.zeros(len(shifts))
    for leg in (sole.leg for sole in subject.soles):
        hip, _, ankle = leg.paths(motion.skeleton, pose)
        span = length(hip - ankle)
        stretch = np.maximum(length(hip + shifts - ankle) - span, TINY)
        room = easy_reach(motion, pose, leg) - span + HARMLESS_MISS * subject.feet.leg_length
        excess = np.maximum(excess, (1 - room / stretch) * subject.contacts.of(leg.name))
    return 1 - signals.envelope(excess, EASING_SECONDS * motion.rate)


def _displaced(subject: Subject, root: int, change: Floats) -> Motion:
    pose, centre = forward_kinematics(subject.motion), subject.momenta.centre
    rotation = rotations.to_matrix(rotations.from_rotation_vector(change[:, 1]))
    head = centre + change[:, 0] + transform(rotation, pose.heads[:, root] - centre)
    return posed(subject.motion, {root: head}, {root: compose(rotation, pose.axes[:, root])})


def _holds(
    subject: Subject, support: GroundSupport, flights: Sequence[slice], releases: Sequence[float]
) -> dict[Limb, Hold]:
    """Each limb's hold, with the weight 1 where its end stays where it was, and 0 where it follows the body.

    Near the ground a swinging foot stays too, or a deeper crouch would push it through the floor.
    In each flight the feet are let go within its `releases`, in seconds.
    """
    rate, grounded = subject.motion.rate, np.ones(len(subject.motion))
    for flight, seconds in zip(flights, releases, strict=True):
        steps = np.arange(float(flight.stop - flight.start))
        release = min(seconds * rate, steps[-1] / 2)
        share = np.minimum(np.minimum(steps, steps[::-1]) / release, 1)
        # It ends without curvature, since by then the body has moved far and a smooth step would pop.
        grounded[flight] = (1 - share) ** 3 * (1 + 3 * share)
    weights = {sole.leg: grounded for sole in subject.soles}
    for patch in support.patches:
        if patch.limb and patch.limb not in weights:
            touches = patch.touch[:, 0] > 0.4
            weights[patch.limb] = signals.envelope(touches.astype(float), RELEASE_SECONDS * rate)
    pose, holds = forward_kinematics(subject.motion), {}
    for limb, weight in weights.items():
        end = subject.motion.skeleton.index(limb.end)
        holds[limb] = Hold(pose.heads[:, end], pose.axes[:, end], np.isclose(weight, 1), weights=weight)
    return holds


def _worst_miss(subject: Subject, motion: Motion) -> float:
    old, new = forward_kinematics(subject.motion).heads, forward_kinematics(motion).heads
    ends = {motion.skeleton.index(it.leg.end): subject.contacts.of(it.leg.name) for it in subject.soles}
    misses = [length(new[:, end] - old[:, end]) * planted for end, planted in ends.items()]
    return float(np.max(misses)) * subject.body.metres
