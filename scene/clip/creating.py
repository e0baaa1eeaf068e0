"""Creates an animated armature from a generated motion."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...solvers.animation import Motion
from ..fcurves.curves import assign
from ..rig.armature import create_armature, pose_bones
from .writing import key_motion


def add_animated_armature(name: str, motion: Motion, rotation_mode: Any = "QUATERNION") -> Object:
    """Adds an armature with a key on every frame, from frame 1, and leaves it active."""
    obj = create_armature(name, motion.skeleton)
    for bone in pose_bones(obj):
        bone.rotation_mode = rotation_mode
    assign(obj, bpy.data.actions.new(name))
    key_motion(obj, motion, np.arange(1.0, len(motion) + 1), dense=True)
    return obj
