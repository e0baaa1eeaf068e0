"""Gives a marker with an unknown label to the segment that it moves with."""

from collections.abc import Iterable

import numpy as np

from ..vectors import Floats, length
from . import anatomy
from .articulation import articulate
from .body import Body, Poses
from .layout import Assignment, Layout, Site
from .take import Take

FRAMES = 150
STEADY = 0.03  # Metres: the most that a marker may wander on its segment. A prop or a reflection does more.
FARTHEST = 3.0  # Spreads from the segment's middle.
PER_SPREAD = 0.002  # What each of those, squared, counts beside the wandering. It decides in a still take.


def adopt(strangers: Take, body: Body, poses: Poses, segments: Iterable[Site], size: float) -> Layout:
    """`poses` fit the frames of `strangers`. Each of `segments` is a site that covers a whole segment."""
    posed, segments = articulate(body, poses), list(segments)
    layout = {}
    for marker, label in enumerate(strangers.labels):
        is_seen = strangers.seen[:, marker]
        if is_seen.sum() < min(5, len(strangers)):
            continue
        points = (strangers.points[:, marker] - poses.origins).T
        on_joints = np.einsum("jikf,jif->jfk", posed.axes, points - posed.heads)[:, is_seen]
        scores = {site: _score(on_joints[site.carrier], site, body, size) for site in segments}
        best = min(scores, key=scores.__getitem__)
        if np.isfinite(scores[best]):
            layout[label] = Assignment(best)
    return layout


def _score(local: Floats, site: Site, body: Body, size: float) -> float:
    """How badly a marker with this path (frames, 3) in a carrier's axes suits the site."""
    usual = np.median(local, axis=0)
    wandering = float(np.quantile(length(local - usual), 0.8))
    middle = (
        body.joints[list(site.anchors)].mean(axis=0)
        - body.joints[site.carrier]
        + size * np.array(site.offset)
    )
    spreads = float(length((usual - middle) / (size * np.array(site.spread))))
    # A segment that no known marker holds is only in its natural pose, and cannot be compared with.
    is_held = anatomy.CARRIES[site.carrier, body.carriers].any()
    is_fit = spreads < FARTHEST and wandering < (STEADY if is_held else 2 * STEADY)
    return wandering + PER_SPREAD * spreads**2 if is_fit else np.inf
