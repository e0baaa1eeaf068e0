"""A motion graph: a clip database, and the transitions between its samples."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...animation.clip_database import ClipDatabase
from ...animation.limb import HUMAN_LEG
from ...database.library import Library, prepare
from ...database.metric import Cloud, Metric
from ...database.shots import SourceClip
from ...errors import GraphError
from ...maths.vectors import Flags
from ...progress import Steps, stage
from .transitions import Transitions, find_transitions


@dataclass(frozen=True, eq=False)
class Graph:
    """A motion graph. A blend runs from `radius` samples before its source to as many after its target."""

    database: ClipDatabase
    transitions: Transitions
    radius: int
    threshold: float

    @property
    def forced(self) -> Flags:
        """The transitions between gaits that are over the threshold. They are used only on request."""
        return self.transitions.roughness > self.threshold


def build_graph(
    cloud: Cloud, recordings: Sequence[SourceClip], names: Sequence[str], metric: Metric
) -> Steps[tuple[Graph, Library]]:
    """Builds the graph with all transitions that the metric allows. `pruning.prune` chooses among them."""
    library = yield from stage(prepare(cloud, recordings, metric.radius()), 0, 0.4)
    if not library.database.strips:
        raise GraphError(f'No clip can be used. "{names[0]}" cannot, because {library.problems[0]}')
    radius, threshold = metric.radius(library.database.stride), metric.threshold / HUMAN_LEG
    finding = find_transitions(library, cloud.weights, radius, threshold)
    transitions = yield from stage(finding, 0.4, 1)
    return Graph(library.database, transitions, radius, threshold), library
