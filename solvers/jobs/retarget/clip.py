"""Retargets a clip, or two performers' together: the pose, then the feet, then all else that touches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ...animation import Motion, limb_length
from ...animation.cycles import Cycle
from ...animation.up_axis import is_on_its_side
from ...character.joint_limits import limit_model_of
from ...character.model import Roles
from ...contacts import Contacts
from ...contacts.comparison import compare
from ...contacts.lock.clip import Locked, judged
from ...contacts.lock.settings import Ground, LockSettings, Trust
from ...contacts.lock.shot import Supports
from ...contacts.metrics import ContactGeometry, measure
from ...contacts.skin import Skin
from ...contacts.soles import Sole
from ...contacts.touch import MissedTouch, Pairing, Partner, SkinnedClip, Strengths, keep_touches
from ...maths.vectors import LEVEL, UP, Floats, Indices, length, scaled, unit
from ...progress import Steps, stage
from ..footskate import Cleanup
from .adjustments import Adjustments, with_hips_moved, with_strides
from .copies import copied, is_same_skin, size_as_a_copy
from .draft import (
    Posing,
    Source,
    analyse_source,
    at_the_sources_levels,
    lock_contacts,
    pivoting,
    put_on_floor,
    put_on_ground,
    transfer_pose,
    with_large_feet_levelled,
)
from .target import TargetCharacter

LIKE_SIZES = 0.8, 1.35  # Ratios of legs at which the strides can stay as long as they are.
ARMS_LENGTH, SPACING_SECONDS = 0.6, 0.5  # In leg lengths: half the distance of two who can just touch.
UNTOUCHED = Strengths(0, 0, 0, 0, 0, 0, 0)


@dataclass(frozen=True, eq=False)
class Request:
    """A `motion` whose bones have these `roles`, with its `skin` if it has one, for a `target`.

    `contacts` must call the legs "Left" and "Right". They, and the `touches`, are detected if None. Unless
    the `trust` says that the user keyed them, a plant is given up where holding it would do harm. Given the
    `ground` that the source walks on, a character of about its size walks there too.
    """

    motion: Motion
    roles: Roles
    target: TargetCharacter
    contacts: Contacts | None = None
    trust: Trust = Trust.STORED
    ground: Ground | None = None
    skin: Skin | None = None
    touches: Contacts | None = None
    adjustments: Adjustments = field(default_factory=Adjustments)


@dataclass(frozen=True, eq=False)
class Retargeted:
    """A retarget's result. `cleanup` has the motion and plants, compared with the poses as transferred.

    `scale` is that of the travel. A source that `lies_down` all along was probably imported with the wrong
    axis up. One that `is_on_ground` keeps to the source's own path. `misses` are of the `touches`.
    """

    cleanup: Cleanup
    scale: float
    lies_down: bool
    is_cycle: bool
    is_on_ground: bool
    touches: Contacts | None = None
    misses: Sequence[MissedTouch] = ()
    is_copy: bool = False


class _Transferred(NamedTuple):
    """A request with its `source` analysed, and the target in its poses. `scale` is their legs' ratio."""

    request: Request
    source: Source
    posing: Posing
    scale: float


class _Standing(NamedTuple):
    """The target with its feet locked: the `result` so far, its poses `before` that, and what touches.

    It `is_measured` if the result's comparison is of all that meets the floor, and of these very poses.
    """

    result: Retargeted
    before: Posing
    geometry: ContactGeometry
    pairing: Pairing
    cycle: Cycle | None
    is_measured: bool


def retarget(request: Request) -> Steps[Retargeted]:
    """Retargets a motion: on the same frames, scaled to the target's legs, with its soles on Z = 0."""
    source = analyse_source(request.motion, request.roles, request.contacts)
    yield 0.1
    if not (standing := _as_a_copy(request, source)):
        transferred = _transferred(request, source)
        standing = _standing(transferred, transferred.scale, _origin(request.target))
    return (yield from stage(_finished(standing), 0.3, 1))


