"""The floor height under each stance, according to the lock's settings."""

from .. import Contacts
from ..floor import Stance, levelled, recorded_stances
from ..soles import Feet
from .settings import Floor, LockSettings


def find_stances(feet: Feet, contacts: Contacts, settings: LockSettings) -> list[Stance]:
    """Every stance, in order of time, on the ground that the settings give it."""
    stances = recorded_stances(feet, [contacts.of(foot.leg.name) for foot in feet.each])
    if (
        settings.floor is Floor.NONE or settings.ground or not stances
    ):  # Levelling would hide a recorded ramp.
        return stances
    return levelled(stances, feet, settings.given_floor, settings.is_level)


def floor_within(frames: slice, feet: Feet, contacts: Contacts, settings: LockSettings) -> float:
    """The floor height for locking only `frames`: the given one, raised if they are all up a stair."""
    if settings.floor is not Floor.HEIGHT:
        return settings.floor_height
    stances = find_stances(feet, contacts, settings)
    inside = [it for it in stances if frames.start < it.frames.stop and it.frames.start < frames.stop]
    if not inside:
        return settings.floor_height
    return settings.floor_height + min(it.ground for it in inside) - min(it.ground for it in stances)
