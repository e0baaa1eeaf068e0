"""Draws the footprints in the viewport, and marks those that slide."""

from typing import Any
from weakref import WeakKeyDictionary

import bpy
import numpy as np

from ...scene.fcurves.contact_curves import has_contacts
from ...scene.fcurves.nla import clip_action
from ...scene.results.results import current_action
from ...solvers.contacts.metrics import VISIBLE_SLIDE
from ...solvers.jobs.footskate.footprints import Footprint, sole_outline
from ...solvers.maths.vectors import LEVEL, UP, Floats
from ..framework import inspection
from ..framework.drawing import Overlay, current_index, draw_lines, line_batch, segments
from ..framework.view_state import view_state

HOLDS, SLIDES = (0.25, 0.9, 0.4), (1.0, 0.2, 0.15)

_batches: WeakKeyDictionary[inspection.Inspection, Any] = WeakKeyDictionary()


def footprint_lines(footprint: Footprint) -> Floats:
    """The line ends (2 * lines, 3) of a sole's outline and, if it slides, of its trail."""
    height = UP * footprint.trail[:, 2].min()
    paths = [sole_outline(footprint.heel * LEVEL, footprint.tip * LEVEL) + height]
    if footprint.slide > VISIBLE_SLIDE:
        paths.append(footprint.trail)
    return np.concatenate([segments(path) for path in paths])


def _draw() -> None:
    obj = bpy.context.object
    if not (view_state().show_footprints and obj and obj.type == "ARMATURE" and obj.mode != "EDIT"):
        return
    if not (clip_action(obj) and has_contacts(obj, current_action(obj))):
        return
    found = inspection.latest(obj)
    if found is None or found.frames is None:
        return
    if found not in _batches:
        _batches[found] = _batch(found.footprints, opacity=0.7)
    now = current_index(found.frames)
    underfoot = [footprint for footprint in found.footprints if now in footprint.frames]
    draw_lines(_batches[found], width=1.5)
    draw_lines(_batch(underfoot, opacity=1), width=3.5)


def _batch(footprints: list[Footprint], opacity: float) -> Any:
    if not footprints:
        return None
    lines = [footprint_lines(footprint) for footprint in footprints]
    colours = [(*(SLIDES if footprint.slide > VISIBLE_SLIDE else HOLDS), opacity) for footprint in footprints]
    return line_batch(np.concatenate(lines), np.repeat(colours, [len(part) for part in lines], axis=0))


OVERLAY = Overlay(_draw)
