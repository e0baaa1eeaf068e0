"""The part of a result that Regenerate keeps, and where in the graph it ends."""

from typing import Any

import numpy as np
from bpy.types import Object

from ...solvers.errors import ClipError, GraphError
from ...solvers.feet import detect_contacts
from ...solvers.graph.graph import Graph
from ...solvers.graph.rig import Rig
from ..contact_curves import read_contacts
from ..curves import Curves, key_range
from ..reading import read_keyed_motion
from ..setups import Setup
from ..stored import record_of
from .moments import Place, samples_at, timelines_of
from .performances import Beginning
from .stored import graph_record, name_of, route_record


def read_beginning(obj: Object, rig: Rig, graph: Graph, frame: float) -> tuple[Beginning, float]:
    """Up to the frame or, within a blend, to its end. Also returns the sample that is shown there."""
    curves = Curves(obj)
    action, stretches = curves.action, list(route_record(curves.action).stretches)
    if not np.allclose(key_range(action), (stretches[0].first, stretches[-1].last), rtol=0, atol=0.01):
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
    contacts = read_contacts(obj, action, frames) or detect_contacts(motion, rig.legs)
    return Beginning(action, curves, frames, motion, contacts), _sample(obj, graph, stretch, frames[-1])


def _sample(obj: Object, graph: Graph, stretch: Any, frame: float) -> float:
    shown = np.interp(frame, (stretch.first, stretch.last), (stretch.source.frame, stretch.source_last))
    place = Place(stretch.source.action, stretch.source.mirrored, float(shown))
    samples = samples_at(graph, timelines_of(graph_record(obj)), place)
    if not samples:
        raise GraphError(
            f'This frame shows "{name_of(stretch.source)}", which has left the graph: choose another frame'
        )
    return samples[0]
