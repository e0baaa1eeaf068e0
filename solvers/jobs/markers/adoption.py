"""Assigns a marker with an unknown label to the segment that it moves with."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csgraph

from ...character.anatomy import NAMES, PARENTS, SIDES
from ...ik.tree import Poses
from ...maths.vectors import Floats, dot, length, unit
from .body import HUMAN, Body
from .layout import Assignment, Layout, Site
from .take import Take

FRAMES = 150
MIN_FRAMES = 5
STEADY = 0.03  # Metres: the most that a marker may wander on its segment. A prop or a reflection does more.
FARTHEST = 3.0  # Spreads from the segment's middle.
SURE = 0.5  # Of both those limits.
PER_SPREAD = 0.002  # What each spread, squared, counts beside the wandering. It decides in a still take.
LONGEST_LINK = 0.33  # Metres between two markers along a limb.
LAST_SEGMENT = 0.23  # Metres from its joint to its farthest marker.
BEYOND = 0.03  # Metres past a joint at which a marker belongs to the next segment.
_ARM, _LEG = ("Arm", "ForeArm", "Hand"), ("UpLeg", "Leg", "Foot", "ToeBase")
_CHAINS = [["Head"], *([side + name for name in limb] for side in SIDES for limb in (_ARM, _LEG))]


def adopt(strangers: Take, body: Body, poses: Poses, segments: Sequence[Site], size: float) -> Layout:
    """The layout of the unknown markers `strangers`, each on a site of `segments` (one site per segment).

    `poses` are of the same frames. A marker is compared with each segment's motion. Where no known marker
    gives that motion, as on an arm with only unknown labels, it is placed by its distance along the limb.
    """
    is_seen = strangers.seen.sum(axis=0) >= min(MIN_FRAMES, len(strangers))
    strangers = strangers.only([label for label, seen in zip(strangers.labels, is_seen, strict=True) if seen])
    posed = body.posed(poses)
    heads, axes = posed.heads.transpose(2, 0, 1) + poses.origins[:, None], posed.axes.transpose(3, 0, 1, 2)
    sure, likely = set(), {}
    for marker, label in enumerate(strangers.labels):
        seen = strangers.seen[:, marker]
        on_joints = np.einsum("fjik,fji->jfk", axes[seen], strangers.points[seen, marker, None] - heads[seen])
        fits = {site: _fit(on_joints[site.joint], site, body, size) for site in segments}
        best = min(fits, key=lambda site: fits[site][0])
        if fits[best][1] < 1:
            likely[label] = best
        if fits[best][1] < SURE and _is_held(body, best.joint):
            sure.add(label)

    others = strangers.only([label for label in strangers.labels if label not in sure])
    covering = {site.joint: site for site in segments}
    on_limbs = {label: covering[joint] for label, joint in _along_limbs(others, body, heads, axes)}
    found = likely | on_limbs
    return {label: Assignment(found[label]) for label in strangers.labels if label in found}


def _is_held(body: Body, joint: int) -> bool:
    return bool(HUMAN.is_ancestor[joint, body.marker_joints].any())


def _has_bone(body: Body, joint: int) -> bool:
    """Whether markers fix a joint's position. A collar, neck or forearm roll above it needs none."""
    parent = PARENTS[joint]
    return _is_held(body, PARENTS[parent] if NAMES[parent].endswith(("Shoulder", "Neck", "Roll")) else parent)


def _fit(local: Floats, site: Site, body: Body, size: float) -> tuple[float, float]:
    """The cost of a site for a path (frames, 3) in its segment's axes, and the share of the limits used."""
    usual = np.median(local, axis=0)
    wandering = float(np.quantile(length(local - usual), 0.8))
    anchor = body.joints[list(site.anchors)].mean(axis=0) - body.joints[site.joint]
    spreads = float(length(((usual - anchor) / size - site.offset) / site.spread))
    # The logarithms keep a large segment from claiming what is as near to a small one.
    cost = wandering + PER_SPREAD * (spreads**2 + 2 * np.log(site.spread).sum())
    allowed = STEADY if _is_held(body, site.joint) else 2 * STEADY  # That one is only in its natural pose.
    share = max(wandering / allowed, spreads / FARTHEST)
    return (cost if share < 1 else np.inf), share


def _along_limbs(strangers: Take, body: Body, heads: Floats, axes: Floats) -> Iterator[tuple[str, int]]:
    """Labels and their joints, by the shortest path of steady distances from an unmarked limb's root."""
    bare = [[joint for joint in map(NAMES.index, chain) if not _is_held(body, joint)] for chain in _CHAINS]
    bare = [chain for chain in bare if chain and _has_bone(body, chain[0])]
    if not (bare and strangers.labels):
        return
    roots = [chain[0] for chain in bare]
    links = _steady_distances(np.concatenate([heads[:, roots], strangers.points], axis=1))
    links[:, : len(roots)] = 0
    for row, root in enumerate(roots):
        outwards = axes[:, PARENTS[root]] @ unit(body.joint_offsets[root])
        ahead = dot(strangers.points - heads[:, root, None], outwards[:, None])
        links[row, len(roots) :] *= np.nanmedian(ahead, axis=0) > -2 * BEYOND
    distances = csgraph.shortest_path(links, indices=range(len(roots)))[:, len(roots) :]
    for label, to_marker in zip(strangers.labels, distances.T, strict=True):
        chain, distance = bare[to_marker.argmin()], to_marker.min()
        starts = length(body.joints[chain] - body.joints[chain[0]])
        if distance < starts[-1] + LAST_SEGMENT:
            yield label, chain[np.searchsorted(starts[1:] + BEYOND, distance)]


def _steady_distances(points: Floats) -> Floats:
    """(points, points): the distances in (frames, points, 3) that stay short and steady, and else 0."""
    distances = np.ma.masked_invalid(length(points[:, :, None] - points[:, None]))
    usual = np.ma.median(distances, axis=0)
    is_steady = (np.abs(distances - usual) > STEADY).mean(axis=0) < 0.15
    return np.asarray((usual * is_steady * (usual < LONGEST_LINK)).filled(0))
