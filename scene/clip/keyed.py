"""Reads an action's keyed motion, before constraints, for jobs that work on the keys themselves."""

from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Object

from ...solvers.animation import Limb, Motion, Skeleton
from ...solvers.character import Character
from ...solvers.character.grafts import grafts_of, own_skeleton, with_legs_joined, with_whole_legs
from ...solvers.errors import ClipError, RigError
from ...solvers.maths.vectors import Floats
from ..context import scene_fps
from ..fcurves.channels import moves_object, playing_transforms
from ..fcurves.curves import FixedCurves, owner_of
from ..fcurves.frames import frame_step, sample_frames
from ..rig import influences
from ..rig.bone_roles import chosen_bones
from ..rig.character import body_of, read_character, with_ancestors
from ..rig.snapshots import Setup
from .clips import check_stated_rate
from .reading import read_keyed_motion, read_motion


@dataclass(frozen=True, eq=False)
class KeyedClip:
    """An action's keyed motion: one pose for each of `frames`, at the stated or else the playback rate.

    The legs of `character` are those that follow their keys; `driven_legs` tells that there are others.
    With `keys_placement`, the object's keys move it. `own_transform` (frames, 4, 4) is what they give.
    """

    frames: Floats
    motion: Motion
    character: Character
    driven_legs: bool
    keys_placement: bool
    own_transform: Floats
    curves: FixedCurves

    @property
    def legs(self) -> tuple[Limb, ...]:
        return self.character.legs


def read_keyed_clip(
    obj: Object, stated_rate: float = 0, min_frames: int = 1, every_bone: bool = False
) -> KeyedClip:
    """Reads the keyed bones, the legs and their ancestors. The armature need not have legs."""
    check_stated_rate(stated_rate)
    influences.check_keys_rule(obj, ())
    curves, setup = FixedCurves(obj), replace(Setup.of(obj), parent_matrix=np.eye(4))
    frames = sample_frames(curves)
    if len(frames) < min_frames:
        raise ClipError(f'"{curves.action.name}" is too short: use a clip of {min_frames} frames or more')
    character, driven = _character_if_any(obj, setup.skeleton), influences.driven_bones(obj)
    every_leg = character.legs
    legs = tuple(leg for leg in every_leg if driven.keys().isdisjoint(setup.only(leg.bones).skeleton.names))
    joined = with_whole_legs(setup.skeleton, legs)
    of_legs = own_skeleton(with_ancestors(joined, legs)).names
    playing = playing_transforms(curves)
    if not every_bone:
        paths = {owner_of(curve) for curve in playing}
        keyed = {name for name, bone in setup.bones.items() if bone.path in paths}
        setup = setup.only({*setup.skeleton.names[:1], *keyed, *of_legs})
    if not len(setup.skeleton):
        raise RigError(f'"{obj.name}" has no bones: select the armature that has the animation')

    motion = read_keyed_motion(setup, curves, frames, stated_rate or scene_fps() / frame_step(frames))
    if not every_bone:
        motion = with_legs_joined(motion, legs)
    elif grafts_of(joined):  # Every bone keeps its own channels, so a split leg is unusable.
        legs = every_leg = ()
    own_transform, is_held = motion.placement, influences.is_held(obj)
    if obj.parent or is_held:
        motion = replace(motion, placement=read_motion(obj, setup.skeleton.only([]), frames, 1).placement)
    keys_placement = not is_held and any(map(moves_object, playing))
    character, driven_legs = replace(character, legs=legs), len(legs) < len(every_leg)
    return KeyedClip(frames, motion, character, driven_legs, keys_placement, own_transform, curves)


def _character_if_any(obj: Object, skeleton: Skeleton) -> Character:
    try:
        return read_character(obj, skeleton)[1]
    except RigError:
        if (
            chosen_bones(obj) and not body_of(obj)[0]
        ):  # The user chose these, and should hear what is wrong with them.
            raise
        return Character(())
