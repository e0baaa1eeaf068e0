"""Clean Feet, Add Travel and Remove Layer."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import Action, Object, UILayout

from ...scene.clip.analysis import read_analysed_clip, write_repeating_contacts
from ...scene.clip.clips import Clip, write_clip
from ...scene.clip.ground import ground_named, ground_walked
from ...scene.context import current_scene
from ...scene.fcurves.contact_curves import read_contacts
from ...scene.fcurves.curves import Curves
from ...scene.fcurves.cycles import cycle_of_bones, repeat_all, stop_repeating
from ...scene.fcurves.nla import clip_action, uses_nla
from ...scene.fcurves.travel_curves import remove_travel
from ...scene.results import layers, results
from ...scene.rig.character import keep_character
from ...scene.rig.skins import read_skin
from ...scene.stored import record_of
from ...solvers.contacts import Contacts
from ...solvers.contacts.lock.clip import with_travel
from ...solvers.errors import ClipError, RigError
from ...solvers.jobs import footskate
from ...solvers.jobs.footskate import Floor, Trust
from ...solvers.maths.vectors import Floats
from ..framework.base import ObjectOperator
from ..framework.frame_range import FrameRangeOperator
from ..framework.selection import ArmatureJob
from . import reports

JOB, TRAVEL_JOB = "clean_feet", "add_travel"
DEFAULTS = footskate.LockSettings()
FLOOR_ITEMS = (
    (Floor.OWN.value, "Clip's Own", "Level the plants at the height that the clip has them. Stairs stay"),
    (Floor.HEIGHT.value, "Given Height", "Level the plants, with the lowest at a height in the world"),
    (Floor.NONE.value, "None", "Leave each plant at its own height, as on a slope or rough ground"),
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
        name="Floor Height",
        description="The floor's Z in the world",
        default=DEFAULTS.floor_height,
        unit="LENGTH",
    )
    level_floor: BoolProperty(
        name="Level Floor",
        description="The floor has no stairs, so every difference in the plants' heights is an error",
        default=DEFAULTS.is_level,
    )
    ground: StringProperty(
        name="Ground",
        description="A mesh for the feet to land on, in place of a level floor",
        options={"SKIP_SAVE"},
    )
    strength: FloatProperty(
        name="Strength",
        description="How much of the correction to apply",
        default=DEFAULTS.strength,
        min=0,
        max=1,
        subtype="FACTOR",
    )
    as_layer: BoolProperty(
        name="As a Layer",
        description="Put the source in the NLA, under a correction whose influence can be keyed",
        options={"SKIP_SAVE"},
    )

    def opened(self, obj: Object) -> AbstractContextManager[None]:
        """Assigns the clip, unless it plays as a layer, which `run` opens. Refuses a layer over the NLA."""
        if layers.find_layer(obj):
            return nullcontext()
        if self.as_layer and uses_nla(obj):
            raise ClipError(
                f'"{obj.name}" is posed by its NLA already: turn As a Layer off, and push the result down'
            )
        return super().opened(obj)

    def draw_settings(self, layout: UILayout) -> None:
        layout.prop(self, "correct_root")
        layout.prop_search(self, "ground", current_scene(), "objects")
        floor = Floor(self.floor)
        shown = {"floor_height": floor is Floor.HEIGHT, "level_floor": floor is not Floor.NONE}
        for name in ("floor", "floor_height", "level_floor", "strength", "as_layer"):
            if shown.get(name, True):
                layout.prop(self, name)

    def run(self, obj: Object) -> None:
        layer = layers.find_layer(obj)
        self.as_layer = self.given("as_layer", layer is not None)
        with layers.opened(obj, layer):
            frames, report = self._clean(obj)
        if self.as_layer and cleaned_action(obj):
            layers.write_layer(obj, frames, layer)
        elif layer:
            layers.remove_layer(obj, layer)
        self.tell(*report)

    def _clean(self, obj: Object) -> tuple[Floats, reports.Report]:
        """Locks the feet of the assigned action, writes the result, and returns its frames and report."""
        previous = self.previous_result(obj, JOB)
        clip, analysis, contacts, trust = read_input(obj, previous)
        self.ground = self.ground if self.is_set("ground") else self._usual_ground(obj, previous, clip)
        span, ground = self.span(clip.frames), ground_named(self.ground, clip) if self.ground else None
        correct_root = self.correct_root and bool(clip.character.pelvis)  # Or the trunk would be left behind.
        floor, is_level = Floor(self.floor), self.level_floor
        settings = footskate.LockSettings(
            correct_root, floor, self.floor_height, self.strength, span, ground=ground, is_level=is_level
        )
        settings = footskate.resolve_settings(analysis, contacts, settings)
        cleanup = footskate.clean_clip(analysis, contacts, settings, trust)
        cleanup = footskate.with_skin_kept(cleanup, analysis, clip.character, read_skin(obj), settings)
        is_eased = span is not None or self.strength < 1
        if not is_eased:
            reports.check_useful(cleanup, clip)

        remarks = reports.recognised(cleanup, clip, analysis, settings)
        report = reports.cleaned(cleanup, clip, remarks, is_eased)
        if cleanup.plants or previous:
            with results.new_result(obj, JOB, "clean", previous, self.frame_range()) as draft:
                draft.rekeyed = write_clip(obj, clip, cleanup.motion, span)
                if analysis.is_carried:
                    stop_repeating(draft.rekeyed)
                draft.record.ground = self.ground
                write_repeating_contacts(obj, cleanup.contacts, clip.frames)
                _store_plants(draft.record, cleanup, clip, report.text)
            keep_character(obj, clip.legs)
        return clip.frames, report

    def _usual_ground(self, obj: Object, previous: Action | None, clip: Clip) -> str:
        """The default ground's name: that of the `previous` result, or of the mesh that the clip walks on.

        The latter counts only with the clip's own floor.
        """
        action = results.current_action(obj)
        name: str = record_of(action).ground
        if previous:
            return name if name in current_scene().objects else ""
        is_on_it = self.floor == Floor.OWN.value and ground_walked(action, clip.motion, clip.legs)
        return name if is_on_it else ""


class SUREFOOT_OT_add_travel(ArmatureJob):
    """Make a clip that walks in place go forward at its feet's pace, with still plants, in a new action"""

    bl_idname = f"surefoot.{TRAVEL_JOB}"
    bl_label = "Add Travel"

    def run(self, obj: Object) -> None:
        previous = results.unedited_result(obj, TRAVEL_JOB)
        clip, analysis, contacts, trust = read_input(obj, previous, as_shown=True)
        if not clip.character.pelvis:
            raise RigError("No bone carries both the legs and the trunk: parent them to a bone at the hips")
        settings = footskate.resolve_settings(analysis, contacts, DEFAULTS)
        cleanup = footskate.clean_clip(analysis, contacts, settings, trust)

        report = reports.travelled(cleanup, clip)
        if cleanup.in_place:
            with results.new_result(obj, TRAVEL_JOB, "travel", previous) as draft:
                written = write_clip(obj, clip, with_travel(cleanup))
                repeat_all(written if cycle_of_bones(Curves(obj)) else ())
                write_repeating_contacts(obj, cleanup.contacts, clip.frames)
                remove_travel(obj)
                _store_plants(draft.record, cleanup, clip, report.text)
            keep_character(obj, clip.legs)
        self.tell(*report)


