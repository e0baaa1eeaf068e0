"""Clean Feet, and the switch between before and after."""

from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty
from bpy.types import Action, Context, Event, Object

from ...scene import results
from ...scene.clip import Clip, read_clip
from ...scene.contact_curves import read_contacts, write_contacts
from ...scene.context import shown_range
from ...scene.curves import assigned_action
from ...scene.frames import frames_between
from ...scene.legs import keep_legs
from ...scene.stored import record_of
from ...scene.writing import write_motion
from ...solvers import feet
from ...solvers.errors import ClipError
from ..base import ArmatureOperator
from . import reports

JOB = "clean_feet"
LAST_FRAME = 2**31 - 1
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


class SUREFOOT_OT_clean_feet(ArmatureOperator):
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
    strength: FloatProperty(
        name="Strength",
        description="How much of the correction to apply",
        default=DEFAULTS.strength,
        min=0,
        max=1,
        subtype="FACTOR",
    )
    use_range: BoolProperty(
        name="Frame Range", description="Change only some frames, easing in and out", options={"SKIP_SAVE"}
    )
    frame_start: IntProperty(name="Start", description="The first frame to clean", options={"SKIP_SAVE"})
    frame_end: IntProperty(name="End", description="The last frame to clean", options={"SKIP_SAVE"})

    def invoke(self, context: Context | None, _event: Event | None) -> set[Any]:
        if not self.is_set("use_range", "frame_start", "frame_end"):
            # Ready for the redo panel, should the range be turned on.
            self.use_range = False
            self.frame_start, self.frame_end = shown_range()
        return self.execute(context)

    def draw(self, _context: Context | None) -> None:
        layout = self.layout
        assert layout is not None
        layout.use_property_split, layout.use_property_decorate = True, False
        for name in ("correct_root", "floor", "floor_height", "strength", "use_range"):
            if name != "floor_height" or self.floor == feet.Floor.HEIGHT.value:
                layout.prop(self, name)
        column = layout.column(align=True)
        column.active = self.use_range
        column.prop(self, "frame_start")
        column.prop(self, "frame_end")

    def run(self, obj: Object) -> None:
        frame_range = self._frame_range()
        previous = _previous_result(obj, frame_range)
        with results.from_the_start(obj, previous):
            clip = read_clip(obj, record_of(results.action_in_hand(obj)).capture_rate, to_rekey=True)
            source = results.assigned(obj)
        with_contacts = previous if previous and results.has_own_contacts(previous) else source

        contacts = read_contacts(obj, with_contacts, clip.frames)
        contacts = contacts or feet.detect_contacts(clip.motion, clip.legs)
        span = frames_between(clip.frames, *frame_range) if frame_range else None
        settings = feet.Settings(
            self.correct_root, feet.Floor(self.floor), self.floor_height, self.strength, span
        )
        cleanup = feet.clean_feet(clip.motion, clip.legs, contacts, settings)

        level, summary = reports.cleaned(cleanup, clip)
        if cleanup.plants or previous:
            with results.new_result(obj, JOB, "clean", previous, frame_range) as draft:
                draft.rekeyed = write_motion(obj, cleanup.motion, clip.frames, read_as=clip.motion)
                write_contacts(obj, contacts, clip.frames)
                _store_plants(draft.record, cleanup, clip, summary)
            keep_legs(obj, clip.legs)
        self.report(level, summary)

    def _frame_range(self) -> tuple[int, int] | None:
        """A script that gives only one end means the clip's own for the other."""
        if not (self.use_range if self.is_set("use_range") else self.is_set("frame_start", "frame_end")):
            return None
        return (
            self.frame_start if self.is_set("frame_start") else -LAST_FRAME,
            self.frame_end if self.is_set("frame_end") else LAST_FRAME,
        )


def _previous_result(obj: Object, frame_range: results.FrameRange) -> Action | None:
    """The result that this run replaces, by starting again from its source."""
    result = results.unedited_result(obj, JOB)
    return result if result and results.range_of(result) == frame_range else None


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
