"""Generated Rigify rigs."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import pytest
from mathutils import Vector

from support import stage

LEGS = [[f"DEF-{part}.{side}" for part in ("thigh", "shin", "foot", "toe")] for side in "LR"]
ARMS = [[f"DEF-{part}.{side}" for part in ("upper_arm", "forearm", "hand")] for side in "LR"]
SWITCHES = [f"{limb}_parent.{side}" for limb in ("thigh", "upper_arm") for side in "LR"]
_FOLDER = TemporaryDirectory()


def generated_rig(metarig="basic_human", link=False, knee_back=None):
    """Adds one to the scene, and makes it active. `metarig` may also be "human", with fingers.

    Given `knee_back`, its knees rest that many metres behind the lines of its legs.
    """
    if bpy.app.version < (4, 5):
        # Rigify reads bpy.context.layer_collection, which there ties the context to the scene for good.
        # The glTF add-on then writes to that scene, even after the next file has freed it.
        pytest.skip("In 4.2, generating a rig corrupts memory in later tests")
    with bpy.data.libraries.load(str(_library(metarig, knee_back)), link=link) as (_, wanted):
        wanted.objects = ["rig"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    return stage.activate(wanted.objects[0])


def set_switch(rig, name, value):
    """On all four limbs. "IK_FK" is 0 for IK, and "pole_vector" is a flag."""
    for bone in SWITCHES:
        rig.pose.bones[bone][name] = type(rig.pose.bones[bone][name])(value)
    rig.update_tag()


@cache
def _library(metarig, knee_back):
    """Generating takes seconds, so each kind is made once, and kept in a file."""
    before = set(bpy.data.user_map())
    bpy.ops.preferences.addon_enable(module="rigify")
    getattr(bpy.ops.object, f"armature_{metarig}_metarig_add")()
    bpy.ops.object.mode_set(mode="EDIT")
    bones = bpy.context.object.data.edit_bones
    for bone in [bones["face"], *bones["face"].children_recursive] if "face" in bones else ():
        bones.remove(bone)  # It takes most of the time.
    for side in "LR" if knee_back is not None else ():
        thigh, shin = bones[f"thigh.{side}"], bones[f"shin.{side}"]
        thigh.tail = shin.head = (thigh.head + shin.tail) / 2 + Vector((0, knee_back, 0))
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.pose.rigify_generate()
    bpy.ops.object.mode_set(mode="OBJECT")
    path = Path(_FOLDER.name, f"{metarig} {knee_back}.blend")
    bpy.data.libraries.write(str(path), {bpy.context.object})
    bpy.data.batch_remove(set(bpy.data.user_map()) - before)
    bpy.ops.preferences.addon_disable(module="rigify")
    return path
