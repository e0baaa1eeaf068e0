"""Prunes a graph to the parts that have no dead end, and reports each clip's coverage."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ...animation.clip_database import GAITS, TRAVELLING, ClipDatabase
from ...errors import GraphError
from ...maths.vectors import Flags, Indices
from .graph import Graph

WALKING = 1.2  # Leg lengths a second.


@dataclass(frozen=True, eq=False)
class PrunedGraph:
    """A pruned graph. Flags are by sample, but `allowed` is by transition, and false if it is banned.

    `main` is the largest strongly connected component, and `components` has that of each tag's clips.
    `usable` adds the paths between these, the paths into them from rest, and the paths out of them to rest.
    """

    graph: Graph
    allowed: Flags
    tagged: dict[str, Flags]
    main: Flags
    components: dict[str, Flags]
    usable: Flags

    @property
    def database(self) -> ClipDatabase:
        return self.graph.database

    @property
    def endless(self) -> Flags:
        """The samples of all the components, from which a route can go on for ever."""
        return np.asarray(np.any([self.main, *self.components.values()], axis=0))

    def within(self, samples: Flags, forced_too: bool = False) -> Indices:
        """The allowed transitions that leave and arrive at these samples."""
        leaves, arrives = _ends(self.graph)
        allowed = self.allowed & (~self.graph.forced | forced_too)
        return np.flatnonzero(allowed & samples[leaves] & samples[arrives])

    def leads(self, old: Flags, new: Flags) -> bool:
        """Whether any path leads from the samples `old` to `new`, even by forced transitions."""
        edges = _edges(self.graph, self.within(self.usable, forced_too=True))
        return bool((_reached(edges, old) & new).any())

    def component_of(self, tag: str) -> Flags:
        """The strongly connected component of a tag's clips or, with no tag, the main one."""
        if tag and tag not in self.components:
            known = ", ".join(sorted(self.components))
            choices = f"choose from {known}" if known else "tag some clips first"
            raise GraphError(f'No clip has the tag "{tag}": {choices}')
        component = self.components[tag] if tag else self.main
        if not component.any():
            subject = f'The clips tagged "{tag}"' if tag else "The clips"
            raise GraphError(
                f"{subject} do not connect, so every way through them ends: "
                "add longer clips with like steps, raise the threshold, or lift bans"
            )
        return component


@dataclass(frozen=True)
class Coverage:
    """The share of a clip that can be played, and a note on why, if it is outside the main component."""

    kept: float
    note: str


def prune(graph: Graph, tags: Sequence[Collection[str]], banned: Indices) -> PrunedGraph:
    """Finds the usable samples. `tags` are by clip; an untagged clip's samples are tagged by their gait."""
    database, allowed = graph.database, np.ones(len(graph.transitions), bool)
    allowed[banned] = False
    edges = _edges(graph, allowed & ~graph.forced)
    tagged = {tag: np.array([tag in own for own in tags])[database.clip_of] for tag in set().union(*tags)}
    untagged = np.array([not own for own in tags])[database.clip_of]
    for name, gait in GAITS.items():
        if (samples := untagged & (database.gaits == gait)).any():
            tagged[name] = samples | tagged.get(name, False)
    main = _largest_component(edges, np.ones(len(database), bool), database)
    components = {tag: _largest_component(edges, samples, database) for tag, samples in tagged.items()}

    endless = np.logical_or.reduce([main, *components.values()])
    after, before = _reached(edges, endless), _reached(edges.T, endless)
    after_rest, before_rest = _reached(edges, database.at_rest), _reached(edges.T, database.at_rest)
    usable = after & (before | before_rest) | after_rest & before
    # An idle that nothing leads into can still be blended out of at a start, and into at a stop.
    (leaves, arrives), source, target = _ends(graph), graph.transitions.source, graph.transitions.target
    usable[leaves[allowed & database.sets_off(source, target) & endless[arrives]]] = True
    usable[arrives[allowed & database.sets_off(target, source) & endless[leaves]]] = True
    return PrunedGraph(graph, allowed, tagged, main, components, usable)


