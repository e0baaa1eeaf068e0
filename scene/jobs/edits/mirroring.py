"""Mirrors an action: its keys, whatever rig they drive, and all other left and right data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np
from bpy.types import FCurve, Key, Object

from ....solvers.animation import CHANNELS, Motion
from ....solvers.character.grafts import own_motion, with_legs_joined
from ....solvers.contacts import Contacts
from ....solvers.contacts.touch import mirrored_touch
from ....solvers.errors import RigError
from ....solvers.jobs import mirror as solver
from ....solvers.jobs.mirror import Mirror, other_side
from ....solvers.maths.vectors import Floats, length
from ...clip.analysis import sites_of
from ...clip.clips import Clip
from ...clip.object_spaces import read_object_spaces
from ...clip.rekeying import RekeyedCurves, rekey_motion, rekey_placement
from ...fcurves.channels import is_transform, moves_object, object_matrices
from ...fcurves.contact_curves import TOUCHES, read_contacts, write_contacts
from ...fcurves.curves import Curves, bone_of, plays, renamed_path, set_keys
from ...fcurves.cycles import is_repeating, repeats
from ...fcurves.time_maps import rekey, values_of
from ...fcurves.travel_curves import NAMES as TRAVEL_NAMES
from ...results.companions import note_still_value
from ...results.players import value_of
from ...rig.armature import pose_bones
from ...rig.influences import BAKE, driven_bones, is_held
from ...rig.skins import followed_objects

ROUNDING = 1e-4  # What a float32 rest pose is asymmetric by: radians, or a share of the rig's size.


@dataclass(frozen=True, eq=False)
class Mirrored:
    """A planned mirroring: the bones' `keyed` channels, their mirror `image`, and its `contacts`."""

    frames: Floats
    mirror: Mirror
    keyed: Motion
    image: Motion
    contacts: Contacts | None
    has_cycles: bool


def plan_mirror(obj: Object, clip: Clip, detected: Contacts | None) -> Mirrored:
    """Plans the mirroring of the assigned action. If it has no contacts, `detected` ones hold the feet."""
    if followed := followed_objects(obj):
        raise RigError(f'Bones follow "{followed[0].name}", which would not be mirrored: {BAKE}')
    curves, frames, legs = Curves(obj), clip.frames, clip.legs
    keyed = clip.own_keys(obj)
    follows_keys = driven_bones(obj).keys().isdisjoint(clip.motion.skeleton.names) and not clip.controls
    motion = keyed if clip.controls else with_legs_joined(keyed, legs)
    mirror = solver.find_mirror(motion, legs)
    travels = not is_held(obj) and any(moves_object(it) and plays(it) for it in curves)
    image = solver.mirror_clip(motion, legs, mirror, travels)
    own, known = read_contacts(obj, curves.action, frames), [site.point for site in sites_of(obj)]
    contacts = own and solver.mirror_contacts(own, legs, mirror.twins, known)
    planted = contacts or (detected and solver.mirror_contacts(detected, legs, mirror.twins, known))
    if planted and follows_keys:
        image = solver.with_feet_on_their_images(image, motion, legs, mirror, planted)
    image = _without_rounding(keyed.including(own_motion(image)), keyed)
    return Mirrored(frames, mirror, keyed, image, contacts, repeats(curves, frames))


def write_mirrored(obj: Object, plan: Mirrored, source: Curves) -> None:
    """Writes a planned mirroring into the assigned copy of `source`."""
    frames, before = plan.frames, plan.keyed.placement
    if not np.allclose(plan.image.placement, before, rtol=0, atol=1e-6 * np.abs(before).max()):
        own = object_matrices(obj, source, frames)
        rekey_placement(obj, RekeyedCurves(obj, source, frames), own, before, plan.image.placement)
    rekey_motion(obj, plan.keyed, plan.image, frames, source)
    _mirror_travel(obj, plan)
    _swap_bone_properties(obj, plan.mirror.twins, frames)
    if plan.contacts:
        write_contacts(obj, plan.contacts, frames, repeats=plan.has_cycles)
    if touches := read_contacts(obj, source.action, frames, kind=TOUCHES):
        touches = replace(touches, points=tuple(map(mirrored_touch, touches.points)))
        write_contacts(obj, touches, frames, plan.has_cycles, TOUCHES)
    for marker in Curves(obj).action.pose_markers:
        marker.name = other_side(marker.name)


