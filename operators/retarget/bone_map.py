"""Filling, editing, saving and loading the bone map."""

from itertools import count
from typing import Any

from bpy.props import StringProperty
from bpy.types import Context, Event, Menu, Object

from ...scene.jobs.retarget import maps, presets
from ...scene.jobs.retarget.stored import retarget_record
from ...solvers.errors import RigError
from ..framework.words import counted
from .retarget import TargetOperator, WithSource


class SUREFOOT_OT_map_bones(TargetOperator, WithSource):
    """Fill the bone map anew from the two characters, so that it can be checked and changed"""

    bl_idname = "surefoot.map_bones"
    bl_label = "Map Bones"

    preset: StringProperty(
        name="Preset", description="A saved map. Left empty, the bones are found", options={"SKIP_SAVE"}
    )

    def run(self, obj: Object) -> None:
        source = self.source_for(obj)
        if self.preset:
            presets.load_map(presets.preset_path(self.preset), source, obj)
        else:
            retarget_record(obj).pairs.clear()
            for armature in (source, obj):
                maps.keep_found(armature)
            on_fours = maps.has_four_legs(source) and maps.has_four_legs(obj)
            sides = {"source": self._found(source, on_fours), "target": self._found(obj, on_fours)}
            maps.store_map(obj, source, sides)
        pairs = [pair for pair in retarget_record(obj).pairs if pair.source and pair.target]
        self.tell(f"{counted(len(pairs), 'pair')} of bones mapped")

    def _found(self, obj: Object, on_fours: bool) -> dict[str, str]:
        """An armature's detected roles or, with a warning, none if the user must choose them."""
        try:
            return maps.found_roles(obj, on_fours)
        except RigError as error:
            self.tell(str(error), is_warning=True)
            return {}


class MapOperator(TargetOperator):
    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        if not retarget_record(obj).pairs:
            raise RigError("There is no bone map yet: press Map Bones first")


class SUREFOOT_OT_add_bone_pair(MapOperator):
    """Add a pair for bones that have no part in the list, such as a jaw or a tail"""

    bl_idname = "surefoot.add_bone_pair"
    bl_label = "Add Pair"

    def run(self, obj: Object) -> None:
        record = retarget_record(obj)
        name = next(free for number in count(1) if (free := f"Extra {number}") not in record.pairs)
        record.pairs.add().name, record.active_pair = name, len(record.pairs) - 1


class SUREFOOT_OT_save_bone_map(MapOperator):
    """Save the bone map as a preset, for other files"""

    bl_idname = "surefoot.save_bone_map"
    bl_label = "Save Bone Map"
    bl_options = set()
    bl_property = "name"

    name: StringProperty(name="Name", description="A saved map of this name is replaced", maxlen=60)

    def invoke(self, context: Context | None, _event: Event | None) -> set[Any]:
        return self.ask(context)

    def run(self, obj: Object) -> None:
        name = self.name.strip()
        if not (name and name.isprintable()):
            raise RigError("The bone map has no name: enter one")
        self.tell(f"The bone map was saved to {presets.save_preset(name, obj)}")


class SUREFOOT_MT_bone_maps(Menu):
    bl_label = "Presets"
    bl_description = "Use a saved bone map, or save this one"

    def draw(self, _context: Context | None) -> None:
        layout: Any = self.layout
        for name in presets.preset_names():
            layout.operator(SUREFOOT_OT_map_bones.bl_idname, text=name, translate=False).preset = name
        layout.separator()
        layout.operator_context = "INVOKE_DEFAULT"
        layout.operator(SUREFOOT_OT_save_bone_map.bl_idname, text="Save As...", icon="FILE_TICK")
