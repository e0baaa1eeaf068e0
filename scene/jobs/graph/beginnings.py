"""The part of a result that Regenerate keeps, and where in the graph it ends."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Action, Object

from ....solvers.animation.motion import Motion
from ....solvers.animation.root_space import RootSpace
from ....solvers.character.grafts import with_legs_joined
from ....solvers.contacts import Contacts
from ....solvers.contacts.detect import detect_contacts
from ....solvers.errors import ClipError, GraphError
from ....solvers.jobs.graph.graph import Graph
from ....solvers.maths.vectors import Floats
from ...clip.reading import read_keyed_motion
from ...fcurves.contact_curves import read_contacts
from ...fcurves.curves import Curves
from ...fcurves.frames import frame_step, sample_frames
from ...rig.snapshots import Setup
from ...stored import record_of
from .moments import MomentReference, samples_at, timelines_of
from .stored import graph_record, name_of, route_record


@dataclass(frozen=True, eq=False)
class Beginning:
    """The kept start of a result. Its last frame is the new performance's first."""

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
    samples = samples_at(
        graph, timelines_of(graph_record(obj)), MomentReference.like(stretch.source, float(shown))
    )
    if not samples:
        raise GraphError(
            f'This frame shows "{name_of(stretch.source)}", which has left the graph: choose another frame'
        )
    return samples[0]
