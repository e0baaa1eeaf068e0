"""What motion graphs keep in a .blend. docs/formats.md lists it; a change needs a new format version."""

from collections.abc import Callable
from typing import Any, cast

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Action, Object, PropertyGroup

from ...context import go_to
from ...fcurves.curves import HAS_SLOTS
from ...records import Records, item_at
from .settings import ONCE, FollowProperties, MetricProperties, RandomWalkProperties, StoredTagRange

# Called with the armature when a choice in the sidebar changes what its lists should show.
listeners: list[Callable[[Object], None]] = []


def _changed(record: Any, _context: object) -> None:
    for listener in listeners:
        listener(record.id_data)


class PathRequest(FollowProperties, PropertyGroup):
    curve: PointerProperty(
        type=Object, name="Curve", description="The curve to travel", poll=lambda _, obj: obj.type == "CURVE"
    )
    ground: PointerProperty(
        type=Object,
        name="Ground",
        description="A mesh to stand on. Without one, the floor is level at the curve's start",
        poll=lambda _, obj: obj.type == "MESH",
    )


class WalkRequest(RandomWalkProperties, PropertyGroup):
    pass


class StoredMetric(MetricProperties, PropertyGroup):
    pass


class StoredClip(PropertyGroup):
    """A clip of the library, named after its action, which may have been deleted since."""

    action: PointerProperty(type=Action)
    slot: StringProperty()
    armature: StringProperty()  # The name of the one that it came on. A pointer would keep that alive.
    setup: StringProperty()  # That armature's `Setup`, as JSON.
    use_range: BoolProperty(name="Frame Range", description="Use only some of the clip's frames", **ONCE)
    frame_start: IntProperty(name="Start", description="The first frame to use", **ONCE)
    frame_end: IntProperty(name="End", description="The last frame to use", **ONCE)
    tags: StringProperty(
        name="Tags",
        description="Words such as walk or jog, with commas between. Without any it goes by its gait",
        update=_changed,
        **ONCE,
    )
    mirror: BoolProperty(name="Mirror", description="Use its mirror image too", **ONCE)

    # What the last build found.
    digest: StringProperty()
    first_frame: FloatProperty()
    frame_step: FloatProperty()
    rate: FloatProperty()
    gait: StringProperty()
    problem: StringProperty()
    kept: FloatProperty()
    note: StringProperty()


class Moment(PropertyGroup):
    """A frame of a clip, named after the clip's action."""

    action: PointerProperty(type=Action)
    slot: StringProperty()
    mirrored: BoolProperty()
    frame: FloatProperty()


class StoredTransition(PropertyGroup):
    """A ban, or a row of the transition list. `number` is its index in the graph; `distance` is in metres."""

    source: PointerProperty(type=Moment)
    target: PointerProperty(type=Moment)
    number: IntProperty()
    distance: FloatProperty()
    banned: BoolProperty()


class GraphRecord(PropertyGroup):
    """A library and its graph: `Object.surefoot_graph`. The graph is in "tables": see `tables.py`."""

    version: IntProperty()
    clips: CollectionProperty(type=StoredClip)
    clips_index: IntProperty(name="Clip", description="The clip to show and edit", update=_changed)
    metric: PointerProperty(type=StoredMetric)
    digest: StringProperty()  # Of all that the graph was built from. Empty if there is none.
    seconds: FloatProperty()
    kept: FloatProperty()  # The share of those that survives.
    usable: IntProperty()  # Transitions.
    slowest: FloatProperty()  # Of the clips that survive, in leg lengths a second.
    fastest: FloatProperty()
    leg_length: FloatProperty()  # In the world, when it was built.
    bans: CollectionProperty(type=StoredTransition)
    transitions: CollectionProperty(type=StoredTransition)
    transitions_index: IntProperty(name="Transition", description="A blend from one clip into another")
    only_active: BoolProperty(
        name="From This Clip",
        description="List only the transitions out of the selected clip",
        update=_changed,
        **ONCE,
    )

    path: PointerProperty(type=PathRequest)
    walk: PointerProperty(type=WalkRequest)
    sequence: CollectionProperty(type=StoredClip)
    sequence_index: IntProperty(name="Clip", description="The clip to show and edit")


class StoredStretch(PropertyGroup):
    """Frames `first` to `last` of a result show those from `source` to `source_last` of a clip.

    From `alone_first` to `alone_last` no other is blended in. `distance` is that of the blend into it.
    """

    source: PointerProperty(type=Moment)
    source_last: FloatProperty()
    first: FloatProperty()
    last: FloatProperty()
    alone_first: FloatProperty()
    alone_last: FloatProperty()
    distance: FloatProperty()


def _show_stretch(record: Any, _context: object) -> None:
    if stretch := item_at(record.stretches, record.stretches_index):
        go_to(round(stretch.first))


class RouteRecord(PropertyGroup):
    """`Action.surefoot_route`: what a result was asked to be, and what it was made of."""

    version: IntProperty()
    job: StringProperty()  # Unlike the action's own, this stays when the result is cleaned.
    title: StringProperty()  # What it is an attempt at.
    summary: StringProperty()
    made_as: StringProperty()  # Its name then. A result that was renamed is never replaced.
    shortfalls: StringProperty()  # One to a line.
    path: PointerProperty(type=PathRequest)
    walk: PointerProperty(type=WalkRequest)
    stretches: CollectionProperty(type=StoredStretch)
    stretches_index: IntProperty(name="Stretch", description="Click to go to its start", update=_show_stretch)


def graph_record(obj: Object) -> Any:
    return cast(Any, obj).surefoot_graph


def route_record(action: Action) -> Any:
    return cast(Any, action).surefoot_route


def name_of(holder: Any) -> str:
    """The display name of a clip's or moment's action, with its slot if it has several."""
    if holder.action is None:
        return str(holder.name)
    has_several = HAS_SLOTS and sum(slot.identifier.startswith("OB") for slot in holder.action.slots) > 1
    return f"{holder.action.name} ({holder.slot[2:]})" if has_several else str(holder.action.name)


RECORDS = Records(
    (
        StoredTagRange,
        PathRequest,
        WalkRequest,
        StoredMetric,
        StoredClip,
        Moment,
        StoredTransition,
        GraphRecord,
        StoredStretch,
        RouteRecord,
    ),
    {
        (Object, "surefoot_graph"): PointerProperty(type=GraphRecord),
        (Object, "surefoot_speed"): FloatProperty(
            name="Speed",
            description="How fast to travel this curve. Key it to change speed",
            min=0,
            unit="VELOCITY",
        ),
        (Action, "surefoot_route"): PointerProperty(type=RouteRecord),
    },
)
