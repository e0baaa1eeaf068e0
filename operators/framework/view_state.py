"""The sidebar's state, which is not saved: the stage of the work that it shows, and its other choices."""

from enum import StrEnum
from typing import Any, cast

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import PropertyGroup, WindowManager

from ...scene.clip.analysis import sites_of
from ...scene.jobs.retarget.touches import BY_NAME
from ...scene.records import Records
from ...solvers.errors import SurefootError

PART_ITEMS = (
    ("FOOT", "Foot", "The heel and the ball"),
    ("HEEL", "Heel", "The heel alone"),
    ("BALL", "Ball", "The ball of the foot alone"),
)


class Stage(StrEnum):
    """A stage of the work. The sidebar shows the panels of one at a time: those that name it as `stage`."""

    CAPTURE = "CAPTURE"
    CLEAN = "CLEAN"
    CHARACTER = "CHARACTER"
    DIRECT = "DIRECT"
    PHYSICS = "PHYSICS"
    EXPORT = "EXPORT"


_TOOLTIPS = {
    Stage.CAPTURE: "Solve a take of markers onto a skeleton",
    Stage.CLEAN: "Prepare and denoise a clip, hold its feet still, and mirror, trim or retime it",
    Stage.CHARACTER: "Say which bone is which, and retarget clips onto the armature",
    Stage.DIRECT: "Make new motion from a library of clips, or steer a clip with footprints and pins",
    Stage.PHYSICS: "Check a clip against physics, fix its jumps, and export its forces",
    Stage.EXPORT: "Make loops and root motion, reduce keys, and write files",
}
STAGE_ITEMS = [(stage.value, stage.title(), _TOOLTIPS[stage]) for stage in Stage]


def _point_names(_state: Any, context: Any, _text: str) -> list[str]:
    try:
        return [site.name for site in sites_of(context.object)]
    except SurefootError:
        return []


def _touch_names(_state: Any, _context: Any, _text: str) -> list[str]:
    return list(BY_NAME)


class Visit(PropertyGroup):
    """An armature's position in its chain of actions, named after the armature.

    The actions are held by name, since a pointer would count as a use, and keep them from being replaced.
    """

    latest: StringProperty()  # The end of the chain, from which the user went back.
    compared: StringProperty()  # The result whose Before is shown, if it cannot be set aside.


class ViewState(PropertyGroup):
    stage: EnumProperty(name="Stage", description="The stage whose panels are shown", items=STAGE_ITEMS)
    visits: CollectionProperty(type=Visit)
    all_selected: BoolProperty(
        name="On All Selected",
        description="Let the buttons that work on one clip or take run on each of the selected ones",
    )
    show_footprints: BoolProperty(
        name="Draw Plants",
        description="Draw each plant in the viewport: green if it holds, red with a trail if it slides",
        default=True,
    )
    show_labels: BoolProperty(
        name="Labels", description="Write each marker's label beside it in the viewport"
    )
    show_misses: BoolProperty(
        name="Errors",
        description="Draw a line from each observed marker to where the skeleton has it, and the filled gaps",
        default=True,
    )
    show_plates: BoolProperty(
        name="Draw Plates",
        description="Draw the force plates' outlines, and each one's force at its centre of pressure",
        default=True,
    )
    part: EnumProperty(name="Part", description="What to plant or release", items=PART_ITEMS)
    point: StringProperty(
        name="Point", description="A hand, a knee or another point to plant or release", search=_point_names
    )
    touch: StringProperty(name="Touch", description="What to hold or let go", search=_touch_names)
    frame_start: IntProperty(name="Start", description="The first frame of the contact to edit", default=1)
    frame_end: IntProperty(name="End", description="The last frame of the contact to edit", default=1)


def view_state() -> Any:
    return cast(Any, bpy.context.window_manager).surefoot


RECORDS = Records((Visit, ViewState), {(WindowManager, "surefoot"): PointerProperty(type=ViewState)})
