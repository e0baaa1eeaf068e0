"""Clean Feet's last step for a body that comes down to the floor: its skin, and what its hands are on."""

from dataclasses import replace

import numpy as np

from ...animation import blend
from ...character import Character
from ...contacts.comparison import FADE_SECONDS, Comparison, compare, left_out
from ...contacts.lock.clip import Cleanup, Locked, judged
from ...contacts.lock.settings import LockSettings
from ...contacts.lock.shot import Supports
from ...contacts.metrics import measure
from ...contacts.skin import Skin
from ...contacts.touch import Edit, preserve_touches
from ...maths import signals
from ...progress import finish
from .analysis import ClipAnalysis

MAX_LEG_MOVE = 0.08  # Metres at human size, beside the hips. More would be another pose, and no cleaning.


def with_skin_kept(
    cleanup: Cleanup, analysis: ClipAnalysis, body: Character, skin: Skin, settings: LockSettings
) -> Cleanup:
    """Rests the skin on the floor and keeps its touches, except where that would add slide or a pop."""
    is_whole = settings.span is None and settings.strength == 1 and not settings.ground
    if not (analysis.hull and is_whole and cleanup.contacts.planted.any()):
        return cleanup
    supports = Supports(analysis.soles, analysis.sites, cleanup.contacts)
    edit = Edit(analysis.motion, cleanup.motion, supports, settings.given_floor, analysis.cycle)
    if (motion := finish(preserve_touches(edit, body, skin))) is cleanup.motion:
        return cleanup
    moves = Comparison(cleanup.comparison.after, measure(motion, analysis.geometry)).joint_moves
    moves = moves[:, [motion.skeleton.index(name) for leg in analysis.legs for name in leg.bones]].max(axis=1)
    excess = signals.envelope(np.maximum(moves / MAX_LEG_MOVE, 1), FADE_SECONDS * motion.rate)
    motion = blend(cleanup.motion, motion, 1 / excess)
    if harms := compare(cleanup.motion, motion, analysis.geometry, settings.given_floor).harms:
        motion = left_out(cleanup.motion, motion, [harm.frames for harm in harms])
    comparison = judged(cleanup.comparison.before, Locked(motion), cleanup.contacts, settings).comparison
    return replace(cleanup, motion=motion, comparison=comparison)
