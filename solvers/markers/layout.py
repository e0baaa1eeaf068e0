"""Which marker is where: sites on the body, and marker sets that give labels their sites."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from .anatomy import Triple


@dataclass(frozen=True)
class Site:
    """A place for a marker, which moves with the joint `carrier`.

    On the usual body in its T-pose, it is `offset` from the mean of the joints `anchors`. Markers
    are put within about `spread` of that. Both are in metres, along the anatomy's axes.
    """

    name: str
    carrier: int
    anchors: tuple[int, ...]
    offset: Triple
    spread: Triple


class Assignment(NamedTuple):
    site: Site
    weight: float = 1.0


Layout: TypeAlias = Mapping[str, Assignment]  # By label.


@dataclass(frozen=True, eq=False)
class MarkerSet:
    name: str
    layout: Layout


def label_key(label: str) -> str:
    """The same for all spellings of a label, such as "L.ASIS", "l asis" and "Left_ASIS"."""
    return re.sub(r"^(l)eft|^(r)ight", r"\1\2", re.sub(r"[\W_]", "", label.casefold()))


def recognise(labels: Sequence[str], sets: Sequence[MarkerSet]) -> tuple[MarkerSet | None, Layout]:
    """The set that fits these labels best, and their layout.

    Labs add markers to a set, so labels that it lacks are looked up in the next best sets.
    Of two sets that fit equally well, the earlier wins.
    """
    wanted = {label_key(label) for label in labels}

    def fit(markers: MarkerSet) -> float:
        keys = {label_key(label) for label in markers.layout}
        return len(keys & wanted) - 0.25 * len(keys - wanted) if keys & wanted else -float("inf")

    ranked = sorted(sets, key=fit, reverse=True)
    known = {label_key(label): it for markers in reversed(ranked) for label, it in markers.layout.items()}
    layout = {label: known[label_key(label)] for label in labels if label_key(label) in known}
    if not layout:
        return None, {}
    return ranked[0], layout | {label: it for label, it in ranked[0].layout.items() if label in labels}


def mirror_pairs(layout: Layout) -> list[tuple[str, str]]:
    """The labels at the same site on the left and on the right."""
    rights = {label_key(label)[1:] + it.site.name: label for label, it in layout.items()}
    by_site = {it.site.name: label for label, it in layout.items()}
    pairs = {}
    for label, (site, _) in layout.items():
        opposite = site.name.replace("Left", "Right", 1)
        if opposite != site.name and opposite in by_site:
            pairs[rights.get(label_key(label)[1:] + opposite, by_site[opposite])] = label
    return [(left, right) for right, left in pairs.items()]
