"""Extract Root Motion, In Place, Restore Travel and Add Root Bone."""

from dataclasses import replace
from typing import Any

import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty
from bpy.types import Object

from ..scene.context import scene_unit
from ..scene.fcurves.travel_curves import remove_travel, write_travel
from ..scene.jobs.root_motion.bones import add_root_bone, read_root_bones
from ..scene.jobs.root_motion.figures import RootMotionClip, checked_keys, reading_source, root_motion_result
from ..scene.results import results
from ..scene.rig import rest_values, skins
from ..scene.rig.armature import read_skeleton
from ..scene.rig.character import read_character
from ..scene.stored import record_of
from ..solvers.animation import Motion, Travel
from ..solvers.contacts.comparison import compare
from ..solvers.errors import RigError
from ..solvers.jobs import root_motion
from ..solvers.jobs.root_motion import Bearer, Height, PathSettings, TravellingFigure
from .framework.base import ObjectOperator
from .framework.measures import describe, stretches
from .framework.selection import ArmatureJob
from .framework.words import counted

DEFAULTS = PathSettings()
TO_ITEMS = (
    ("AUTO", "Automatic", "The root bone if the rig has one above the hips, or else the object"),
    ("ROOT", "Root Bone", "The topmost bone above the hips"),
    ("OBJECT", "Object", "The armature's object"),
)
HEIGHT_ITEMS = (
    (Height.FLOOR.value, "None", "Travel is level. All rising and falling stays in the hips"),
    (Height.GROUND.value, "Stairs", "Climbing stairs and slopes is travel. Jumps stay in the hips"),
    (Height.JUMPS.value, "Stairs and Jumps", "Leaving the ground is travel too"),
)
HEIGHT = EnumProperty(
    name="Vertical Travel",
    description="Which changes of height count as travel",
    items=HEIGHT_ITEMS,
    default=DEFAULTS.height.value,
)
SMOOTHING = FloatProperty(
    name="Steadying",
    description="Steadies the path and the heading. Lower it for sharp starts and stops; 0 follows the hips",
    default=DEFAULTS.smoothing,
    min=0,
    max=2,
    subtype="TIME_ABSOLUTE",
    unit="TIME_ABSOLUTE",
)


class SUREFOOT_OT_extract_root_motion(ArmatureJob):
    """Move travel and heading to the root bone or the object, in a new action. The pose stays as it is"""

    bl_idname = f"surefoot.{rest_values.EXTRACT}"
    bl_label = "Extract Root Motion"

    to: EnumProperty(name="Onto", description="What gets the travel", items=TO_ITEMS)
    height: HEIGHT
    smoothing: SMOOTHING

    def run(self, obj: Object) -> None:
        previous = results.unedited_result(obj, rest_values.EXTRACT)
        with reading_source(obj, previous) as clip:
            figure, root = clip.figure, clip.figure.bones.root
            if self.to == "ROOT" and not root:
                raise RigError(
                    f'"{obj.name}" has no root bone: press Add Root Bone, or extract to the object'
                )
            bearer = Bearer.ROOT if root and self.to != "OBJECT" else Bearer.OBJECT
            keyed, travel = root_motion.extract(figure, bearer, _settings(self))
            keys = checked_keys(obj, clip, replace(figure, keyed=keyed))
            loose = skins.loose_skins(obj) if bearer is Bearer.OBJECT else []
        summary = f"{_travel_in_words(clip, travel)} moved to {_bearer_name(figure, bearer)}"
        summary += f"; {counted(len(loose), 'skin')} parented to it" if loose else ""
        summary += _measured(clip, figure.body, keys.body)
        skins.adopt(obj, loose)
        with root_motion_result(obj, rest_values.EXTRACT, "root motion", previous, clip, keys, summary):
            self.tell(summary)


