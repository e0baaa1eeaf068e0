"""What all of Surefoot's panels have in common."""

import textwrap
from typing import Any

import bpy
from bpy.types import Context, Object, Panel, UILayout

from ...scene.fcurves.nla import clip_action
from ...scene.stored import record_of
from ...solvers.errors import SurefootError
from .base import active_armature

MAIN_BUTTON = 1.4  # The height of a panel's main button, in rows.


class SidebarPanel(Panel):
    """A panel in the Surefoot tab, shown for an armature unless it has another subject."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Surefoot"

    def subject(self, context: Context | None) -> Object:
        return active_armature(context)

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        raise NotImplementedError

    @classmethod
    def poll(cls, context: Context | None) -> bool:
        return bool(context and context.object and context.object.type == "ARMATURE")

    def draw(self, context: Context | None) -> None:
        assert self.layout is not None
        try:
            self.draw_for(self.subject(context), self.layout)
        except SurefootError as error:
            draw_note(self.layout, str(error), "INFO")


def draw_button(layout: UILayout, job: str, icon: Any) -> Any:
    """Returns its settings."""
    row = layout.row()
    row.scale_y = MAIN_BUTTON
    return row.operator(f"surefoot.{job}", icon=icon)


def draw_summary(layout: UILayout, obj: Object, *jobs: str) -> None:
    """The report of the assigned action, if one of these jobs made it."""
    if (action := clip_action(obj)) and record_of(action).job in jobs:
        draw_note(layout, record_of(action).summary)


def draw_note(layout: UILayout, text: str, icon: Any = "NONE") -> None:
    """A sentence, wrapped to the sidebar's width, since labels do not wrap."""
    region, preferences = bpy.context.region, bpy.context.preferences
    width = region.width / max(preferences.system.ui_scale, 1) if region and preferences else 280
    column = layout.column(align=True)
    column.scale_y = 0.8
    for number, line in enumerate(textwrap.wrap(text, max(16, int((width - 70) / 6.2)))):
        column.label(text=line, translate=False, icon="BLANK1" if number and icon != "NONE" else icon)
