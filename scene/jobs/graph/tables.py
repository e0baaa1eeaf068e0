"""Serialises a `Graph` as a numpy archive of plain arrays, with the segments' arrays concatenated."""

import io
from typing import Any

import numpy as np

from ....solvers.animation.clip_database import ClipDatabase, ClipSegment
from ....solvers.jobs.graph.graph import Graph, Transitions

PER_SEGMENT, PER_SAMPLE = ("clip", "mirrored", "start", "rate", "period"), ("shifts", "centre", "facing")
# The stored names of the fields of `Transitions`, in their order.
PER_TRANSITION = ("source", "target", "distance", "roughness", "turn", "shift")


def to_bytes(graph: Graph) -> bytes:
    segments, archive = graph.database.segments, io.BytesIO()
    arrays: dict[str, Any] = dict(zip(PER_TRANSITION, vars(graph.transitions).values(), strict=True))
    arrays |= {
        "radius": graph.radius,
        "threshold": graph.threshold,
        "samples": [len(segment) for segment in segments],
        "frames": [len(segment.planted) for segment in segments],
    }
    arrays |= {name: [getattr(segment, name) for segment in segments] for name in PER_SEGMENT}
    for name in (*PER_SAMPLE, "planted"):
        arrays[name] = np.concatenate([getattr(segment, name) for segment in segments])
    np.savez(archive, **arrays)
    return archive.getvalue()


def from_bytes(data: bytes) -> Graph:
    arrays = np.load(io.BytesIO(data), allow_pickle=False)
    columns = {name: arrays[name].tolist() for name in PER_SEGMENT}
    columns |= {name: np.split(arrays[name], np.cumsum(arrays["samples"])[:-1]) for name in PER_SAMPLE}
    columns["planted"] = np.split(arrays["planted"], np.cumsum(arrays["frames"])[:-1])
    rows = zip(*columns.values(), strict=True)
    database = ClipDatabase(tuple(ClipSegment(**dict(zip(columns, row, strict=True))) for row in rows))
    transitions = Transitions(*(arrays[name] for name in PER_TRANSITION))
    return Graph(database, transitions, int(arrays["radius"]), float(arrays["threshold"]))
