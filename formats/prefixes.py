"""Splits a label into the actor's name and the marker's own."""

from collections import defaultdict

from ..solvers.jobs.markers.take import is_unlabelled

MIN_ON_A_BODY = 10
PREFIXED_SHARE = 0.75
SIDES = frozenset(("l", "r", "lt", "rt", "lft", "rgt", "left", "right"))


def split_labels(labels: list[str], subjects: dict[str, str]) -> list[tuple[str, str]]:
    """(actor, name) for each label. `subjects` names the actor of each prefix that the file declares."""
    bare = [label for label in labels if ":" not in label and not is_unlabelled(label)]
    actors = {prefix: prefix.rstrip("_ ") for prefix in _underscore_prefixes(bare)} | subjects
    lengths = sorted({len(prefix) for prefix in actors if prefix}, reverse=True)

    def split(label: str) -> tuple[str, str]:
        actor, colon, name = (part.strip() for part in label.rpartition(":"))
        if colon and actor.lower() not in SIDES:
            return subjects.get(f"{actor}:", actor), name
        length = next((length for length in lengths if label[:length] in actors and label[length:]), 0)
        return (actors[label[:length]], label[length:].lstrip("_ ")) if length else ("", label)

    return [split(label) for label in labels]


def _underscore_prefixes(labels: list[str]) -> list[str]:
    """Finds actor prefixes like Motive's and QTM's `Bob_LASI`. Each needs a body's worth of markers."""
    groups = defaultdict(list)
    for label in labels:
        head, _, rest = label.partition("_")
        if head and head.lower() not in SIDES and not is_unlabelled(rest):
            groups[f"{head}_"].append(rest)
    bodies = {prefix: rests for prefix, rests in groups.items() if len(rests) >= MIN_ON_A_BODY}
    if sum(map(len, bodies.values())) < PREFIXED_SHARE * len(labels):
        return []
    # The name may itself have underscores: Skeleton_001_LASI.
    return [prefix + more for prefix, rests in bodies.items() for more in _underscore_prefixes(rests) or [""]]