class SUREFOOT_OT_remove_layer(ObjectOperator):
    """Take the correction's layer and its source out of the NLA, and assign the cleaned action instead"""

    bl_idname = "surefoot.remove_layer"
    bl_label = "Remove Layer"

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        if layers.find_layer(obj) is None:
            raise ClipError(f'"{obj.name}" plays no layer: use Clean Feet with As a Layer to make one')

    def run(self, obj: Object) -> None:
        layer = layers.find_layer(obj)
        assert layer is not None
        layers.remove_layer(obj, layer)
        self.tell(f'"{results.assigned(obj).name}" assigned in place of the layer')


def read_input(
    obj: Object, previous: Action | None, as_shown: bool = False
) -> tuple[Clip, footskate.ClipAnalysis, Contacts, Trust]:
    """Reads and analyses a job's input, and returns it with its contacts and how far to trust those.

    The input is the assigned action, or the source of the `previous` result.
    """
    with results.from_the_start(obj, previous) as start:
        clip, analysis = read_analysed_clip(obj, start.rate, True, as_shown)
    known = read_contacts(obj, start.with_contacts, clip.frames)
    trust = Trust.STATED if results.has_own_contacts(start.with_contacts) else Trust.STORED
    return clip, analysis, footskate.find_contacts(analysis, known), trust if known else Trust.GUESSED


def _store_plants(record: Any, cleanup: footskate.Cleanup, clip: Clip, summary: str) -> None:
    record.summary = summary
    for plant in cleanup.plants:
        stored = record.plants.add()
        stored.name = plant.limb
        stored.first, stored.last = clip.frames[[plant.frames[0], plant.frames[-1]]]
        for figure in ("slide_before", "slide_after", "miss", "holds"):
            setattr(stored, figure, getattr(plant, figure))


def cleaned_action(obj: Object) -> Action | None:
    """The result of Clean Feet that is assigned, or that is set aside to show its source."""
    action = results.current_action(obj) if clip_action(obj) else None
    return action if action and record_of(action).job == JOB else None


def plants_of(result: Action) -> list[Any]:
    """The plants that Clean Feet or Add Travel stored, worst first."""
    return list(record_of(result).plants) if record_of(result).job in (JOB, TRAVEL_JOB) else []


def failed_plants(result: Action) -> list[Any]:
    return [plant for plant in plants_of(result) if not plant.holds]
