"""Denoise on a whole clip: first the channels, then the feet."""

from collections.abc import Sequence
from dataclasses import replace

from ..contacts import Contacts
from ..contacts.sole_fitting import fit_soles
from ..feet import detect_contacts
from ..kinematics import at_rate
from ..limb import Limb
from ..motion import Motion
from ..timing import estimate_rate
from .channels import Denoised, denoise_channels
from .planted import Held, keep_planted
from .settings import Settings


def denoise_clip(
    motion: Motion,
    legs: Sequence[Limb],
    contacts: Contacts | None = None,
    settings: Settings | None = None,
    rate_is_known: bool = True,
) -> tuple[Denoised, Held | None]:
    """The denoised motion with its feet held and, if it has legs and changed, how they fared.

    Missing contacts and an unknown rate are taken from the denoised legs, which show them better.
    """
    ends = [motion.skeleton.index(leg.bones[-1]) for leg in legs]
    before = motion.only(ends)
    if legs and not rate_is_known and (rate := estimate_rate(denoise_channels(before).motion, legs)):
        motion, before = replace(motion, rate=rate), at_rate(before, rate)
    done = denoise_channels(motion, settings)
    if not (legs and done.channels):
        return done, None
    after = done.motion.only(ends)
    soles = fit_soles(after, legs)
    contacts = contacts or detect_contacts(after, legs, soles=soles)
    held = keep_planted(before, after, legs, contacts, settings, soles)
    return replace(done, motion=done.motion.including(held.motion)), held
