"""The base class of Surefoot's panels, and their widgets: settings, main buttons and notes."""

import re
import textwrap
from collections.abc import Iterable
from typing import Any, ClassVar

import bpy
from bpy.types import Context, Object, Operator, Panel, UILayout

from ...scene.context import current_scene
from ...solvers.errors import SurefootError
from .base import active_armature
from .view_state import Stage, view_state

MAIN_BUTTON = 1.4  # The height of a panel's main button, in rows.
EDITED_FRAMES = "frame_start", "frame_end"
NO_BREAK = "\N{NO-BREAK SPACE}"


class SidebarPanel(Panel):
    """A panel of the Surefoot tab. It is shown in its `stage`, and by default for an armature."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Surefoot"
    stage: ClassVar[Stage | None] = None  # With none it is in every stage, or in that of its parent.

    def subject(self, context: Context | None) -> Object:
        """The object to draw for. If it raises, the panel shows the message."""
        return active_armature(context)

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        raise NotImplementedError

    @classmethod
    def applies_to(cls, obj: Object | None) -> bool:
        """Whether the panel is shown while this is the active object."""
        return obj is not None and obj.type == "ARMATURE"

    @classmethod
    def poll(cls, context: Context | None) -> bool:
        return cls.stage in (None, view_state().stage) and cls.applies_to(context.object if context else None)

    def draw(self, context: Context | None) -> None:
        assert self.layout is not None
        try:
            self.draw_for(self.subject(context), self.layout)
        except SurefootError as error:
            draw_note(self.layout, str(error), "INFO")


def draw_props(layout: UILayout, owner: Any, *names: str) -> None:
    for name in names:
        layout.prop(owner, name)


def draw_button(layout: UILayout, job: str, icon: Any) -> Any:
    """Draws a job's main button, and returns its operator settings."""
    row = layout.row()
    row.scale_y = MAIN_BUTTON
    return row.operator(f"surefoot.{job}", icon=icon)


def draw_edited_frames(layout: UILayout) -> UILayout:
    """Draws the frames of a contact to edit, each with a button for the current one. Returns their column."""
    column = layout.column(align=True)
    for end in EDITED_FRAMES:
        row = column.row(align=True)
        row.prop(view_state(), end)
        now = row.operator("wm.context_set_int", text="", icon="TIME")
        now.data_path, now.value = f"window_manager.surefoot.{end}", current_scene().frame_current
    return column


def draw_edits(row: UILayout, operators: Iterable[type[Operator]], **settings: str) -> None:
    """Draws buttons that edit a contact, with these settings and the sidebar's frames."""
    frames = {name: getattr(view_state(), name) for name in EDITED_FRAMES}
    for operator in operators:
        edit = row.operator(operator.bl_idname)
        for name, value in (settings | frames).items():
            setattr(edit, name, value)


def sidebar_width() -> float:
    """Returns the width of the region that is being drawn, in pixels at an interface scale of 1."""
    region, preferences = bpy.context.region, bpy.context.preferences
    return region.width / max(preferences.system.ui_scale, 1) if region and preferences else 280


def draw_note(layout: UILayout, text: str, icon: Any = "NONE") -> None:
    """Draws text wrapped to the sidebar's width, which labels do not do."""
    column = layout.column(align=True)
    column.scale_y = 0.8
    # A figure stays on one line with its unit.
    text = re.sub(r"(?<=\d) (?=(mm|m|s|Hz|kg)\b)", NO_BREAK, text)
    room = sidebar_width() - (50 if icon == "NONE" else 70)
    for number, wrapped in enumerate(textwrap.wrap(text, max(16, int(room / 6.2)))):
        line = wrapped.replace(NO_BREAK, " ")
        column.label(text=line, translate=False, icon="BLANK1" if number and icon != "NONE" else icon)
