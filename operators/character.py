"""The Character panel and its operators: what the armature's bones are, corrected once for every job."""

from typing import Any

from bpy.props import IntProperty
from bpy.types import Object, UILayout

from ..scene.rig import bone_roles, character
from ..scene.rig.armature import armature_of
from ..scene.rig.character import legs_edited, show_in_maps
from ..scene.stored import LEG_ROLES, record_of
from ..solvers.character.roles import BODY_ROLES, FINGERS, SIDES, UPPER_ROLES
from ..solvers.errors import RigError
from .framework import inspection
from .framework.base import ObjectOperator
from .framework.panel import SidebarPanel, draw_note
from .framework.view_state import Stage
from .framework.words import counted

GUESS = (
    "Guessed from a clip, since the rest pose does not tell. Each clip gets its own guess until you confirm."
)


class CharacterOperator(ObjectOperator):
    """Edits the active armature's `Character`, and so needs no action."""

    bl_options = {"UNDO"}


class SUREFOOT_OT_find_legs(CharacterOperator):
    """Find the legs and all other parts anew, in place of any corrections"""

    bl_idname = "surefoot.find_legs"
    bl_label = "Find Character"

    def run(self, obj: Object) -> None:
        legs = character.store_found(obj).legs
        show_in_maps(obj)
        how = "guessed from the clip" if record_of(obj).is_guess else "found"
        self.tell(f"{counted(len(legs), 'leg')} {how}: {', '.join(leg.upper for leg in legs)}")


class SUREFOOT_OT_edit_character(CharacterOperator):
    """List the bone of each part, so that it can be changed"""

    bl_idname = "surefoot.edit_character"
    bl_label = "Change"

    def run(self, obj: Object) -> None:
        character.list_roles(obj)


class SUREFOOT_OT_confirm_character(CharacterOperator):
    """Use these bones for every clip of this armature"""

    bl_idname = "surefoot.confirm_character"
    bl_label = "Confirm"

    def run(self, obj: Object) -> None:
        if not record_of(obj).legs:
            character.keep_character(obj, character.read_rigged(obj)[2].legs)
        record_of(obj).is_guess = False


class SUREFOOT_OT_add_leg(CharacterOperator):
    """Add a leg, and choose its bones by hand"""

    bl_idname = "surefoot.add_leg"
    bl_label = "Add Leg"

    def run(self, obj: Object) -> None:
        bone_roles.add_leg(obj)
        legs_edited(obj)


class SUREFOOT_OT_remove_leg(CharacterOperator):
    """Take this leg off the list, so that it is left as it is"""

    bl_idname = "surefoot.remove_leg"
    bl_label = "Remove Leg"

    index: IntProperty(name="Leg", description="The leg's place in the list", min=0)

    def run(self, obj: Object) -> None:
        count = len(record_of(obj).legs)
        if self.index >= count:
            raise RigError(f"There is no leg at index {self.index}: the list has {counted(count, 'leg')}")
        bone_roles.remove_leg(obj, self.index)
        legs_edited(obj)


class SUREFOOT_PT_character(SidebarPanel):
    bl_label = "Character"
    stage = Stage.CHARACTER

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        record = record_of(obj)
        found = None if record.legs else inspection.latest(obj)
        for limb in found.legs if found else ():
            draw_note(layout, f"{limb.name}: {', '.join(limb.bones)}", "BONE_DATA")
        if record.is_guess if record.legs else found and found.is_guess:
            draw_note(layout, GUESS, "QUESTION")
            layout.operator(SUREFOOT_OT_confirm_character.bl_idname, icon="CHECKMARK")
        elif not (record.legs or record.roles):
            draw_note(layout, "The bones are found automatically. A change here serves every job.")
        row = layout.row(align=True)
        if not record.roles:
            row.operator(SUREFOOT_OT_edit_character.bl_idname)
        if record.legs or record.roles:
            row.operator(SUREFOOT_OT_find_legs.bl_idname, text="Find Again", icon="VIEWZOOM")


class SUREFOOT_PT_bones(SidebarPanel):
    """The bone that plays each part of the body"""

    bl_label = "Bones"
    bl_parent_id = SUREFOOT_PT_character.__name__
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def applies_to(cls, obj: Object | None) -> bool:
        return bool(obj and super().applies_to(obj) and (record_of(obj).roles or record_of(obj).legs))

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        _draw_roles(layout, obj, [role for role in BODY_ROLES if " " not in role])


class PartPanel(SidebarPanel):
    """A subpanel of Bones, for one part of the body."""

    bl_parent_id = SUREFOOT_PT_bones.__name__
    bl_options = {"DEFAULT_CLOSED"}


class SUREFOOT_PT_legs(PartPanel):
    bl_label = "Legs"
    bl_options = set()

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        for index, leg in enumerate(record_of(obj).legs):
            _draw_leg(layout.box().column(align=True), obj, index, leg)
        layout.operator(SUREFOOT_OT_add_leg.bl_idname, icon="ADD")


class SUREFOOT_PT_arms(PartPanel):
    bl_label = "Arms"

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        for side in SIDES:
            roles = [role for role in BODY_ROLES if role in UPPER_ROLES and role.startswith(side)]
            _draw_roles(layout.box(), obj, roles, side)


class SUREFOOT_PT_fingers(PartPanel):
    bl_label = "Fingers"

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        for side in SIDES:
            _draw_roles(layout.box(), obj, [it for own in FINGERS for it in own if it.startswith(side)], side)


def _draw_roles(layout: UILayout, obj: Object, roles: list[str], side: str = "") -> None:
    column, stored = layout.column(align=True), record_of(obj).roles
    if side:
        column.label(text=side)
    for role in roles:
        if role in stored:
            _draw_bone(column, obj, stored[role], "bone", role.removeprefix(side).strip())


def _draw_leg(layout: UILayout, obj: Object, index: int, leg: Any) -> None:
    row = layout.row()
    row.label(text=leg.name, translate=False)
    row.operator(SUREFOOT_OT_remove_leg.bl_idname, text="", icon="X", emboss=False).index = index
    for role, label in LEG_ROLES.items():
        _draw_bone(layout, obj, leg, role, label)


def _draw_bone(layout: UILayout, obj: Object, owner: Any, name: str, label: str) -> None:
    row = layout.split(factor=0.33, align=True)
    row.label(text=label)
    row.prop_search(owner, name, armature_of(obj), "bones", text="")