def sided_shape_keys(player: Any) -> dict[str, str]:
    """Maps the data path of each sided shape key's value to its twin's. Empty for other players."""
    blocks: Any = player.key_blocks if isinstance(player, Key) else {}
    twins = ((block, blocks.get(other_side(block.name))) for block in blocks.values())
    return {it.path_from_id("value"): twin.path_from_id("value") for it, twin in twins if twin and twin != it}


def swap_curves(player: Any, twins: Mapping[str, str], frames: Floats) -> None:
    """Gives each property its twin's curve or, where that has none, a key with its twin's value."""
    curves = Curves(player)
    keyed, stills = {it.data_path for it in curves}, {path: value_of(player, path) for path in twins}
    for curve in curves:
        curve.data_path = twins.get(curve.data_path, curve.data_path)
    curves = Curves(player)
    for path, twin in twins.items():
        own, other = stills[path], stills[twin]
        if own is None or other is None or not (path in keyed or twin in keyed or own != other):
            continue
        if path not in keyed:
            note_still_value(player, path, own)
        if twin not in keyed:
            curve = curves.new(path, 0, bone_of(path) or player.name)
            set_keys(curve, frames[:1], np.array([other]), "CONSTANT")


def _swap_bone_properties(obj: Object, twins: Mapping[str, str], frames: Floats) -> None:
    """Swaps left and right bones' non-transform properties, such as IK/FK switches."""
    paths = {curve.data_path for curve in Curves(obj) if not is_transform(curve)}
    for bone in pose_bones(obj):
        numbers = (name for name, value in bone.items() if isinstance(value, int | float))
        paths.update(f'{bone.path_from_id()}["{bpy.utils.escape_identifier(name)}"]' for name in numbers)
    driven = {curve.data_path for curve in obj.animation_data.drivers} if obj.animation_data else set()
    pairs = {path: renamed_path(path, twins) for path in paths - driven}
    pairs = {path: twin for path, twin in pairs.items() if twin != path and value_of(obj, twin) is not None}
    swap_curves(obj, pairs | {twin: path for path, twin in pairs.items()}, frames)


def _mirror_travel(obj: Object, plan: Mirrored) -> None:
    """Mirrors the travel curves that In Place stored."""
    curves, frames = Curves(obj), plan.frames
    for names in TRAVEL_NAMES.values():
        found: list[FCurve] = list(filter(None, (curves.playing(f'["{name}"]') for name in names)))
        if len(found) == len(names):
            space = read_object_spaces(obj, plan.keyed.placement, frames).space
            across = np.linalg.inv(space) @ plan.mirror.in_world @ space
            *position, yaws = (values_of(curve, frames) for curve in found)
            for curve, values in zip(found, (*across[:3, :3] @ np.array(position), -yaws), strict=True):
                rekey(curve, frames, values, is_repeating(curve))


def _without_rounding(image: Motion, keyed: Motion) -> Motion:
    """Reverts channels that differ only by rounding, so that a control rig's mechanism gets no keys."""
    channels: dict[str, Any] = {}
    for name, size in zip(CHANNELS, (keyed.skeleton.radius, 1, 1), strict=True):
        new, old = getattr(image, name), getattr(keyed, name)
        change = np.minimum(length(new - old), length(new + old) if name == "rotations" else np.inf)
        channels[name] = np.where(change.max(axis=0)[:, None] > ROUNDING * size, new, old)
    return replace(image, **channels)
