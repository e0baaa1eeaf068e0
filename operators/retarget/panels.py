"""The Retarget panel, and its bone map."""

from typing import Any

from bpy.types import Object, UILayout

from ...scene.clip.ground import ground_of
from ...scene.fcurves.nla import clip_action
from ...scene.jobs.retarget.maps import stored_roles
from ...scene.jobs.retarget.stored import retarget_record
from ...scene.jobs.retarget.targets import JOB
from ...scene.records import item_at
from ...scene.rig.armature import armature_of
from ...scene.stored import record_of
from ...solvers.character.names import TIP
from ...solvers.character.roles import NEEDED
from ..framework.columns import SidebarList, draw_list, split_columns
from ..framework.panel import SidebarPanel, draw_button, draw_note, draw_props
from ..framework.view_state import Stage
from .retarget import default_source

PAIR_COLUMNS = {"Source": 1, "Target": 1}


class SUREFOOT_UL_bone_pairs(SidebarList):
    def draw_row(self, layout: UILayout, record: Any, pair: Any, _index: int) -> None:
        # Three names do not fit side by side, so the role has a line of its own.
        lines = layout.column(align=True)
        lines.label(text=pair.name, icon="BONE_DATA", translate=False)
        sides = (("source", record.mapped), ("target", record.id_data))
        for (side, obj), cell in zip(sides, split_columns(lines.row(), PAIR_COLUMNS), strict=True):
            bone = getattr(pair, side)
            if bone and obj and bone not in armature_of(obj).bones:  # It may have been renamed.
                bone = stored_roles(record.id_data, side)[pair.name]
            cell.alert = _is_wrong(record, side, bone, obj) if bone else pair.name in NEEDED
            cell.label(text=bone.rpartition(":")[2] or "-", translate=False)


def _is_wrong(record: Any, side: str, bone: str, obj: Object | None) -> bool:
    is_gone = obj is not None and bone.removesuffix(TIP) not in armature_of(obj).bones
    return is_gone or sum(getattr(pair, side) == bone for pair in record.pairs) > 1


class SUREFOOT_PT_retarget(SidebarPanel):
    bl_label = "Retarget"
    stage = Stage.CHARACTER

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        record = retarget_record(obj)
        draw_note(layout, f'Onto "{obj.name}", the active armature')
        draw_props(layout, record, "source", "clips")
        if record.clips == "ASSIGNED":
            layout.prop(record, "partner")
        if (source := default_source(obj)) and (clip := clip_action(source)) and ground_of(clip):
            layout.prop(record, "keep_ground")
        draw_button(layout, JOB, "OUTLINER_OB_ARMATURE").keep_ground = record.keep_ground


class HumanoidPanel(SidebarPanel):
    """A part of the Retarget panel that a quadruped has no use for."""

    bl_parent_id = SUREFOOT_PT_retarget.__name__
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def applies_to(cls, obj: Object | None) -> bool:
        return obj is not None and super().applies_to(obj) and len(record_of(obj).legs) <= 2


class SUREFOOT_PT_bone_map(SidebarPanel):
    bl_label = "Bone Map"
    bl_parent_id = SUREFOOT_PT_retarget.__name__
    bl_options = {"DEFAULT_CLOSED"}

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        record, row = retarget_record(obj), layout.row(align=True)
        row.operator("surefoot.map_bones", icon="BONE_DATA")
        row.menu("SUREFOOT_MT_bone_maps")
        if not record.pairs:
            draw_note(layout, "It pairs the two Characters. Map Bones lists them, to check or change.")
            return
        if record.source and record.source != record.mapped:
            draw_note(layout, "The map was made for another source. Map Bones lists this one's.", "INFO")
        draw_list(layout, SUREFOOT_UL_bone_pairs, PAIR_COLUMNS, record, "pairs", "active_pair")
        if pair := item_at(record.pairs, record.active_pair):
            column = layout.column(align=True)
            if record.mapped:
                column.prop_search(pair, "source", armature_of(record.mapped), "bones")
            column.prop_search(pair, "target", armature_of(obj), "bones")
        layout.operator("surefoot.add_bone_pair", icon="ADD")
