"""Finds when paws are down, though they skid. Keyed by hand, no two of them keep one pace."""

import numpy as np
from scipy import ndimage

from .. import signals
from ..contacts.soles import Feet, Foot
from ..vectors import LEVEL, Flags, Floats, dot, length, unit

# Lengths are in leg lengths, and times in seconds.
SHORTEST_BEAT = 0.025  # At a gallop a paw is down for little more.
PRESSED, FLOOR_SECONDS = 0.045, 0.5  # A paw is down within this of the lowest that it gets within that time.
SLOWEST_GAIT, PACE_SECONDS = 0.3, 0.3
SKIDDING = 0.3  # A share of the body's speed. A paw that skids faster is landing or leaving.
MOST_SKID, FASTEST_SKID = 0.2, 2.0  # Making up for more would jerk the swing.
STRAIGHT = 0.985  # A leg at this share of its longest has nothing left to hold a skidding paw with.


def ground_of_paws(feet: Feet, drift: Floats, belt: Floats) -> Floats:
    """Like `drift`, which follows one paw after another. A `belt` goes with most of them instead."""
    if not belt.any():
        return drift
    skids = [_skid(foot, feet, belt)[_is_borne_on(foot, feet, belt)] for foot in feet.each if foot.is_paw]
    return belt + LEVEL * np.median(np.concatenate(skids), axis=0) if any(map(len, skids)) else drift


def pressed(foot: Foot, feet: Feet, drift: Floats) -> Flags:
    """(frames,): where a paw bears the body and can be held, over ground that moves by `drift`."""
    ground = feet.smooth(drift * LEVEL, PACE_SECONDS)
    skid, pace = length(_skid(foot, feet, ground)), length(_body_velocity(feet, ground))
    span = length(foot.ankle - foot.hip)
    is_bent, planted = span < STRAIGHT * span.max(), np.zeros(len(skid), bool)
    for stay in signals.spans(_is_borne_on(foot, feet, ground)):
        most = SKIDDING * signals.median(pace[stay])
        if length(ground[stay.start]) > pace[stay.start] / 2:  # On a belt, a paw may keep a pace of its own.
            most += np.clip(min(signals.median(skid[stay]), FASTEST_SKID - most), 0, most)
        if len(firm := stay.start + np.flatnonzero((skid[stay] < most) & is_bent[stay])):
            frames = slice(firm[0], firm[-1] + 1)
            planted[frames] = _within_reach(skid[frames] / feet.rate)
    return planted


def _skid(foot: Foot, feet: Feet, ground: Floats) -> Floats:
    return feet.velocity(foot.ball) / feet.leg_length - ground


def _body_velocity(feet: Feet, ground: Floats) -> Floats:
    return feet.velocity(feet.pelvis * LEVEL, PACE_SECONDS) / feet.leg_length - ground


def _is_borne_on(foot: Foot, feet: Feet, ground: Floats) -> Flags:
    """(frames,): where a foot is about at its lowest, and the body passes over it."""
    body, height = _body_velocity(feet, ground), feet.smooth(np.minimum(foot.heel, foot.ball)[:, 2])
    floor = ndimage.minimum_filter1d(height, 2 * round(FLOOR_SECONDS * feet.rate) + 1)
    falls_behind = dot(_skid(foot, feet, ground), unit(body)) < length(body)
    return np.asarray(
        (height < floor + PRESSED * feet.leg_length) & falls_behind & (length(body) > SLOWEST_GAIT)
    )


def _within_reach(skids: Floats) -> Flags:
    """(frames,): the longest stretch of `skids` (frames,), each a distance, that a leg can make up for."""
    total, frames = np.cumsum(skids) - skids / 2, np.arange(len(skids))
    stops = np.searchsorted(total, total + MOST_SKID, side="right")
    # Of stretches that are as long, the one that skids least.
    start = (stops - frames - (total[stops - 1] - total) / (2 * MOST_SKID)).argmax()
    return np.asarray((frames >= start) & (frames < stops[start]))
