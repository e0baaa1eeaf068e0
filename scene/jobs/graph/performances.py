"""A performance as a new action, with its contacts and a record of the clips that it came from."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Action, Object

from ....formats.clip_sizes import ClipSize
from ....solvers.animation.motion import concatenate
from ....solvers.animation.root_space import RootSpace
from ....solvers.database.library import as_contacts, as_planted
from ....solvers.jobs.graph.performance import Performance
from ...clip.writing import key_in_place, key_motion
from ...fcurves.channels import moves_object
from ...fcurves.contact_curves import write_contacts
from ...fcurves.curves import Curves, assigned_action
from ...fcurves.digests import action_digest
from ...memory import check_room
from ...results.results import assign_new_action, is_edited, supersede
from ...rig.character import keep_character
from ...stored import record_of
from .beginnings import Beginning
from .other_curves import Cue, write_other_curves
from .sources import Source
from .stored import route_record
from .stretches import continuing, cues_of, store_stretches, stretches_of


def write_performance(
    obj: Object,
    rig: RootSpace,
    performance: Performance,
    sources: Sequence[Source],
    job: str,
    title: str,
    start: float | Beginning,
) -> Action:
    """Assigns a performance as a new action, from frame `start` or after a `Beginning`. It replaces an
    unedited attempt.
    """
    check_room("write", title, ClipSize(len(performance.motion), len(performance.motion.skeleton)))
    old = assigned_action(obj)
    is_replaced = old is not None and _is_spare_attempt(old, title)
    if isinstance(start, Beginning):
        action = _write_ending(obj, rig, performance, sources, job, title, start)
    else:
        action = _write_whole(obj, performance, sources, job, title, start)
    keep_character(obj, rig.legs)
    record_of(action).pose_digest = action_digest(action)
    if old and is_replaced:
        supersede(old, action)
    record = route_record(action)
    record.title, record.made_as = title, action.name
    return action


def _is_spare_attempt(old: Action, title: str) -> bool:
    record = route_record(old)
    return record.title == title and record.made_as == old.name and not is_edited(old)


def _write_whole(
    obj: Object, performance: Performance, sources: Sequence[Source], job: str, title: str, start: float
) -> Action:
    frames = start + np.arange(len(performance.motion), dtype=float)
    was_placed = assigned_action(obj) is not None and any(map(moves_object, Curves(obj)))
    action = assign_new_action(obj, title, job, performance.motion.rate)
    key_motion(obj, performance.motion, frames)
    if was_placed:
        key_in_place(obj, start)
    write_other_curves(obj, frames, cues_of(performance, sources, 0))
    write_contacts(obj, performance.contacts, frames)
    store_stretches(action, job, stretches_of(performance, sources, frames))
    return action


def _write_ending(
    obj: Object,
    rig: RootSpace,
    ending: Performance,
    sources: Sequence[Source],
    job: str,
    title: str,
    kept: Beginning,
) -> Action:
    """Writes a new ending into a copy of the earlier result, so that its markers and extra curves stay."""
    before = len(kept.frames) - 1
    frames = kept.frames[0] + np.arange(before + len(ending.motion), dtype=float)
    planted = np.concatenate([as_planted(part, rig.legs) for part in (kept.contacts, ending.contacts[1:])])
    earlier = Cue(kept.curves, np.arange(before), kept.frames[:-1], np.ones(before))
    action = assign_new_action(obj, title, job, ending.motion.rate, like=kept.action)
    record_of(action).source = None
    key_motion(obj, concatenate([kept.motion, ending.motion[1:]]), frames)
    write_other_curves(obj, frames, cues_of(ending, sources, before), earlier)
    write_contacts(obj, as_contacts(planted, rig.legs), frames)
    store_stretches(action, job, continuing(kept.action, stretches_of(ending, sources, frames[before:])))
    return action
