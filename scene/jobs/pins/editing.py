"""Adds pins where their bones are, with handles to move them by, and removes them."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Quaternion

from ....solvers.animation import rotation_of
from ....solvers.maths import rotations
from ....solvers.maths.vectors import column_lengths
from ...clip.sampling import sample_pose
from ...context import current_scene
from ...rig.armature import read_skeleton
from ...rig.character import body_of, read_rigged
from .stored import new_pin, pins_record
from .targets import body_bone, offset_on

HANDLE_SIZE = 0.06  # Radii of the rig.


def add_pin(obj: Object, bone: str, frame: int, head_tail: float, target: Object | None) -> Any:
    """Adds a pin with the bone's rotation on `frame`, at the target's origin or else at the bone."""
    bone, frames = body_bone(obj, body_of(obj)[0] and read_rigged(obj)[0], bone), np.array([float(frame)])
    sample = sample_pose(obj, [bone], frames)
    matrix = sample.placement[0] @ sample.matrices[0, 0]
    rotation = rotation_of(matrix[:3, :3])
    pin = new_pin(obj, bone)
    if target:
        pin.target = target
        space = rotation_of(sample_pose(target, [], frames).placement[0, :3, :3])
        rotation = rotations.difference(space, rotation)
    else:
        pin.location = matrix[:3, 3] + matrix[:3, :3] @ offset_on(obj, bone, head_tail)
    pin.rotation, pin.head_tail = Quaternion(rotation.tolist()).to_euler(), head_tail
    return pin


def add_handle(obj: Object, pin: Any) -> None:
    """Gives a pin with no target an empty as its target, at the pin's location and with the world's axes."""
    handle = bpy.data.objects.new(f"Pin {pin.name}", None)
    handle.empty_display_type, handle.show_in_front, handle.location = "SPHERE", True, pin.location
    scale = column_lengths(np.array(obj.matrix_world)[:3, :3]).mean()
    handle.empty_display_size = HANDLE_SIZE * read_skeleton(obj).radius * scale
    current_scene().collection.objects.link(handle)
    pin.target = pin.handle = handle


def remove_pin(obj: Object, index: int) -> None:
    """Removes a pin, and its handle unless something else uses that."""
    pins = pins_record(obj).pins
    handle = pins[index].handle
    pins[index].bone = ""
    pins.remove(index)
    is_needed = handle and (handle.children or any(handle in targets_of(it) for it in bpy.data.objects))
    if handle and handle.is_editable and not is_needed:
        bpy.data.objects.remove(handle)


def targets_of(obj: Object) -> list[Object]:
    return [pin.target for pin in pins_record(obj).pins] if obj.type == "ARMATURE" else []


def pinned_to(target: Object) -> Object | None:
    """The first armature of the scene that has a pin on this object."""
    return next((obj for obj in current_scene().objects if target in targets_of(obj)), None)
