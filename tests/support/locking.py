"""The lock alone: with the contacts as given, and without the guard that revises them."""

from surefoot.solvers.contacts.lock.clip import judged, lock_clip
from surefoot.solvers.contacts.lock.settings import LockSettings
from surefoot.solvers.contacts.metrics import ContactGeometry, measure
from surefoot.solvers.contacts.sole_fitting import fit_soles


def clean_feet(motion, legs, contacts, settings=None):
    geometry, settings = ContactGeometry(fit_soles(motion, legs)), settings or LockSettings()
    locked = lock_clip(motion, geometry, contacts, settings)
    before = measure(motion, geometry, settings.given_floor, settings.is_level)
    return judged(before, locked, contacts, settings)
