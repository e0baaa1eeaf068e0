"""What an armature plays: its assigned action, its NLA strips, and the hand-made layers over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bpy.types import Action, Object

from ...solvers.character.names import is_of_leg
from ...solvers.maths.vectors import Floats
from ..stored import record_of
from .channels import is_transform, keyed_channels
from .curves import ChannelPath, Curves, action_range, assigned_action, bone_of, key_range, slot_of
from .frames import frame_step, sample_frames, spaced_frames

REPEATING = "Repeating cycle"  # Names a strip that a job extended so that its cycle repeats.


@dataclass(frozen=True)
class Level:
    """One level of the NLA's stack: a `track` with its `strips` that play, or else the assigned action."""

    obj: Object
    track: Any = None
    strips: Sequence[Any] = ()

    @cached_property
    def curves(self) -> list[Curves]:
        """The F-curves of each of its actions."""
        if self.track is None:
            return [Curves(self.obj)]
        return [Curves(self.obj, strip.action, slot_of(strip)) for strip in _action_strips(self.strips)]

    @cached_property
    def channels(self) -> set[ChannelPath]:
        """The transform channels that it animates."""
        return keyed_channels(curve for curves in self.curves for curve in curves)

    @property
    def replaces(self) -> bool:
        """Whether its keys replace those below instead of blending with them."""
        if self.track is not None:
            return all(strip.blend_type == "REPLACE" for strip in self.strips)
        animation: Any = self.obj.animation_data
        return bool(animation.action_blend_type == "REPLACE" and animation.action_influence == 1)

    @property
    def is_plain(self) -> bool:
        """Whether it plays as its one action would if that were assigned, with no NLA."""
        if self.track is None:
            animation: Any = self.obj.animation_data
            return self.replaces and animation.action_extrapolation == "HOLD"
        (strip, *others), action = self.strips, self.strips[0].action
        if others or not action or not self.replaces or strip.extrapolation != "HOLD" or strip.modifiers:
            return False
        start, end = action_range(action)
        extra = _extension(strip)
        starts = strip.frame_start, strip.action_frame_start
        ends = strip.frame_end - extra, strip.action_frame_end - extra
        offsets = [it - start for it in starts] + [it - end for it in ends]
        is_full = not (strip.blend_in or strip.blend_out or strip.use_animated_influence)
        is_warped = strip.repeat != 1 or strip.use_reverse or strip.use_animated_time
        return all(abs(offset) < 0.01 for offset in offsets) and is_full and not is_warped

    def hides(self, below: Sequence["Level"]) -> bool:
        return self.is_plain and all(level.channels <= self.channels for level in below)


@dataclass(frozen=True)
class Stack:
    """The NLA stack, bottom up: the levels that make the `clip`, and the hand-made `layers` over it."""

    clip: Sequence[Level]
    layers: Sequence[Level]

    @property
    def levels(self) -> list[Level]:
        return [*self.clip, *self.layers]


def read_stack(obj: Object) -> Stack | None:
    """Splits the NLA into clip and layers. None if it adds nothing to the assigned action."""
    if not uses_nla(obj):
        return None
    levels = _levels(obj)
    top = len(levels)
    while top > 1 and _is_layer(levels[top - 1], levels[: top - 1]):
        top -= 1
    return Stack(levels[:top], levels[top:])


def uses_nla(obj: Object) -> bool:
    """Whether any NLA strip affects the pose."""
    levels = _levels(obj)
    if not levels or levels[-1].track is not None:
        return bool(levels)
    return len(levels) > 1 and not levels[-1].hides(levels[:-1])


def clip_action(obj: Object) -> Action | None:
    """The action of the clip that plays: the assigned one or, in the NLA, the topmost that is no layer."""
    stack = read_stack(obj)
    return stack.clip[-1].curves[0].action if stack and stack.clip[-1].curves else assigned_action(obj)


def played_frames(obj: Object) -> Floats:
    """Evenly spaced frames over all that it plays, on its clip's keys where those are regular."""
    stack = read_stack(obj)
    return frames_of(stack.levels, stack.clip[-1]) if stack else sample_frames(Curves(obj))


def frames_of(levels: Sequence[Level], lead: Level) -> Floats:
    """Sample frames that span all `levels`, at the key spacing of the `lead` level."""
    strips = [strip for level in levels for strip in level.strips]
    ends = [end for strip in strips for end in (strip.frame_start, strip.frame_end - _extension(strip))]
    if levels[-1].track is None and levels[-1].channels:
        ends += sample_frames(levels[-1].curves[0])[[0, -1]].tolist()
    origin, step = 0.0, 1.0
    if lead.curves and any(map(is_transform, lead.curves[0])):
        own = sample_frames(lead.curves[0])
        origin, step = own[0], frame_step(own)
        for strip in _action_strips(lead.strips)[:1]:
            origin = strip.frame_start + (origin - strip.action_frame_start) * strip.scale
            step *= strip.scale
    return spaced_frames(f"The NLA of {lead.obj.name}", origin, step, min(ends), max(ends))


def _levels(obj: Object) -> list[Level]:
    """The levels that play, bottom up. A solo track hides all others, and the assigned action too."""
    animation = obj.animation_data
    if animation is None or not animation.use_nla or not animation.nla_tracks:
        return []
    solo = [track for track in animation.nla_tracks if track.is_solo]
    tracks = solo or [track for track in animation.nla_tracks if not track.mute]
    levels = [Level(obj, track, [it for it in track.strips if not it.mute]) for track in tracks]
    levels = [level for level in levels if level.strips]
    return levels + [Level(obj)] * bool(animation.action and not (solo and levels))


def _extension(strip: Any) -> float:
    """The number of frames by which a job extended a repeating strip."""
    is_ours = strip.action and strip.name.startswith(REPEATING)
    return float(strip.action_frame_end - key_range(strip.action)[1]) if is_ours else 0


def _action_strips(strips: Sequence[Any]) -> list[Any]:
    """The strips that have an action, including those inside meta strips."""
    return [it for strip in strips for it in ([strip] if strip.action else _action_strips(strip.strips))]


def _is_layer(level: Level, below: Sequence[Level]) -> bool:
    """Whether a level only adjusts the clip below: it is blended in, or it does not key the legs.

    If no bone is named like a leg, a level counts as a layer when it leaves most bones alone.
    """
    if any(record_of(curves.action).job for curves in level.curves):
        return False
    own = {bone_of(path) for path, _ in level.channels}
    others = {bone_of(path) for it in below for path, _ in it.channels}
    legs = set(filter(is_of_leg, others))
    return not level.replaces or (own.isdisjoint(legs) if legs else 2 * len(own & others) < len(others))