def retarget_together(requests: Sequence[Request], frames: Sequence[Floats]) -> Steps[list[Retargeted]]:
    """Retargets two performers who share a stage, so that they still touch. Each has its own `frames`.

    Both travel at one scale, and from the first one's origin. The first one's hands go halfway to the
    second's, and those go the rest of the way.
    """
    both = [_transferred(it, analyse_source(it.motion, it.roles, it.contacts)) for it in requests]
    orders = frames, frames[::-1]
    shared = [np.rint(np.interp(own, other, range(len(other)))).astype(int) for own, other in orders]
    first, second = _on_one_stage(both, shared)
    if not (first.cycle and second.cycle and len(frames[0]) == len(frames[1])):
        first, second = first._replace(cycle=None), second._replace(cycle=None)
    steps = _finished(_beside(first, second, second.pairing.target.motion, shared[0], 0.5))
    done = yield from stage(steps, 0, 0.5)
    steps = _finished(_beside(second, first, done.cleanup.motion, shared[1], 1))
    return [done, (yield from stage(steps, 0.5, 1))]


def _on_one_stage(both: Sequence[_Transferred], shared: Sequence[Indices]) -> Iterator[_Standing]:
    """Steps go with the legs, but how far apart two bodies stand goes with their arms.

    For each of the two, `shared` (frames,) has the other's frames.
    """
    scale, origin = float(np.sqrt(both[0].scale * both[1].scale)), _origin(both[0].request.target)
    reach = np.mean([_arm_ratio(it) for it in both])
    for own, other, frames in zip(both, both[::-1], shared, strict=True):
        feet = own.source.feet
        away = feet.smooth((feet.pelvis - other.source.feet.pelvis[frames]) * LEVEL / 2, SPACING_SECONDS)
        away = scaled(unit(away), np.minimum(length(away), ARMS_LENGTH * feet.leg_length))
        yield _standing(own, scale, origin + (reach - scale) * away)


def _beside(own: _Standing, other: _Standing, motion: Motion, frames: Indices, share: float) -> _Standing:
    """With the `other` as its partner, who has this `motion` at these `frames`."""
    source, target = other.pairing.source, other.pairing.target
    partner = Partner(source.playing(source.motion[frames]), target.playing(motion[frames]), share)
    return own._replace(pairing=replace(own.pairing, partner=partner))


def _arm_ratio(transferred: _Transferred) -> float:
    source, posing = transferred.source, transferred.posing
    return limb_length(posing.motion, posing.target.body.arms) / limb_length(
        source.motion, source.t_pose.body.arms
    )


def _origin(target: TargetCharacter) -> Floats:
    return np.asarray(target.rest.placement[0, :3, 3] * LEVEL)


def _transferred(request: Request, source: Source) -> _Transferred:
    posing = transfer_pose(source, request.target, request.adjustments)
    return _Transferred(request, source, posing, posing.feet.leg_length / source.feet.leg_length)


