"""Serialises a `Graph` as a numpy archive of plain arrays, with the strips' arrays concatenated."""

import io
from dataclasses import fields
from typing import Any

import numpy as np

from ....solvers.animation.clip_database import ClipDatabase, Strip
from ....solvers.jobs.graph.graph import Graph
from ....solvers.jobs.graph.transitions import Transitions

PER_STRIP, PER_SAMPLE = ("clip", "mirrored", "start", "rate", "period"), ("shifts", "centre", "facing")


def to_bytes(graph: Graph) -> bytes:
    strips, archive = graph.database.strips, io.BytesIO()
    arrays: dict[str, Any] = vars(graph.transitions) | {
        "radius": graph.radius,
        "threshold": graph.threshold,
        "samples": [len(strip) for strip in strips],
        "frames": [len(strip.planted) for strip in strips],
    }
    arrays |= {name: [getattr(strip, name) for strip in strips] for name in PER_STRIP}
    arrays |= {
        name: np.concatenate([getattr(strip, name) for strip in strips]) for name in (*PER_SAMPLE, "planted")
    }
    np.savez(archive, **arrays)
    return archive.getvalue()


def from_bytes(data: bytes) -> Graph:
    arrays = np.load(io.BytesIO(data), allow_pickle=False)
    columns = {name: arrays[name].tolist() for name in PER_STRIP}
    columns |= {name: np.split(arrays[name], np.cumsum(arrays["samples"])[:-1]) for name in PER_SAMPLE}
    columns["planted"] = np.split(arrays["planted"], np.cumsum(arrays["frames"])[:-1])
    strips = (Strip(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True))
    transitions = Transitions(*(arrays[field.name] for field in fields(Transitions)))
    return Graph(ClipDatabase(tuple(strips)), transitions, int(arrays["radius"]), float(arrays["threshold"]))
