"""Export: the assigned action as BVH, FBX or glTF."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Object, TOPBAR_MT_file_export, UILayout

from ...formats.animation_files import FileType
from ...scene.clip import true_rate
from ...scene.curves import Curves
from ...scene.files.exporting import export_action
from ...solvers.errors import FileError
from .. import inspection
from ..base import ArmatureOperator, active_armature, check_action
from ..hooks import MenuEntry
from ..panel import SidebarPanel

TYPE_ITEMS = (
    ("FBX", "FBX", "The armature and its meshes"),
    ("GLB", "glTF (.glb)", "The armature and its meshes, in one file"),
    ("GLTF", "glTF (.gltf)", "The armature and its meshes, with a .bin file beside it"),
    ("BVH", "BVH", "The skeleton alone"),
)


class SUREFOOT_OT_export(ArmatureOperator):
    """Write the assigned action, and no other, with settings that keep its feet planted"""

    bl_idname = "surefoot.export"
    bl_label = "Export Action"
    bl_options: set[Any] = set()

    filepath: StringProperty(name="File", description="Its ending decides the type", subtype="FILE_PATH")
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    filter_glob: StringProperty(default=";".join(f"*{kind.value}" for kind in FileType), options={"HIDDEN"})
    file_type: EnumProperty(
        name="Type", description="The type of a file whose name has no ending", items=TYPE_ITEMS
    )
    up_axis: EnumProperty(
        name="Up",
        description="The axis that is up in a BVH or FBX file. In glTF it is always Y",
        items=(("Y", "Y", "What most programs expect"), ("Z", "Z", "As in Blender and 3ds Max")),
    )
    true_time: BoolProperty(
        name="True Time",
        description="Write at the capture rate, and not at the speed that the scene plays",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        check_action(obj)

    def invoke(self, context: Context | None, _event: Event | None) -> set[Any]:
        assert context is not None and context.window_manager is not None
        name = bpy.path.clean_name(Curves(active_armature(context)).action.name)
        self.filepath = (
            str(Path(self.filepath or bpy.data.filepath).parent / name) + FileType[self.file_type].value
        )
        self.shown_type = self.file_type
        if not self.is_set("true_time"):
            # In the file browser it is on where the sidebar says that the scene plays at another speed.
            found = inspection.latest(obj := active_armature(context)) or inspection.inspect(
                obj, may_step=False
            )
            self.true_time = found.rate is not None and abs(found.rate / found.played_rate - 1) > 0.01
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, _context: Context | None) -> bool:
        """Keeps the file browser's name and type in step, whichever of them the user changes."""
        path, typed = Path(self.filepath), _type_of(self.filepath)
        if typed and self.file_type == getattr(self, "shown_type", self.file_type):
            self.file_type = typed.name
        elif path.name:
            self.filepath = str(path.with_suffix("") if typed else path) + FileType[self.file_type].value
        self.shown_type = self.file_type
        return str(self.filepath) != str(path)

    def run(self, obj: Object) -> None:
        path = Path(bpy.path.abspath(self.filepath))
        if not path.name:
            raise FileError("No file was named: give the path to write to")
        path = path if path.suffix else path.with_suffix(FileType[self.file_type].value)
        motion = export_action(obj, path, self.up_axis, true_rate(obj) if self.true_time else None)
        self.tell({"INFO"}, f'{len(motion)} frames at {motion.rate:.4g} Hz written to "{path.name}"')


def _type_of(filepath: str) -> FileType | None:
    return next((kind for kind in FileType if filepath.lower().endswith(kind.value)), None)


class SUREFOOT_PT_export(SidebarPanel):
    bl_label = "Export"

    def draw_for(self, _obj: Object, layout: UILayout) -> None:
        row = layout.row(align=True)
        for kind, text in (("FBX", "FBX"), ("GLB", "glTF"), ("BVH", "BVH")):
            row.operator(SUREFOOT_OT_export.bl_idname, text=text).file_type = kind


CLASSES = (SUREFOOT_OT_export, SUREFOOT_PT_export)
HOOKS = (MenuEntry(TOPBAR_MT_file_export, SUREFOOT_OT_export.bl_idname, "Surefoot Action (.fbx/.glb/.bvh)"),)
