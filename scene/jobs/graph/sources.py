"""Clips as the solvers read them: an action, with the armature that it came on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object

from ....solvers.animation import Motion
from ....solvers.animation.root_space import RootSpace
from ....solvers.character.grafts import grafts_of, with_legs_joined
from ....solvers.database.rig import RootSpaceRig
from ....solvers.database.shots import SourceClip
from ....solvers.errors import ClipError, GraphError, RigError
from ....solvers.maths.vectors import Floats
from ....solvers.progress import Steps
from ...clip.clips import check_stated_rate, rate_was_dropped
from ...clip.reading import read_keyed_motion
from ...clip.sampling import unhidden
from ...context import current_layer, scene_fps
from ...fcurves.contact_curves import read_contacts
from ...fcurves.curves import Curves, FixedCurves, actions_of, likely_slot, slot_of
from ...fcurves.digests import curves_digest
from ...fcurves.frames import frame_step, frames_between, sample_frames
from ...results.results import assigned
from ...rig.armature import pose_bones, read_skeleton
from ...rig.character import read_character, with_ancestors
from ...rig.influences import BAKE, check_keys_rule, check_stands_still, is_held
from ...rig.skins import read_skin
from ...rig.snapshots import Setup
from ...stored import check_format, record_of
from .stored import name_of


@dataclass(frozen=True, eq=False)
class Source:
    """A library clip: an action, and the `player` armature to play it on.

    It came on the `armature` of that name, whose `Setup` is in `setup_text`.
    """

    player: Object
    action: Action
    slot: str
    armature: str
    setup_text: str
    frame_range: tuple[int, int] | None = None
    mirror: bool = False

    @classmethod
    def on(cls, armature: Object, action: Action, slot: str, player: Object) -> "Source":
        return cls(player, action, likely_slot(action, slot), armature.name, Setup.of(armature).to_json())

    @classmethod
    def of(cls, clip: Any) -> "Source":
        """Builds a source from a `StoredClip`."""
        if clip.action is None:
            raise GraphError(f'The action "{name_of(clip)}" was deleted: remove it from the list')
        frame_range = (clip.frame_start, clip.frame_end) if clip.use_range else None
        return cls(clip.id_data, clip.action, clip.slot, clip.armature, clip.setup, frame_range, clip.mirror)

    def refreshed(self) -> "Source":
        """A copy with a fresh snapshot of its armature, if that still exists and still plays the action."""
        armature = bpy.data.objects.get(self.armature)
        slots = [slot for action, slot in actions_of(armature) if action == self.action] if armature else []
        if armature is None or armature.type != "ARMATURE" or not slots:
            return self
        slot = self.slot if likely_slot(self.action, self.slot) == self.slot else slots[0]  # It was renamed.
        return replace(self, slot=slot, setup_text=Setup.of(armature).to_json())

    def store(self, clip: Any) -> None:
        clip.name, clip.action, clip.slot = self.action.name, self.action, self.slot
        clip.armature, clip.setup = self.armature, self.setup_text

    @cached_property
    def curves(self) -> Curves:
        return FixedCurves(self.player, self.action, self.slot)

    @cached_property
    def frames(self) -> Floats:
        frames = sample_frames(self.curves)
        try:
            return frames[frames_between(frames, *self.frame_range)] if self.frame_range else frames
        except ClipError as error:
            raise ClipError(f'"{self.action.name}": {error}') from error

    @property
    def settings(self) -> str:
        return repr((self.frame_range, self.mirror, record_of(self.action).capture_rate))

    def digest(self) -> str:
        return curves_digest(self.curves, self.settings, self.curves.keys_of)

    def motion(self, rig: RootSpace) -> Motion:
        """The clip's keyed motion, on the bones that it shares with the rig, at its playback rate."""
        setup = Setup.from_json(self.setup_text).only(rig.skeleton.names)
        try:
            keyed = read_keyed_motion(setup, self.curves, self.frames, scene_fps() / frame_step(self.frames))
        except (ClipError, RigError) as error:
            raise ClipError(f'"{self.action.name}": {error}') from error
        return with_legs_joined(keyed, rig.legs)

    def recording(self, rig: RootSpace, shown: Motion | None = None) -> SourceClip:
        """The clip as it is keyed or, if that is given, as it was `shown`."""
        check_format(self.action)
        rate = record_of(self.action).capture_rate
        check_stated_rate(rate)
        contacts = read_contacts(self.player, self.action, self.frames, self.slot)
        motion = shown or self.motion(rig)
        return SourceClip(motion, contacts, rate, self.mirror, rate_was_dropped(self.armature, self.curves))


def sources_on(armatures: Iterable[Object], player: Object) -> list[Source]:
    """A source for each of the armatures' actions that moves bones, sorted by name."""
    current_layer().update()  # For the matrices of parents that a script has just moved.
    rigs = (obj for obj in armatures if obj.type == "ARMATURE")
    sources = [Source.on(rig, action, slot, player) for rig in rigs for action, slot in actions_of(rig)]
    distinct = {(source.action.name_full, source.slot): source for source in sources}
    ordered = (source for _, source in sorted(distinct.items()))
    return [it for it in ordered if any(curve.data_path.startswith("pose.bones") for curve in it.curves)]


def source_named(name: str, player: Object, known: Iterable[Any]) -> Source:
    """The source for an action's name: a `known` clip, an armature that plays it, or else the player."""
    action = bpy.data.actions.get(name)
    if action is None:
        raise GraphError(f'There is no action "{name}": name one of this file\'s actions')
    if clip := next((clip for clip in known if clip.action == action), None):
        return Source.of(clip)
    for armature in (obj for obj in (player, *bpy.data.objects) if obj.type == "ARMATURE"):
        if action in (played := dict(actions_of(armature))):
            return Source.on(armature, action, played[action], player)
    return Source.on(player, action, slot_of(player.animation_data), player)


def assigned_source(obj: Object) -> Source:
    return Source.on(obj, assigned(obj), slot_of(obj.animation_data), obj)


def read_rig(obj: Object, to_key: bool = True) -> RootSpaceRig:
    """The armature at rest, where it stands now. With `to_key`, keys must be able to move it."""
    skeleton, character = read_character(obj, read_skeleton(obj))
    if to_key:
        check_keys_rule(obj, with_ancestors(skeleton, character.legs).names)
        check_is_free(obj)
    current_layer().update()
    grafts, bones = grafts_of(skeleton), pose_bones(obj)
    scales = [(1.0, 1.0, 1.0) if name in grafts else bones[name].scale[:] for name in skeleton.names]
    rest = Motion.at_rest(skeleton, 1, scene_fps())
    pose = replace(rest, scales=unhidden(np.array([scales])), placement=np.array([obj.matrix_world], float))
    return RootSpaceRig.of(pose, character, read_skin(obj) if to_key else None)


def check_is_free(obj: Object) -> None:
    """Raises unless the object stays where its own channels put it."""
    if is_held(obj):
        raise RigError(f'"{obj.name}" is moved by a constraint, a driver or its parent: {BAKE}')
    if obj.parent:
        check_stands_still(obj.parent, keys_count=True)


def read_recordings(rig: RootSpace, sources: Sequence[Source]) -> Steps[list[SourceClip]]:
    recordings: list[SourceClip] = []
    for source in sources:
        yield len(recordings) / len(sources)
        recordings.append(source.recording(rig))
    return recordings
