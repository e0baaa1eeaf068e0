"""Reads and stores Follow Path and Random Walk requests, from a script, the sidebar or a result."""

from dataclasses import asdict, dataclass
from typing import Any

from bpy.types import Action, Object

from ....solvers.jobs.graph.settings import FollowSettings, TagRange, Wandering
from ...context import chosen_object
from ...stored import record_of
from .settings import plain_tag
from .stored import route_record


@dataclass(frozen=True)
class PathOptions:
    curve: Object | None
    ground: Object | None
    use_speed: bool
    travel: FollowSettings


def read_path_wish(request: Any) -> PathOptions:
    """Reads a request from anything with the fields of a `PathRequest`. Objects may be given by name."""
    tags = tuple(TagRange(plain_tag(it.name), it.start, it.end) for it in request.tags)
    travel = FollowSettings(
        request.seed,
        request.start_at_rest,
        request.end_at_rest,
        tags,
        request.duration,
        request.ease_in,
        request.ease_out,
    )
    curve, ground = (
        chosen_object(it, "name one of this file's objects") for it in (request.curve, request.ground)
    )
    return PathOptions(curve, ground, request.use_speed, travel)


def store_path_wish(result: Action, wish: PathOptions) -> None:
    request, record_of(result).ground = route_record(result).path, wish.ground.name if wish.ground else ""
    request.curve, request.ground, request.use_speed = wish.curve, wish.ground, wish.use_speed
    _fill(request, {name: value for name, value in vars(wish.travel).items() if name != "tags"})
    request.tags.clear()
    for tag_range in wish.travel.tags:
        stored = request.tags.add()
        stored.name, stored.start, stored.end = tag_range


def read_wandering(request: Any) -> Wandering:
    return Wandering(request.seconds, request.seed, plain_tag(request.tag))


def store_wandering(request: Any, wandering: Wandering) -> None:
    _fill(request, asdict(wandering))


def _fill(stored: Any, values: dict[str, Any]) -> None:
    for name, value in values.items():
        setattr(stored, name, value)