def _standing(transferred: _Transferred, scale: float, origin: Floats) -> _Standing:
    """Puts the target on the source's path, at this `scale` and from an `origin`, and locks its feet."""
    request, source, posing, own_scale = transferred
    adjustments, scale = request.adjustments, scale * request.adjustments.stride
    ground = request.ground if LIKE_SIZES[0] < own_scale < LIKE_SIZES[1] else None
    if ground:
        posing, settings = put_on_ground(posing, source, ground)
    else:
        path = origin + source.feet.pelvis * (scale * LEVEL + own_scale * UP)
        posing, settings = put_on_floor(posing, path + pivoting(posing, source))
        if scale != own_scale:
            posing = posing.with_legs(with_strides(posing.legs.motion, posing.feet, scale / own_scale))
    before, soles = posing, posing.skinned_soles()
    posing = with_large_feet_levelled(posing, soles)
    if not ground:
        posing, settings = at_the_sources_levels(posing, source, settings)
    trust = request.trust if request.contacts else Trust.GUESSED
    cleanup = lock_contacts(posing, soles, source.contacts, settings, trust)
    posing = posing.with_legs(cleanup.motion)
    if any(adjustments.hips):
        posing = posing.with_legs(with_hips_moved(cleanup.motion, posing.feet, adjustments.hips))
    geometry, cycle = _geometry(posing, soles), None if ground else source.cycle
    lies_down = not source.contacts.planted.any() and is_on_its_side(source.motion, source.t_pose.body.legs)
    result = Retargeted(
        cleanup, scale, lies_down, is_cycle=cycle is not None, is_on_ground=ground is not None
    )
    pairing = replace(_pairing(request, source, posing, geometry, cleanup.contacts), has_floor=not ground)
    is_measured = not (any(adjustments.hips) or geometry.sites or geometry.hull)
    return _Standing(result, before, geometry, pairing, cycle, is_measured)


def _as_a_copy(request: Request, source: Source) -> _Standing | None:
    """The source's own channels, if the target is a copy of its skeleton and nothing is adjusted."""
    target = request.target
    size = size_as_a_copy(source.motion.skeleton, target.rest.skeleton)
    is_alike = size and request.adjustments.keeps_the_pose and not request.ground
    is_alike = is_alike and all(
        target.t_pose.roles.get(it) == bone for it, bone in source.t_pose.roles.items()
    )
    if not (size and is_alike and (motion := copied(source.motion, target.rest, target.body.legs, size))):
        return None
    posing = Posing.of(replace(target, followers={}), motion, source.cycle)
    geometry, scale = (
        _geometry(posing, posing.skinned_soles()),
        posing.feet.leg_length / source.feet.leg_length,
    )
    cleanup = judged(measure(motion, geometry), Locked(motion), source.contacts, LockSettings())
    result = Retargeted(cleanup, scale, False, source.cycle is not None, is_on_ground=False, is_copy=True)
    pairing = _pairing(request, source, posing, geometry, source.contacts)
    if is_same_skin(request.skin, target.skin, size):
        pairing = replace(pairing, strengths=UNTOUCHED)
    return _Standing(result, posing, geometry, pairing, source.cycle, is_measured=True)


def _geometry(posing: Posing, soles: Sequence[Sole]) -> ContactGeometry:
    skin = posing.target.skin  # Bones that are not posed go along with their parents.
    return ContactGeometry.around(soles, posing.motion, posing.target.body, skin and skin._replace(bones=()))


def _pairing(
    request: Request, source: Source, posing: Posing, geometry: ContactGeometry, contacts: Contacts
) -> Pairing:
    target = request.target
    return Pairing(
        SkinnedClip.of(source.motion, source.t_pose.skeleton, source.t_pose.body, request.skin),
        SkinnedClip.of(posing.motion, target.t_pose.skeleton, target.body, target.skin),
        Supports(geometry.soles, (), contacts),
        lambda: limit_model_of(target.rest.skeleton, target.own_body, lambda: posing.motion),
        strengths=request.adjustments.strengths,
        stated=request.touches,
    )


def _finished(standing: _Standing) -> Steps[Retargeted]:
    """Keeps the touches, and measures the result."""
    result, before, geometry, pairing, cycle, is_measured = standing
    touched, cleanup = (yield from keep_touches(pairing, cycle)), result.cleanup
    motion = cycle.closed(touched.motion) if cycle and not result.is_copy else touched.motion
    if not (is_measured and touched.motion is pairing.target.motion):
        cleanup = replace(cleanup, comparison=compare(before.motion, motion, geometry))
    cleanup = replace(cleanup, motion=before.target.with_followers(motion))
    return replace(result, cleanup=cleanup, touches=touched.touches, misses=touched.misses)
