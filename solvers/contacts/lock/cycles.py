"""Locks a cycle among its own repeats, so that it still loops afterwards."""

from dataclasses import replace

import numpy as np

from ...animation.cycles import Cycle
from ...animation.motion import Motion
from .. import Contacts
from ..metrics import ContactGeometry
from .clip import Locked, lock_clip
from .settings import LockSettings


def lock_cycle(
    cycle: Cycle, motion: Motion, geometry: ContactGeometry, contacts: Contacts, settings: LockSettings
) -> Locked:
    """Pads the clip with its repeats, locks that, and crops the result to the clip."""
    cycle = _covering(cycle, contacts)
    settings = replace(settings.on(cycle.phases), period=cycle.lap)
    locked = lock_clip(cycle.repeated(motion), geometry, contacts[cycle.phases], settings)
    misses = {name: miss[cycle.middle] for name, miss in locked.misses.items()}
    travel = None if locked.travel is None else locked.travel[cycle.middle] - locked.travel[cycle.margin]
    travel = travel if travel is not None and travel.any() else None
    return Locked(cycle.closed(locked.motion[cycle.middle]), misses, travel)


def _covering(cycle: Cycle, contacts: Contacts) -> Cycle:
    """Returns the cycle with margins that cover any plant across the seam, so it gets one position."""
    stays = (contacts.of(limb) | contacts.of(limb, part) for limb, part in contacts.points)
    lifts = (np.flatnonzero(~planted) for planted in stays)
    longest = max((max(it[0], cycle.length - 1 - it[-1]) for it in lifts if len(it)), default=0)
    return replace(cycle, margin=max(cycle.margin, int(longest) + cycle.margin // 2))
