"""What the operators that work on a retarget's target have in common."""

from bpy.props import StringProperty
from bpy.types import Context, Object

from ...scene.context import chosen_object, is_in_scene
from ...scene.jobs.retarget.stored import retarget_record
from ...scene.stored import check_format
from ...solvers.errors import RigError
from ..framework.base import ObjectOperator, active_armature
from ..framework.selection import selected_armatures


class TargetOperator(ObjectOperator):
    """Works on the active armature, which needs no action."""

    bl_options = {"UNDO"}

    @classmethod
    def subject(cls, context: Context | None) -> Object:
        obj = active_armature(context)
        check_format(obj, retarget_record(obj))
        return obj


class WithSource:
    source: StringProperty(
        name="Source",
        description="The armature with the clip. By default the sidebar's, or else the other selected one",
        options={"SKIP_SAVE"},
    )

    def source_for(self, target: Object) -> Object:
        source = chosen_object(self.source, "name the armature that has the clip") or default_source(target)
        if source is None:
            raise RigError("There is no source: choose the armature that has the clip, or select it too")
        if source == target:
            raise RigError(
                f'"{target.name}" is both the source and the target: make the character active, '
                "and choose the armature that has the clip as the source"
            )
        if source.type != "ARMATURE":
            raise RigError(
                f'"{source.name}" is not an armature: choose the one that has the clip as the source'
            )
        check_format(source)
        return source


def default_source(target: Object) -> Object | None:
    chosen: Object | None = retarget_record(target).source
    others = other_selected(target)
    return chosen if is_in_scene(chosen) else others[0] if len(others) == 1 else None


def other_selected(target: Object) -> list[Object]:
    return [obj for obj in selected_armatures() if obj != target]