class SUREFOOT_OT_in_place(ArmatureJob):
    """Take the travel out, as if on a treadmill, in a new action that remembers it"""

    bl_idname = f"surefoot.{rest_values.IN_PLACE}"
    bl_label = "In Place"

    keep_turning: BoolProperty(
        name="Keep Turning",
        description="Turn on the spot. Off, the body faces as its rest pose does",
        default=True,
    )
    height: HEIGHT
    smoothing: SMOOTHING

    def run(self, obj: Object) -> None:
        previous = results.unedited_result(obj, rest_values.IN_PLACE)
        with reading_source(obj, previous) as clip:
            # What an earlier run took out is put back first, so that the new action remembers all of it.
            figure = root_motion.with_travel(clip.figure, *clip.taken) if clip.taken else clip.figure
            found = root_motion.travel_of(figure, _settings(self), with_yaw=not self.keep_turning)
            keys = checked_keys(obj, clip, root_motion.without_travel(figure, *found) if found else figure)
        summary = "The clip is in place already"
        if found:
            summary = f"{_travel_in_words(clip, found[1])} taken out of {_bearer_name(figure, found[0])}"
            if found[1].is_constant:
                summary = "The body has no travel, and was only put on its spot"
            summary += _measured(clip, figure.body, found[1].of(keys.body))
        if found or previous:
            with root_motion_result(obj, rest_values.IN_PLACE, "in place", previous, clip, keys, summary):
                record_of(results.assigned(obj)).ground = ""
                remove_travel(obj)
                if found:
                    write_travel(obj, *found, clip.frames, clip.spaces.space)
        self.tell(summary)


class SUREFOOT_OT_restore_travel(ArmatureJob):
    """Give back what In Place took out or, if it took nothing, bake root motion into the hips"""

    bl_idname = f"surefoot.{rest_values.RESTORE}"
    bl_label = "Restore Travel"

    def run(self, obj: Object) -> None:
        with reading_source(obj, None) as clip:
            figure = clip.figure
            if clip.taken:
                result = root_motion.with_travel(figure, *clip.taken)
                summary = f"{_travel_in_words(clip, clip.taken[1])} given back to "
                summary += _bearer_name(figure, clip.taken[0])
            elif root_motion.bears_travel(figure):
                result = replace(figure, keyed=root_motion.into_hips(figure))
                summary = f"The root motion of {counted(len(clip.frames), 'frame')} baked into the hips"
            else:
                self.tell("There is no root motion, and no travel was taken out")
                return
            keys = checked_keys(obj, clip, result)
        summary += _measured(clip, result.body, keys.body)
        with root_motion_result(obj, rest_values.RESTORE, "travel", None, clip, keys, summary):
            remove_travel(obj)
            self.tell(summary)


class SUREFOOT_OT_add_root_bone(ObjectOperator):
    """Add a bone at the armature's origin that carries all the others. Every action plays as before"""

    bl_idname = "surefoot.add_root_bone"
    bl_label = "Add Root Bone"

    def run(self, obj: Object) -> None:
        _, bones = read_root_bones(obj, read_character(obj, read_skeleton(obj))[1].legs)
        if bones.root:
            self.tell(f'"{bones.root}" is the root bone already')
        else:
            self.tell(f'"{add_root_bone(obj)}" added above {counted(len(bones.branches), "bone")}')


def _settings(operator: Any) -> PathSettings:
    return PathSettings(Height(operator.height), operator.smoothing)


def _bearer_name(figure: TravellingFigure, bearer: Bearer) -> str:
    if bearer is Bearer.ROOT and figure.bones.root:
        return f'"{figure.bones.root}"'
    return "the object" if bearer is Bearer.OBJECT else "the hips"


def _measured(clip: RootMotionClip, before: Motion, after: Motion) -> str:
    """Compares two bodies over the ground, as remarks to append to a report. Raises on any harm."""
    comparison = compare(before, after, clip.geometry)
    if comparison.harms:
        where = stretches([harm.frames for harm in comparison.harms], clip.frames)
        raise RigError(
            f"The new keys would not keep the pose on {where}: apply the rig's scale, and try again"
        )
    return "".join(f"; {remark}" for remark in describe(comparison, clip.frames))


def _travel_in_words(clip: RootMotionClip, travel: Travel) -> str:
    to_metres = clip.sizing.factor * scene_unit()
    distance = root_motion.distance_of(clip.figure, travel) * to_metres
    turning = np.degrees(np.ptp(travel.yaws))
    return f"{distance:.2f} m of travel" + (f" and {turning:.0f}° of turning" if turning >= 0.5 else "")


HOOKS = (rest_values.RECORDS, rest_values)
