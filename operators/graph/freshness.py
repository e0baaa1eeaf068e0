"""Keeps the sidebar in step with the library: its lists, and whether the graph is stale."""

from bpy.types import Action, Depsgraph, Object, Scene

from ...scene.jobs.graph import graphs, stored
from ...scene.jobs.graph.sources import Source
from ..framework.hooks import EditHandlers

# Action -> what else its digest depends on -> the digest. Reading all keys at each redraw would be slow.
_digests: dict[int, dict[object, str]] = {}


def staleness(obj: Object) -> str:
    return graphs.staleness(obj, _known_digest)


def _known_digest(source: Source) -> str:
    known, key = _digests.setdefault(source.action.session_uid, {}), (source.slot, source.settings)
    if key not in known:
        known[key] = source.digest()
    return known[key]


def _on_edit(_scene: Scene, depsgraph: Depsgraph) -> None:
    for update in depsgraph.updates:
        if update.id and isinstance(action := update.id.original, Action):
            _digests.pop(action.session_uid, None)


def _forget(*_: object) -> None:
    _digests.clear()


HANDLERS = EditHandlers(_on_edit, _forget)


def register() -> None:
    stored.listeners.append(graphs.show_graph)


def unregister() -> None:
    stored.listeners.remove(graphs.show_graph)
