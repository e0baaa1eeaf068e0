"""Clean Feet, and the switch between before and after."""

from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import Action, Context, Object

from ...scene import results
from ...scene.clip import Clip, read_clip, write_clip
from ...scene.contact_curves import read_contacts, write_contacts
from ...scene.curves import assigned_action
from ...scene.ground import ground_named
from ...scene.legs import keep_legs
from ...scene.stored import record_of
from ...solvers import feet
from ...solvers.errors import ClipError
from ..base import ArmatureOperator
from ..frame_range import FrameRangeOperator
from . import reports

JOB = "clean_feet"
DEFAULTS = feet.Settings()
FLOOR_ITEMS = (
    (
        feet.Floor.OWN.value,
        "Clip's Own",
        "Level the plants at the height that the clip has them. Stairs stay",
    ),
    (feet.Floor.HEIGHT.value, "Given Height", "Level the plants, with the lowest at a height in the world"),
    (feet.Floor.NONE.value, "None", "Leave each plant at its own height, as on a slope or rough ground"),
)


class SUREFOOT_OT_clean_feet(FrameRangeOperator):
    """Hold planted feet still, in a new action. Contacts are detected if the action has none"""

    bl_idname = f"surefoot.{JOB}"
    bl_label = "Clean Feet"

    correct_root: BoolProperty(
        name="Correct Root",
        description="Take drift out of the root's path. Turn it off for a game clip whose path must stay",
        default=DEFAULTS.correct_root,
    )
    floor: EnumProperty(
        name="Floor", description="What the feet stand on", items=FLOOR_ITEMS, default=DEFAULTS.floor.value
    )
    floor_height: FloatProperty(
        name="Height", description="The floor's Z in the world", default=DEFAULTS.floor_height, unit="LENGTH"
    )
    ground: StringProperty(
        name="Ground", description="A mesh for the feet to land on, in place of a level floor"
    )
    strength: FloatProperty(
        name="Strength",
        description="How much of the correction to apply",
        default=DEFAULTS.strength,
        min=0,
        max=1,
        subtype="FACTOR",
    )

    def draw(self, _context: Context | None) -> None:
        layout = self.layout
        assert layout is not None
        layout.use_property_split, layout.use_property_decorate = True, False
        for name in ("correct_root", "floor", "floor_height", "strength"):
            if name != "floor_height" or self.floor == feet.Floor.HEIGHT.value:
                layout.prop(self, name)
        self.draw_range(layout)

    def run(self, obj: Object) -> None:
        frame_range = self.frame_range()
        previous = self.previous_result(obj, JOB)
        with results.from_the_start(obj, previous):
            clip = read_clip(obj, record_of(results.action_in_hand(obj)).capture_rate, to_rekey=True)
            source = results.assigned(obj)
        with_contacts = previous if previous and results.has_own_contacts(previous) else source

        contacts = read_contacts(obj, with_contacts, clip.frames)
        contacts = contacts or feet.detect_contacts(clip.motion, clip.legs)
        span = self.span(clip.frames)
        settings = feet.Settings(
            self.correct_root,
            feet.Floor(self.floor),
            self.floor_height,
            self.strength,
            span,
            ground=ground_named(self.ground, clip) if self.ground else None,
        )
        cleanup = feet.clean_feet(clip.motion, clip.legs, contacts, settings)

        level, summary = reports.cleaned(cleanup, clip)
        if cleanup.plants or previous:
            with results.new_result(obj, JOB, "clean", previous, frame_range) as draft:
                draft.rekeyed = write_clip(obj, clip, cleanup.motion, span)
                write_contacts(obj, contacts, clip.frames)
                _store_plants(draft.record, cleanup, clip, summary)
            keep_legs(obj, clip.legs)
        self.report(level, summary)


def _store_plants(record: Any, cleanup: feet.Cleanup, clip: Clip, summary: str) -> None:
    record.summary = summary
    for plant in cleanup.plants:
        stored = record.plants.add()
        stored.name = plant.limb
        stored.first, stored.last = clip.frames[[plant.frames[0], plant.frames[-1]]]
        for figure in ("slide_before", "slide_after", "miss", "holds"):
            setattr(stored, figure, getattr(plant, figure))


def cleaned_action(obj: Object) -> Action | None:
    """The result of Clean Feet that is assigned, or that is set aside to show its source."""
    action = results.action_in_hand(obj) if assigned_action(obj) else None
    return action if action and record_of(action).job == JOB else None


class SUREFOOT_OT_compare(ArmatureOperator):
    """Play the clip as it was before Clean Feet, or after"""

    bl_idname = "surefoot.compare"
    bl_label = "Before / After"
    bl_options = {"UNDO"}

    before: BoolProperty(
        name="Before", description="Assign the source, and not the result", options={"SKIP_SAVE"}
    )

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        result = cleaned_action(obj)
        if result is None:
            raise ClipError("There is nothing to compare yet: press Clean Feet first")
        if record_of(result).source is None:
            raise ClipError(f'The source of "{result.name}" was deleted: import it again to compare')

    def run(self, obj: Object) -> None:
        result = results.action_in_hand(obj)
        wanted = record_of(result).source if self.before else result
        if results.missed_a_renaming(obj, wanted):
            raise ClipError(f'"{wanted.name}" keys bones by their old names: rename them back to compare')
        (results.show_source if self.before else results.show_result)(obj, result)


CLASSES = (SUREFOOT_OT_clean_feet, SUREFOOT_OT_compare)
