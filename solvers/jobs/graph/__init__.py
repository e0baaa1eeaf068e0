"""Motion graphs, after Kovar, Gleicher and Pighin (2002). docs/motion-graphs.md has the method.

Lengths are in leg lengths, and samples are those of the clip database.
"""

from .follow import DesiredPath, follow_path
from .generated import PlayableGraph
from .graph import build_graph
from .pruning import prune
from .settings import FollowSettings, RandomWalkSettings
from .wander import random_walk

__all__ = [
    "DesiredPath",
    "FollowSettings",
    "PlayableGraph",
    "RandomWalkSettings",
    "build_graph",
    "follow_path",
    "prune",
    "random_walk",
]