def speed_range(pruned: PrunedGraph) -> tuple[float, float]:
    """The connected clips' range of speeds, in leg lengths a second, without starts and stops."""
    speeds = pruned.database.speed[pruned.endless]
    moving = speeds[speeds > TRAVELLING]
    slowest, fastest = np.percentile(moving, [3, 100]) if len(moving) else (0, 0)
    return float(slowest), float(fastest)


def coverages(pruned: PrunedGraph, clips: int) -> list[Coverage]:
    """The coverage of each of the library's `clips`."""
    graph, clip_of = pruned.graph, pruned.database.clip_of
    transitions, played = graph.transitions, pruned.usable.copy()
    kept = transitions[pruned.within(pruned.usable)]
    for offset in range(-graph.radius, graph.radius + 1):
        played[kept.source + offset] = played[kept.target + offset] = True
    smooth, endless = pruned.allowed & ~graph.forced, pruned.endless
    edges, linked = _edges(graph, smooth), np.isin(np.arange(len(clip_of)), transitions.source[smooth])
    kinds = pruned.main, endless, pruned.usable, linked, _reached(edges, endless), _reached(edges.T, endless)
    # For each clip: its samples, those that are played, and those of each kind.
    counts = [np.bincount(clip_of, flags, clips) for flags in (np.ones(len(clip_of)), played, *kinds)]
    return [Coverage(used / max(total, 1), _note(*rest)) for total, used, *rest in zip(*counts, strict=True)]


def _note(main: int, endless: int, usable: int, linked: int, led_into: int, leads_out: int) -> str:
    if main:
        return ""
    if endless:
        return "it connects only with the clips of its tag"
    if usable:
        return "it is used only to start, to stop or to change gait"
    if not linked:
        return "no other moment is like any of its own, and in step"
    if led_into and leads_out:
        return "its way out comes before its way in: it is too short for the window"
    if led_into or leads_out:
        return "it is a dead end" if led_into else "nothing leads into it"
    return "it connects only with itself or other dropped clips: give those a tag of their own"


def _ends(graph: Graph) -> tuple[Indices, Indices]:
    """The samples at which each transition's blend begins and ends."""
    return graph.transitions.source - graph.radius, graph.transitions.target + graph.radius


def _edges(graph: Graph, allowed: Flags | Indices) -> sparse.csr_array:
    """The adjacency matrix of the samples: playing on, and the `allowed` transitions."""
    count, (leaves, arrives) = len(graph.database), _ends(graph)
    playing = np.flatnonzero(np.diff(graph.database.segment_of) == 0)
    rows = np.append(playing, leaves[allowed]).astype(np.int32)
    columns = np.append(playing + 1, arrives[allowed]).astype(np.int32)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (count, count))


def _largest_component(edges: sparse.csr_array, among: Flags, database: ClipDatabase) -> Flags:
    """The strongly connected component that makes headway for the longest time, or else that moves most.

    By time alone an idle or a dance might win, and by distance a sprint would win over a walk.
    """
    worth = np.minimum(database.headway, WALKING) ** 2 + database.speed / 100 + 1e-5
    samples, part = np.flatnonzero(among), np.zeros(len(among), bool)
    if len(samples):
        labels = csgraph.connected_components(edges[samples][:, samples], connection="strong")[1]
        sizes = np.bincount(labels, worth[samples]) * (np.bincount(labels) > 1)
        part[samples] = (labels == sizes.argmax()) & (sizes.max() > 0)
    return part


def _reached(edges: sparse.csr_array | sparse.csc_array, starts: Flags) -> Flags:
    if not starts.any():
        return starts
    return np.asarray(np.isfinite(csgraph.dijkstra(edges, indices=np.flatnonzero(starts), min_only=True)))
