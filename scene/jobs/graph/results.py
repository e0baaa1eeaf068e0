"""Writes generated motion as a new action, and reads back the start of one for Regenerate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Action, Object

from ....formats.clip_sizes import ClipSize
from ....solvers.animation import Motion, concatenate
from ....solvers.animation.root_space import RootSpace
from ....solvers.character.grafts import with_legs_joined
from ....solvers.contacts import Contacts
from ....solvers.contacts.detect import detect_contacts
from ....solvers.database.library import as_contacts, as_planted
from ....solvers.errors import ClipError, GraphError
from ....solvers.jobs.graph.generated import GeneratedMotion
from ....solvers.jobs.graph.graph import Graph
from ....solvers.maths.vectors import Floats
from ...clip.reading import read_keyed_motion
from ...clip.writing import key_in_place, key_motion
from ...fcurves.channels import moves_object
from ...fcurves.contact_curves import read_contacts, write_contacts
from ...fcurves.curves import Curves, assigned_action, assigned_curves
from ...fcurves.digests import action_digest
from ...fcurves.frames import frame_step, sample_frames
from ...memory import check_room
from ...results.results import assign_new_action, is_edited, supersede
from ...rig.character import keep_character
from ...rig.snapshots import Setup
from ...stored import record_of
from .clip_frames import ClipFrame, samples_at, timelines_of
from .other_curves import Cue, write_other_curves
from .sources import Source
from .stored import graph_record, name_of, route_record
from .stretches import Stretch, continuing, cues_of, store_stretches, stretches_of


@dataclass(frozen=True, eq=False)
class Beginning:
    """The start of a result that Regenerate keeps. Its last frame is the new ending's first."""

    action: Action
    curves: Curves
    frames: Floats
    motion: Motion
    contacts: Contacts


def read_beginning(obj: Object, rig: RootSpace, graph: Graph, frame: float) -> tuple[Beginning, float]:
    """Reads the result up to `frame`, or to the end of a blend there, and the graph sample shown last."""
    curves = Curves(obj)
    action, stretches = curves.action, list(route_record(curves.action).stretches)
    keyed = sample_frames(curves)
    if abs(keyed[0] - stretches[0].first) > 0.01 or keyed[-1] < stretches[-1].last or frame_step(keyed) != 1:
        raise ClipError(
            f'The keys of "{action.name}" have been moved in time: move them back, or make it anew'
        )
    frame = max(np.ceil(frame), stretches[0].first)
    stretch = next((it for it in stretches if max(frame, it.alone_first) <= it.alone_last), None)
    if stretch is None:
        raise ClipError(
            f"Nothing is left to make after frame {frame:g}: go to a frame before {stretches[-1].last:g}"
        )

    frames = np.arange(stretches[0].first, max(frame, stretch.alone_first) + 1)
    motion = read_keyed_motion(Setup.of(obj), curves, frames, record_of(action).capture_rate or rig.pose.rate)
    motion = with_legs_joined(motion, rig.legs)
    if np.ptp(motion.placement, axis=0).max() > 1e-6:
        raise ClipError(f'"{action.name}" moves the object itself: delete those keys, and move it afterwards')
    contacts = read_contacts(obj, action, frames) or detect_contacts(motion, rig.legs)
    return Beginning(action, curves, frames, motion, contacts), _sample(obj, graph, stretch, frames[-1])


def _sample(obj: Object, graph: Graph, stretch: Any, frame: float) -> float:
    shown = np.interp(frame, (stretch.first, stretch.last), (stretch.source.frame, stretch.source_last))
    timelines = timelines_of(graph_record(obj))
    samples = samples_at(graph, timelines, ClipFrame.like(stretch.source, float(shown)))
    if not samples:
        raise GraphError(
            f'This frame shows "{name_of(stretch.source)}", which has left the graph: choose another frame'
        )
    return samples[0]


def write_generated(
    obj: Object,
    rig: RootSpace,
    result: GeneratedMotion,
    sources: Sequence[Source],
    job: str,
    title: str,
    start: float | Beginning,
) -> Action:
    """Assigns generated motion as a new action, from frame `start` or after a `Beginning`.

    It replaces an unedited attempt at the same `title`.
    """
    check_room("write", title, ClipSize(len(result.motion), len(result.motion.skeleton)))
    old = assigned_action(obj)
    is_attempt = old and route_record(old).title == title and route_record(old).made_as == old.name
    is_replaced = old and is_attempt and not is_edited(old)
    if isinstance(start, Beginning):
        action = assign_new_action(obj, title, job, result.motion.rate, like=start.action)
        record_of(action).source = None
        stretches = _write_ending(obj, rig, result, sources, start)
    else:
        was_placed = any(map(moves_object, assigned_curves(obj) or ()))
        action = assign_new_action(obj, title, job, result.motion.rate)
        stretches = _write_whole(obj, result, sources, start, was_placed)
    store_stretches(action, job, stretches)
    keep_character(obj, rig.legs)
    record_of(action).pose_digest = action_digest(action)
    if old and is_replaced:
        supersede(old, action)
    record = route_record(action)
    record.title, record.made_as = title, action.name
    return action


def _write_whole(
    obj: Object, result: GeneratedMotion, sources: Sequence[Source], start: float, was_placed: bool
) -> list[Stretch]:
    frames = start + np.arange(len(result.motion), dtype=float)
    key_motion(obj, result.motion, frames)
    if was_placed:
        key_in_place(obj, start)
    write_other_curves(obj, frames, cues_of(result, sources, 0))
    write_contacts(obj, result.contacts, frames)
    return stretches_of(result, sources, frames)


def _write_ending(
    obj: Object, rig: RootSpace, ending: GeneratedMotion, sources: Sequence[Source], kept: Beginning
) -> list[Stretch]:
    """Writes a new ending into the assigned copy of a result, whose markers and extra curves stay."""
    before = len(kept.frames) - 1
    frames = kept.frames[0] + np.arange(before + len(ending.motion), dtype=float)
    planted = np.concatenate([as_planted(part, rig.legs) for part in (kept.contacts, ending.contacts[1:])])
    earlier = Cue(kept.curves, np.arange(before), kept.frames[:-1], np.ones(before))
    key_motion(obj, concatenate([kept.motion, ending.motion[1:]]), frames)
    write_other_curves(obj, frames, cues_of(ending, sources, before), earlier)
    write_contacts(obj, as_contacts(planted, rig.legs), frames)
    return continuing(kept.action, stretches_of(ending, sources, frames[before:]))
