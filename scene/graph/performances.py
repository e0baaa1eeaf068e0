"""A performance as a new action, with its contacts and a record of the clips that it came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Action, Object

from ...solvers.contacts import Contacts
from ...solvers.feet.soles import HUMAN_LEG
from ...solvers.graph.footage import as_contacts, as_planted
from ...solvers.graph.performance import Performance
from ...solvers.graph.rig import Rig
from ...solvers.graph.route import Route
from ...solvers.motion import Motion, concatenate
from ...solvers.vectors import Floats, Indices
from ..channels import is_transform, moves_object
from ..contact_curves import is_contact_curve, write_contacts
from ..curves import Curves, assigned_action, get_choices, plays, set_keys
from ..digests import action_digest
from ..frames import frame_step
from ..legs import keep_legs
from ..results import assign_new_action, is_edited, supersede
from ..stored import FORMAT_VERSION, record_of
from ..writing import key_in_place, key_motion
from .sources import Source
from .stored import route_record

STRETCH_FIELDS = ("source_last", "first", "last", "alone_first", "alone_last", "distance")


class Cue(NamedTuple):
    """At these `places` of a result's frames, `curves` play at their own `frames`, with `weights`."""

    curves: Curves
    places: Indices
    frames: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class Beginning:
    """The part of an earlier result that is kept. Its last frame is the new performance's first."""

    action: Action
    curves: Curves
    frames: Floats
    motion: Motion
    contacts: Contacts


def write_performance(
    obj: Object,
    rig: Rig,
    performance: Performance,
    sources: Sequence[Source],
    job: str,
    name: str,
    start: float | Beginning,
) -> Action:
    """Assigns it, from the frame `start` or after a beginning. It replaces an unedited attempt."""
    motion, contacts, old = performance.motion, performance.contacts, assigned_action(obj)
    kept = start if isinstance(start, Beginning) else None
    frames = np.arange(len(motion), dtype=float) + (
        start.frames[-1] if isinstance(start, Beginning) else start
    )
    cues = _cues(performance, sources)
    stretches = _stretches(performance, sources, frames)
    if kept:
        before = len(kept.frames) - 1
        cues = [
            Cue(kept.curves, np.arange(before), kept.frames[:-1], np.ones(before)),
            *(it._replace(places=it.places + before) for it in cues),
        ]
        motion, frames = concatenate([kept.motion, motion[1:]]), np.concatenate([kept.frames, frames[1:]])
        contacts = as_contacts(
            np.concatenate([as_planted(it, rig.legs) for it in (kept.contacts, contacts[1:])]), rig.legs
        )
        stretches = _continued(kept.action, stretches)

    is_replaced = (
        old is not None
        and route_record(old).made_as == old.name
        and _is_attempt_at(old, name)
        and not is_edited(old)
    )
    is_placed = old is not None and any(map(moves_object, Curves(obj)))
    action = assign_new_action(obj, name, job, motion.rate)
    write_keys(obj, motion, frames, cues, is_placed)
    write_contacts(obj, contacts, frames)
    for marker in kept.action.pose_markers if kept else ():
        if kept and marker.frame <= kept.frames[-1]:
            action.pose_markers.new(marker.name).frame = marker.frame
    store_stretches(action, stretches)
    keep_legs(obj, rig.legs)
    record_of(action).pose_digest = action_digest(action)
    if old and is_replaced:
        supersede(old, action)
    route_record(action).made_as, route_record(action).shortfalls = (
        action.name,
        "\n".join(performance.shortfalls),
    )
    return action


