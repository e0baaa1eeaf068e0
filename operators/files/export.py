"""Export: what an armature plays, or many of its clips, as BVH, FBX or glTF, with presets for engines."""

from pathlib import Path
from typing import Any, NamedTuple

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Object, PropertyGroup, TOPBAR_MT_file_export, UILayout

from ...formats.animation_files import FileType, file_type, safe_name, unique_names
from ...scene.fcurves.curves import Curves
from ...scene.files.export import choice
from ...scene.files.export.clips import ExportClip, ExportSettings, export_clips
from ...scene.files.export.sampling import whole_character
from ...scene.stored import check_format
from ...solvers.errors import ClipError, FileError
from ..framework import inspection
from ..framework.base import ArmatureOperator, active_armature, check_not_tweaking
from ..framework.columns import SidebarList, draw_list, split_columns
from ..framework.hooks import MenuEntry
from ..framework.panel import SidebarPanel
from ..framework.view_state import Stage
from ..framework.words import counted

TYPE_ITEMS = (
    ("FBX", "FBX", "The armature and its meshes"),
    ("GLB", "glTF (.glb)", "The armature and its meshes, in one file"),
    ("GLTF", "glTF (.gltf)", "The armature and its meshes, with a .bin file beside it"),
    ("BVH", "BVH", "The skeleton alone"),
)
CLIP = "{clip}"
FRESH: set[Any] = {"SKIP_SAVE"}
COLUMNS = {"Action": 1, "Name in the File": 1}


class Engine(NamedTuple):
    """A preset of Export's `settings` for a game engine. docs/export.md gives the reason for each.

    `unit` is in metres, and `joiner` precedes a clip's name in a file's.
    """

    label: str
    description: str
    settings: dict[str, Any]
    unit: float | None = None
    joiner: str = "_"


ENGINES = {
    "NONE": Engine(
        "Any Program",
        "The character as it is in the scene",
        {"bones": "ALL", "up_axis": "Y", "separate_files": False},
    ),
    "UNREAL": Engine(
        "Unreal",
        "FBX in centimetres with Z up, one root bone, and a file for each clip",
        {"file_type": "FBX", "bones": "DEFORM", "up_axis": "Z", "separate_files": True},
        unit=0.01,
    ),
    "UNITY": Engine(
        "Unity",
        "FBX in metres with Y up. A file for each clip is named model@clip",
        {"file_type": "FBX", "bones": "DEFORM", "up_axis": "Y", "separate_files": False},
        unit=1,
        joiner="@",
    ),
    "GODOT": Engine(
        "Godot",
        "glTF in metres, with all clips in one file",
        {"file_type": "GLB", "bones": "DEFORM", "up_axis": "Y", "separate_files": False},
        unit=1,
    ),
}


class SUREFOOT_PG_export_action(PropertyGroup):
    """A row of the file browser's list, named after an action."""

    use: BoolProperty(name="Export", description="Write this action", default=True)
    title: StringProperty(name="Name", description="Its name in the file. If empty, that of its clip")


class SUREFOOT_UL_export_actions(SidebarList):
    def draw_row(self, layout: UILayout, _owner: Any, item: Any, _index: int) -> None:
        action, name = split_columns(layout, COLUMNS)
        action.prop(item, "use", text=item.name, translate=False)
        name.active = item.use
        name.prop(item, "title", text="")


