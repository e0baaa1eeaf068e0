"""Keeps the arms that have no pin on what they touched, and out of the skin and the floor."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...animation import blend
from ...character import Character
from ...character.joint_limits import LimitModel
from ...contacts.comparison import FADE_SECONDS
from ...contacts.skin import Skin
from ...contacts.soles import track_feet
from ...contacts.touch import Edit, preserve_touches
from ...maths import signals
from ...progress import Steps
from .pin import Pin
from .solve import Pinned


def with_free_arms_mended(
    pinned: Pinned, edit: Edit, pins: Sequence[Pin], body: Character, skin: Skin, limit_model: LimitModel
) -> Steps[Pinned]:
    """Changes only frames that the pins have changed. The floor is that of the lowest soles."""
    if not skin.bones:
        return pinned
    soles = [
        foot.bottom for foot in track_feet(edit.before, edit.supports.soles).each if foot.bottom is not None
    ]
    floor = signals.quantile(np.min(soles, axis=0), 0.05) if soles else None
    edit = replace(edit, floor=floor, held=[bone for pin in pins for bone in pin.bones])
    motion = yield from preserve_touches(edit, body, skin, limit_model)
    if motion is pinned.motion:
        return pinned
    weights = 1 - signals.envelope(np.where(pinned.is_changed, 0.0, 1.0), FADE_SECONDS * motion.rate)
    return replace(pinned, motion=blend(pinned.motion, motion, weights))