def write_keys(
    obj: Object, motion: Motion, frames: Floats, cues: Sequence[Cue], is_placed: bool = False
) -> None:
    """Keys the bones of an empty action, and whatever else the clips key, at the moments that it shows."""
    key_motion(obj, motion, frames)
    if is_placed or any(moves_object(curve) for cue in cues for curve in cue.curves):
        key_in_place(obj, frames[0])
    sums: dict[tuple[str, int], Floats] = {}
    styles = {}
    for cue in cues:
        for curve in cue.curves:
            if plays(curve) and not (is_transform(curve) or is_contact_curve(curve)):
                channel, is_stepped = (
                    (curve.data_path, curve.array_index),
                    not get_choices(curve, "interpolation").any(),
                )
                weights = 1.0 * (cue.weights >= 0.5) if is_stepped else cue.weights
                total = sums.setdefault(channel, np.zeros((2, len(frames))))
                total[:, cue.places] += weights * cue.curves.values_at(curve, cue.frames), weights
                styles[channel] = (
                    curve.group.name if curve.group else "Properties",
                    "CONSTANT" if is_stepped else "LINEAR",
                )
    curves = Curves(obj)
    for channel, (values, weights) in sums.items():
        (group, interpolation), known = styles[channel], weights > 0
        if known.any():
            set_keys(
                curves.new(*channel, group), frames[known], values[known] / weights[known], interpolation
            )


def store_stretches(action: Action, stretches: Sequence[dict[str, Any]]) -> None:
    """Each has the fields of a `StoredStretch`, and those of its `source`."""
    record = route_record(action)
    record.version = FORMAT_VERSION
    record.stretches.clear()
    for fields in stretches:
        stored = record.stretches.add()
        for name, value in fields.items():
            setattr(stored if hasattr(stored, name) else stored.source, name, value)
        stored.source.name = stored.name


def _is_attempt_at(old: Action, name: str) -> bool:
    stem, _, number = old.name.rpartition(".")
    return name.startswith(stem if number.isdigit() else old.name)


def _source_frames(
    route: Route, strip: int, samples: Floats, sources: Sequence[Source]
) -> tuple[Source, Floats]:
    shown = route.footage.strips[strip]
    source, offsets = sources[shown.clip], shown.start + shown.frame_at(samples - route.footage.starts[strip])
    return source, source.frames[0] + frame_step(source.frames) * offsets


def _cues(performance: Performance, sources: Sequence[Source]) -> list[Cue]:
    """One for each strip on each side of the blends."""
    route, mix, cues = performance.route, performance.mix, []
    for track, weights in ((mix.outgoing, 1 - mix.weights), (mix.incoming, mix.weights)):
        strips = route.strips[track.pieces]
        for strip in np.unique(strips):
            places = np.flatnonzero(strips == strip)
            source, frames = _source_frames(route, strip, track.samples[places], sources)
            cues.append(Cue(source.curves, places, frames, weights[places]))
    return cues


def _stretches(performance: Performance, sources: Sequence[Source], frames: Floats) -> list[dict[str, Any]]:
    route, mix, stretches = performance.route, performance.mix, []
    track = mix.cut
    for piece in np.unique(track.pieces).tolist():
        places = np.flatnonzero(track.pieces == piece)
        source, shown = _source_frames(route, route.strips[piece], track.samples[places], sources)
        alone = frames[places[mix.weights[places] == 0]]
        stretches.append(
            {
                "name": source.action.name,
                "action": source.action,
                "mirrored": route.footage.strips[route.strips[piece]].mirrored,
                "frame": shown[0],
                "source_last": shown[-1],
                "first": frames[places[0]],
                "last": frames[places[-1]],
                "alone_first": alone.min(initial=frames[places[-1]] + 1),
                "alone_last": alone.max(initial=frames[places[0]] - 1),
                "distance": HUMAN_LEG * route.transitions.distance[piece - 1] if piece else 0,
            }
        )
    return stretches


def _continued(action: Action, stretches: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The earlier result's stretches, of which the last goes on as the first of the new ones."""
    earlier = [
        {name: getattr(stored, name) for name in ("name", *STRETCH_FIELDS)}
        | {name: getattr(stored.source, name) for name in ("action", "mirrored", "frame")}
        for stored in route_record(action).stretches
        if stored.first <= stretches[0]["first"]
    ]
    ends = {name: stretches[0][name] for name in ("source_last", "last", "alone_last")}
    return [*earlier[:-1], earlier[-1] | ends, *stretches[1:]]