class SUREFOOT_OT_export(ArmatureOperator):
    """Write the character with what it plays, or with many clips, and keep its feet planted"""

    bl_idname = "surefoot.export"
    bl_label = "Export"
    bl_options: set[Any] = set()

    filepath: StringProperty(name="File", description="Its ending decides the type", subtype="FILE_PATH")
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    filter_glob: StringProperty(default=";".join(f"*{kind.value}" for kind in FileType), options={"HIDDEN"})
    engine: EnumProperty(
        name="For",
        description="The program that will read the file. It decides the settings that are not given",
        items=[(name, it.label, it.description) for name, it in ENGINES.items()],
        options=FRESH,
    )
    file_type: EnumProperty(
        name="Type", description="The type of a file whose name has no ending", items=TYPE_ITEMS
    )
    up_axis: EnumProperty(
        name="Up",
        description="The axis that is up in a BVH or FBX file. In glTF it is always Y",
        items=(("Y", "Y", "What most programs expect"), ("Z", "Z", "As in Blender, Unreal and 3ds Max")),
    )
    bones: EnumProperty(
        name="Bones",
        description="Which bones to write",
        items=(
            ("ALL", "All", "Every bone, a control rig's controls too"),
            ("DEFORM", "Deforming", "The bones that deform the skin, under one root"),
        ),
        options=FRESH,
    )
    meshes: BoolProperty(
        name="Meshes",
        description="Write the skin and the props. Without them the file has just the skeleton and its clips",
        default=True,
    )
    clips: EnumProperty(
        name="Clips",
        description="Which animations to write",
        items=(
            ("PLAYING", "Playing", "What the armature plays now, with its NLA strips and layers"),
            ("ALL", "Many", "Those that are listed, or else the latest result of each of its clips"),
        ),
        options=FRESH,
    )
    actions: CollectionProperty(
        name="Actions", description="The actions to write, by name", type=PropertyGroup, options=FRESH
    )
    listed: CollectionProperty(type=SUREFOOT_PG_export_action, options={"HIDDEN", *FRESH})
    active_action: IntProperty(name="Action", options={"HIDDEN", *FRESH})
    separate_files: BoolProperty(
        name="File for Each Clip",
        description="Write each of many clips to a file of its own, whose name ends in the clip's",
        options=FRESH,
    )
    true_time: BoolProperty(
        name="True Time",
        description="Write at the capture rate, and not at the speed that the scene plays",
        options=FRESH,
    )

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        if (action := choice.playing_action(obj)) or not bpy.data.actions:
            check_format(action or Curves(obj).action)
        check_not_tweaking(obj)

    def invoke(self, context: Context | None, _event: Event | None) -> set[Any]:
        obj = active_armature(context)
        playing, finished = choice.playing_action(obj), choice.finished_clips(obj)
        self._follow_engine(keeps_given=True)
        wants_many = self.actions or not playing or (self.engine != "NONE" and len(finished) > 1)
        if wants_many and not self.is_set("clips"):
            self.clips = "ALL"
        titles = dict(zip(finished, choice.clip_names(finished), strict=True))
        ticked = [it.name for it in self.actions] or [it.name for it in finished]
        for action in dict.fromkeys([*finished, *choice.fitting_actions(obj)]):
            item = self.listed.add()
            item.name, item.use = action.name, action.name in ticked
            item.title = titles.get(action, action.name)
        name = safe_name(choice.clip_name(playing) if playing and self.clips == "PLAYING" else obj.name)
        folder = Path(self.filepath or bpy.data.filepath).parent
        self.filepath = str(folder / name) + FileType[self.file_type].value
        self.shown_type, self.shown_engine = self.file_type, self.engine
        if playing and not self.is_set("true_time"):
            # In the file browser it is on where the sidebar says that the scene plays at another speed.
            found = inspection.latest(obj) or inspection.inspect(obj, may_step=False)
            self.true_time = found.rate is not None and abs(found.rate / found.played_rate - 1) > 0.01
        return self.browse(context)

    def check(self, _context: Context | None) -> bool:
        """Keeps the file browser's name, type and preset in step, whichever of them the user changes."""
        if has_new_engine := self.engine != getattr(self, "shown_engine", self.engine):
            self._follow_engine(keeps_given=False)
        path, typed = Path(self.filepath), _type_of(self.filepath)
        if typed and self.file_type == getattr(self, "shown_type", self.file_type):
            self.file_type = typed.name
        elif path.name:
            self.filepath = str(path.with_suffix("") if typed else path) + FileType[self.file_type].value
        self.shown_type, self.shown_engine = self.file_type, self.engine
        return has_new_engine or str(self.filepath) != str(path)

    def draw(self, _context: Context | None) -> None:
        layout: Any = self.layout
        settings = layout.column()
        settings.use_property_split, settings.use_property_decorate = True, False
        is_bvh, has_up = self.file_type == "BVH", self.file_type in ("BVH", "FBX")
        for name in ("engine", "file_type", "up_axis", "bones", "meshes", "true_time", "clips"):
            row = settings.row()
            row.active = {"up_axis": has_up, "meshes": not is_bvh}.get(name, True)
            row.prop(self, name, expand=name in ("up_axis", "bones", "clips"))
        if self.clips == "ALL":
            draw_list(layout, SUREFOOT_UL_export_actions, COLUMNS, self, "listed", "active_action", rows=10)
            row = layout.row()
            row.active = not is_bvh
            row.prop(self, "separate_files")

    def run(self, obj: Object) -> None:
        self._follow_engine(keeps_given=True)
        path, engine = Path(bpy.path.abspath(self.filepath)), ENGINES[self.engine]
        if not path.name:
            raise FileError("No file was named: give the path to write to")
        path = path if path.suffix else path.with_suffix(FileType[self.file_type].value)
        objects = whole_character(obj) if self.meshes else [obj]
        is_many = self.clips == "ALL" or (bool(self.actions) and not self.is_set("clips"))
        clips = self._many_clips(objects, path) if is_many else [_playing_clip(obj, path)]
        settings = ExportSettings(
            self.up_axis, self.bones == "DEFORM", self.true_time, engine.unit, self.engine == "UNREAL"
        )
        unkeyed = choice.unkeyed_values(objects, [it.bindings or {} for it in clips]) if is_many else None
        written, paths = export_clips(objects, clips, settings, unkeyed), {it.path for it in clips}
        self.warn(written.warnings)
        first = f"{written.frames[0]} frames at {written.rates[0]:.4g} Hz"
        what = f"{len(clips)} clips" if clips[1:] else first
        others = f" and {counted(len(paths) - 1, 'other file')}" * (len(paths) > 1)
        self.tell(f'{what} written to "{clips[0].path.name}"{others}')

    def _many_clips(self, objects: list[Object], path: Path) -> list[ExportClip]:
        """The clips to write: those ticked or named, or else the finished ones with their files."""
        rig, titles = objects[0], {it.name: it.title for it in self.listed if it.use}
        chosen = list(titles) if self.listed else [it.name for it in self.actions]
        actions = choice.named_actions(rig, chosen) if chosen or self.listed else choice.finished_clips(rig)
        if not actions:
            raise ClipError(f'No clip of "{rig.name}" is chosen: tick one, or import or retarget one')
        own = choice.clip_names(actions)
        names = unique_names([titles.get(it.name) or name for it, name in zip(actions, own, strict=True)])
        is_pattern = CLIP in path.name
        if not is_pattern and (self.separate_files or (file_type(path) is FileType.BVH and actions[1:])):
            path = path.with_stem(path.stem + ENGINES[self.engine].joiner + CLIP)
        stems = unique_names(list(map(safe_name, names)))
        paths = [path.with_name(path.name.replace(CLIP, stem)) for stem in stems]
        return list(map(ExportClip, names, paths, (choice.bindings_in(it, objects) for it in actions)))

    def _follow_engine(self, keeps_given: bool) -> None:
        """Applies the engine's preset. With `keeps_given`, settings that the caller gave stay."""
        for name, value in ENGINES[self.engine].settings.items():
            if not (keeps_given and (self.is_set(name) or self.engine == "NONE")):
                setattr(self, name, value)


def _playing_clip(obj: Object, path: Path) -> ExportClip:
    name = choice.clip_name(choice.playing_action(obj) or Curves(obj).action)
    return ExportClip(name, path.with_name(path.name.replace(CLIP, safe_name(name))))


def _type_of(filepath: str) -> FileType | None:
    return next((kind for kind in FileType if filepath.lower().endswith(kind.value)), None)


class SUREFOOT_PT_export(SidebarPanel):
    bl_label = "Export"
    stage = Stage.EXPORT

    def draw_for(self, _obj: Object, layout: UILayout) -> None:
        row = layout.row(align=True)
        for kind, text in (("FBX", "FBX"), ("GLB", "glTF"), ("BVH", "BVH")):
            row.operator(SUREFOOT_OT_export.bl_idname, text=text).file_type = kind
        layout.label(text="All clips, for a game:")
        row = layout.row(align=True)
        for name in ("UNREAL", "UNITY", "GODOT"):
            row.operator(SUREFOOT_OT_export.bl_idname, text=ENGINES[name].label).engine = name


HOOKS = (MenuEntry(TOPBAR_MT_file_export, SUREFOOT_OT_export.bl_idname, "Surefoot Action (.fbx/.glb/.bvh)"),)
