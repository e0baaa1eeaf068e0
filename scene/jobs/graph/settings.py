"""The settings that the sidebar stores, and that the operators offer to scripts under the same names."""

from typing import Any

from bpy.props import BoolProperty, CollectionProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import PropertyGroup

from ....solvers.database.metric import Metric
from ....solvers.jobs.graph.settings import RandomWalkSettings

METRIC, RANDOM_WALK = Metric(), RandomWalkSettings()
# An operator must not remember these from its last run, or they would hide the sidebar's.
ONCE: dict[str, Any] = {"options": {"SKIP_SAVE"}}
SECONDS: dict[str, Any] = {"subtype": "TIME_ABSOLUTE", "unit": "TIME_ABSOLUTE", "step": 10, **ONCE}
WEIGHT: dict[str, Any] = {"min": 0, "max": 100, "soft_max": 4, **ONCE}
SHARE: dict[str, Any] = {"subtype": "FACTOR", "min": 0, "max": 1, **ONCE}


def tags_of(clip: Any) -> set[str]:
    return {plain_tag(tag) for tag in clip.tags.replace(";", ",").split(",")} - {""}


def plain_tag(tag: str) -> str:
    return " ".join(tag.casefold().split())


def _known_tags(_owner: object, context: Any, _text: str) -> list[str]:
    clips = context.object.surefoot_graph.clips if context.object else ()
    return sorted({tag for clip in clips for tag in tags_of(clip) or clip.gait.split(", ") if tag})


class MetricProperties:
    window: FloatProperty(
        name="Window",
        description="How long two clips must be alike, and how long a blend takes. At 0 it suits the steps",
        default=METRIC.window,
        min=0,
        max=2,
        **SECONDS,
    )
    threshold: FloatProperty(
        name="Threshold",
        description="The largest RMS distance between joints at a transition, in metres on a 0.85 m leg. "
        "Motion that is livelier than a walk is allowed more",
        default=METRIC.threshold,
        min=0.001,
        max=0.5,
        step=0.5,
        precision=3,
        **ONCE,
    )
    legs: FloatProperty(
        name="Legs", description="How much each joint of a leg counts", default=METRIC.legs, **WEIGHT
    )
    trunk: FloatProperty(
        name="Trunk", description="How much the pelvis, chest and head count", default=METRIC.trunk, **WEIGHT
    )
    arms: FloatProperty(
        name="Arms", description="How much each joint of an arm counts", default=METRIC.arms, **WEIGHT
    )


class SeedProperty:
    seed: IntProperty(name="Seed", description="Another number gives another performance", min=0, **ONCE)


class StoredTagRange(PropertyGroup):
    name: StringProperty(name="Tag", description="The kind of clip to use here", search=_known_tags, **ONCE)
    start: FloatProperty(
        name="From", description="Where it starts, as a share of the curve", default=0, **SHARE
    )
    end: FloatProperty(name="To", description="Where it ends, as a share of the curve", default=1, **SHARE)


class FollowProperties(SeedProperty):
    start_at_rest: BoolProperty(
        name="Start at Rest", description="Set off from standing, if a clip stands", **ONCE
    )
    end_at_rest: BoolProperty(name="End at Rest", description="Come to a stop, if a clip stands", **ONCE)
    tags: CollectionProperty(
        type=StoredTagRange, name="Tags", description="The kinds of clip for stretches of the curve", **ONCE
    )
    duration: FloatProperty(
        name="Duration",
        description="Arrive after this long. At 0 the clips set the pace",
        min=0,
        max=1e5,
        **SECONDS,
    )
    use_speed: BoolProperty(
        name="Follow Speed", description="Keep to the curve object's Speed, which can be keyed", **ONCE
    )
    ease_in: FloatProperty(name="Ease In", description="Speed up for this long", min=0, max=1e5, **SECONDS)
    ease_out: FloatProperty(name="Ease Out", description="Slow down for this long", min=0, max=1e5, **SECONDS)


class RandomWalkProperties(SeedProperty):
    seconds: FloatProperty(
        name="Length",
        description="How long to wander",
        default=RANDOM_WALK.seconds,
        min=0.1,
        max=1e5,
        **SECONDS,
    )
    tag: StringProperty(
        name="Tag", description="Use only clips of this tag. Empty is any", search=_known_tags, **ONCE
    )
