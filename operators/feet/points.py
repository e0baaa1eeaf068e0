"""Adds and removes contact points of the user's own."""

import numpy as np
from bpy.props import EnumProperty, StringProperty
from bpy.types import Object, UILayout

from ...scene.context import current_scene
from ...scene.rig import contact_points
from ...scene.rig.armature import active_bone, pose_bones
from ...scene.rig.character import read_rigged
from ...solvers.errors import RigError
from ...solvers.maths.vectors import Floats
from ..character import CharacterOperator

PLACE_ITEMS = (
    ("TAIL", "Tail", "The bone's far end"),
    ("HEAD", "Head", "The bone's joint"),
    ("CURSOR", "3D Cursor", "The point of the bone that is at the 3D cursor in the present pose"),
)


class SUREFOOT_OT_add_contact_point(CharacterOperator):
    """Add a point on the active bone that can be planted like a foot"""

    bl_idname = "surefoot.add_contact_point"
    bl_label = "Add Contact Point"
    bl_options = {"REGISTER", "UNDO"}

    bone: StringProperty(
        name="Bone", description="The bone that carries it, if not the active one", options={"SKIP_SAVE"}
    )
    name: StringProperty(
        name="Name", description="What to call it, if not after its bone", options={"SKIP_SAVE"}
    )
    place: EnumProperty(name="Place", description="Where on the bone it is", items=PLACE_ITEMS)

    def run(self, obj: Object) -> None:
        if not (bone := self.bone or active_bone(obj)):
            raise RigError("No bone is active: in Pose Mode, select the bone that touches the ground")
        _, skeleton, character = read_rigged(obj)
        skeleton.index(bone)  # Raises if there is none.
        name = self.name or f"{bone.rpartition(':')[2]} Point"
        site = contact_points.add_point(obj, skeleton, character, name, bone, self._offset(obj, bone))
        self.tell(f'"{site.name}" added, and held by turning "{site.limb.upper}" and the bones below')

    def _offset(self, obj: Object, name: str) -> Floats:
        """The new point's position (3,) in the bone's own space."""
        bone = pose_bones(obj)[name]
        if self.place == "CURSOR":
            to_bone = (obj.matrix_world @ bone.matrix).inverted_safe()
            return np.array(to_bone @ current_scene().cursor.location)
        return np.array([0, bone.bone.length * (self.place == "TAIL"), 0])


class SUREFOOT_OT_remove_contact_point(CharacterOperator):
    """Remove this contact point, so that it is no longer held"""

    bl_idname = "surefoot.remove_contact_point"
    bl_label = "Remove Contact Point"

    name: StringProperty(name="Name", description="The point's name")

    def run(self, obj: Object) -> None:
        contact_points.remove_point(obj, self.name)


def draw_points(obj: Object, layout: UILayout) -> None:
    for _, stored in contact_points.stored_points(obj):
        row = layout.row(align=True)
        row.label(text=stored.name, icon="BONE_DATA", translate=False)
        remove = row.operator(SUREFOOT_OT_remove_contact_point.bl_idname, text="", icon="X", emboss=False)
        remove.name = stored.name
    layout.operator(SUREFOOT_OT_add_contact_point.bl_idname, icon="ADD")
