"""Finds what shapes a pose besides the assigned action: constraints, drivers and the NLA."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from bpy.types import Constraint, Object, PoseBone

from ...solvers.errors import ClipError, RigError
from ..context import with_parents
from ..fcurves.channels import TRANSFORM_PROPERTIES, Owner, moves_object
from ..fcurves.curves import assigned_curves
from ..fcurves.nla import uses_nla
from .armature import armature_of, pose_bones

BAKE = "bake it first with Pose > Animation > Bake Action (Visual Keying, Clear Constraints)"


def driven_bones(obj: Object) -> dict[str, str]:
    """Maps each bone whose keys a driver or constraint overrides to a description of the cause."""
    causes = {}
    switched = switched_constraints(obj) if any(bone.constraints for bone in pose_bones(obj)) else set()
    for bone in pose_bones(obj):
        if has_driver(obj, bone):
            causes[bone.name] = "a driver"
        for constraint in bone.constraints:
            if _is_active(constraint, switched):
                chain = chain_of(bone, constraint)
                causes |= {link.name: f'the constraint "{constraint.name}"' for link in chain}
    return causes


def is_driven(obj: Object) -> bool:
    """Whether anything but its keys and plain parenting affects the object's transform."""
    return is_held(obj) or uses_nla(obj)


def is_held(obj: Object) -> bool:
    """Whether a constraint, driver or special parent moves it: `is_driven` without the overridable NLA."""
    held = obj.parent is not None and (obj.parent_type != "OBJECT" or obj.parent.type == "CURVE")
    constrained = any(_is_active(constraint, switched_constraints(obj)) for constraint in obj.constraints)
    return held or constrained or has_driver(obj, obj)


def has_driver(obj: Object, owner: Owner) -> bool:
    if not (obj.animation_data and obj.animation_data.drivers):
        return False
    names = [prefix + name for name in TRANSFORM_PROPERTIES for prefix in ("", "delta_")]
    paths = {owner.path_from_id(name) for name in names if hasattr(owner, name)}
    return any(driver.data_path in paths and not driver.mute for driver in obj.animation_data.drivers)


def check_keys_rule(obj: Object, bones: Iterable[str], remedy: str = BAKE) -> None:
    """Raises unless new keys on these bones, in a new action, would be the pose that the user sees."""
    if armature_of(obj).pose_position == "REST":
        raise RigError(f'"{obj.name}" shows its rest position: choose Pose Position in its armature settings')
    causes = driven_bones(obj)
    for bone in bones:
        if bone in causes:
            raise RigError(f'"{bone}" is moved by {causes[bone]}, so keys would not hold it: {remedy}')
    animation = obj.animation_data
    if animation and uses_nla(obj):
        is_layer = animation.action_blend_type != "REPLACE" or animation.action_influence < 1
        if is_layer or any(track.is_solo for track in animation.nla_tracks):
            raise ClipError(f'The action of "{obj.name}" is blended with or hidden by NLA tracks: {BAKE}')


def switched_constraints(obj: Object) -> set[str]:
    """The paths of the constraints that keys or drivers turn on and off."""
    curves = [*(obj.animation_data.drivers if obj.animation_data else ())]
    curves += assigned_curves(obj) or ()
    paths = (curve.data_path.rpartition(".") for curve in curves)
    return {owner for owner, _, name in paths if name in ("influence", "enabled", "mute")}


def _is_active(constraint: Constraint, switched: set[str]) -> bool:
    # One that is off on this frame may be on at another.
    return (constraint.enabled and constraint.influence > 0) or constraint.path_from_id() in switched


def chain_of(bone: PoseBone, constraint: Constraint) -> list[PoseBone]:
    """The bones that a constraint of this one moves, from it upwards."""
    return list(islice([bone, *bone.parent_recursive], _chain_length(constraint)))


def _chain_length(constraint: Any) -> int | None:
    """How many bones, up from its own, a constraint moves. None is all of them."""
    if constraint.type == "IK" and constraint.chain_count:
        return int(constraint.chain_count + (not constraint.use_tail))
    return (constraint.chain_count or None) if constraint.type in ("IK", "SPLINE_IK") else 1


def check_stands_still(obj: Object, keys_count: bool) -> None:
    """Raises if the object moves as a whole. Its own keys do not count where a new action replaces them."""
    for owner in with_parents(obj):
        curves = assigned_curves(owner) if keys_count or owner != obj else None
        if is_driven(owner) or any(map(moves_object, curves or ())):
            raise RigError(
                f'"{owner.name}" is moved by keys, a constraint or the NLA: clear or mute those first'
            )
