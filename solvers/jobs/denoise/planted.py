"""Keeps planted feet planted after their ancestors have been smoothed one by one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...animation import Limb, Motion, concatenate, excerpt, shots
from ...contacts import Contacts
from ...contacts.preserving import Hold, preserve_contacts
from ...contacts.sole_fitting import fit_soles
from ...contacts.soles import MIN_FRAMES, Feet, Foot, Sole, track_feet, travel_underfoot
from ...contacts.treadmill import over_ground
from ...maths import signals
from ...maths.vectors import TINY, Floats, dot, length, scaled
from .channels import DenoiseSettings

BLEND_SECONDS = 0.04
HOLDING = 0.001  # Metres at human size. A foot that slides less than this is put back exactly.
NOISE_LEFT = 0.5  # How far the noise that is left in a foot's path reaches, over what was taken out.


@dataclass(frozen=True, eq=False)
class Held:
    """A motion with its plants restored. `borrowed` names legs that IK changed despite unselected bones."""

    motion: Motion
    borrowed: frozenset[str] = frozenset()


def keep_planted(
    before: Motion,
    after: Motion,
    legs: Sequence[Limb],
    contacts: Contacts,
    settings: DenoiseSettings,
    soles: Sequence[Sole] = (),
) -> Held:
    """Solves leg IK on `after`, so that no plant slides more than it did `before` it was denoised.

    A plant that held is put back where it was. Any other loses as much of its movement as noise
    explains. Real sliding stays, since that is a job for Clean Feet.
    """
    soles, shares = soles or fit_soles(after, legs), settings.shares(len(after), after.rate)
    parts = []
    for shot in shots(after, legs):
        old, new = excerpt(before, shot), excerpt(after, shot)
        if len(new) >= MIN_FRAMES and contacts.planted[shot][shares[shot] > 0].any():
            parts.append(_hold_shot(old, new, soles, contacts[shot], shares[shot], settings.bones))
        else:
            parts.append(Held(new))
    borrowed = frozenset(leg for part in parts for leg in part.borrowed)
    return Held(concatenate([part.motion for part in parts]), borrowed)


def _hold_shot(
    before: Motion,
    after: Motion,
    soles: Sequence[Sole],
    contacts: Contacts,
    shares: Floats,
    chosen: Collection[str] | None,
) -> Held:
    walking = over_ground(after, soles, contacts)
    treadmill = (walking.placement - after.placement)[:, :3, 3]
    old, new = track_feet(before.carried(treadmill), soles), track_feet(walking, soles)
    holds, borrowed = {}, set()
    for was, foot in zip(old.each, new.each, strict=True):
        is_chosen = chosen is None or all(bone in chosen for bone in foot.leg.bones[:3])
        moves = length(foot.ball - was.ball) * new.to_human
        is_dragged = moves[contacts.of(foot.leg.name)].max(initial=0) > HOLDING
        if is_dragged or (is_chosen and moves.max() > HOLDING / 1000):
            holds[foot.leg] = _hold(was, foot, new, contacts, shares)
            borrowed |= set() if is_chosen else {foot.leg.name}

    walking = preserve_contacts(walking, holds)
    quaternions = np.where(shares[:, None, None] > 0, walking.rotations, after.rotations)
    return Held(replace(after, rotations=quaternions), frozenset(borrowed))


def _hold(was: Foot, foot: Foot, feet: Feet, contacts: Contacts, shares: Floats) -> Hold:
    heel, ball = contacts.heel_and_ball(foot.leg.name)
    holding, width = HOLDING / feet.to_human, BLEND_SECONDS * feet.rate
    old, new = (travel_underfoot(it.heel, it.ball, heel, ball) for it in (was, foot))
    back = np.where(ball[:, None], was.ball - foot.ball, was.heel - foot.heel)
    leg = foot.ankle - foot.hip
    slopes = -leg[:, :2] / np.minimum(leg[:, 2:], -length(leg)[:, None] / 2)

    position, axes, held = foot.ankle.copy("F"), foot.axes.copy("F"), np.zeros(len(leg), bool)
    for plant in signals.spans(heel | ball):
        if _extent(old[plant, :2]) >= holding:
            shifts = _stilling(old[plant, :2], new[plant, :2], back[plant, :2])
            # Noise swings the foot about the hip. Going back that way spares a straight knee.
            position[plant] += np.column_stack([shifts, dot(shifts, slopes[plant])])
            continue
        held[plant] = True
        if _extent(old[plant, 2:]) < _extent(new[plant, 2:]) + holding:
            position[plant], axes[plant] = was.ankle[plant], was.axes[plant]
        else:  # Only its height was noisy.
            position[plant, :2] += back[plant, :2]
    weights = np.maximum(shares, signals.envelope(held.astype(float), width)) * (shares > 0)
    return Hold(position, axes, heel | ball, BLEND_SECONDS, weights)


def _stilling(old: Floats, new: Floats, back: Floats) -> Floats:
    """(frames, 2): offsets that remove noise from a plant's `new` path. `back` is what smoothing removed.

    Deviations from the median position that noise explains are removed, and the rest is scaled to fit the
    `old` path's extent.
    """
    middle = len(new) // 2
    wander = new - np.sort(new, axis=0)[middle]
    noise = NOISE_LEFT * np.sort(length(back))[middle] + TINY
    kept = scaled(wander, 1 - 1 / (1 + (length(wander) / noise) ** 4))
    return np.asarray(kept * min(1, _extent(old) / max(_extent(kept), TINY)) - wander)


def _extent(path: Floats) -> float:
    return float(length(path - path[0]).max())
