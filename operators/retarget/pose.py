"""Editing the retarget pose, and the panel of all adjustments."""

from bpy.types import Object, UILayout

from ...scene.jobs.retarget import poses
from ...scene.jobs.retarget.maps import about, target_roles
from ...scene.jobs.retarget.stored import retarget_record
from ...scene.jobs.retarget.stored_adjustments import store_pose
from ...scene.jobs.retarget.targets import Target, read_target
from ...solvers.errors import RigError
from ..framework.base import check_not_tweaking
from ..framework.panel import draw_note, draw_props
from ..framework.words import counted
from .panels import HumanoidPanel
from .retarget import TargetOperator


def _target(obj: Object) -> Target:
    with about(obj):
        return read_target(obj, target_roles(obj, []))


class SUREFOOT_OT_edit_retarget_pose(TargetOperator):
    """Show the pose that the character takes when the source stands in a T, to correct it in Pose Mode"""

    bl_idname = f"surefoot.{poses.POSING}"
    bl_label = "Edit Retarget Pose"

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        check_not_tweaking(obj)
        if poses.pose_action(obj):
            raise RigError("The retarget pose is shown already: press Apply to keep it")

    def run(self, obj: Object) -> None:
        poses.show_pose(_target(obj))
        self.tell("Rotate bones in Pose Mode, and then press Apply")


class SUREFOOT_OT_apply_retarget_pose(TargetOperator):
    """Keep the pose that is shown as the retarget pose, and go back to the clip"""

    bl_idname = "surefoot.apply_retarget_pose"
    bl_label = "Apply"

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        if not poses.pose_action(obj):
            raise RigError("The retarget pose is not shown: press Edit Retarget Pose first")

    def run(self, obj: Object) -> None:
        count = poses.keep_pose(_target(obj))
        poses.hide_pose(obj)
        self.tell(f"The retarget pose has {counted(count, 'bone')} off the T-pose; press Retarget to use it")


class SUREFOOT_OT_reset_retarget_pose(TargetOperator):
    """Make the retarget pose the plain T-pose again"""

    bl_idname = "surefoot.reset_retarget_pose"
    bl_label = "Reset"

    def run(self, obj: Object) -> None:
        store_pose(retarget_record(obj).adjustments, {})
        poses.hide_pose(obj)
        self.tell("The retarget pose is the T-pose")


class SUREFOOT_PT_adjustments(HumanoidPanel):
    bl_label = "Adjust"

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        stored, row = retarget_record(obj).adjustments, layout.row(align=True)
        if is_shown := poses.pose_action(obj) is not None:
            row.operator(SUREFOOT_OT_apply_retarget_pose.bl_idname, icon="CHECKMARK")
        else:
            row.operator(SUREFOOT_OT_edit_retarget_pose.bl_idname, icon="ARMATURE_DATA")
        if is_shown or stored.pose:
            row.operator(SUREFOOT_OT_reset_retarget_pose.bl_idname, text="", icon="LOOP_BACK")
        if is_shown:
            draw_note(
                layout, "Rotate bones in Pose Mode, and press Apply before you change the frame.", "INFO"
            )
        draw_props(layout.column(align=True), stored, "stride", "arm_spacing")
        draw_props(layout.column(align=True), stored, "shoulders_up", "shoulders_forward")
        draw_props(layout.column(), stored, "head", "hips", "relax_hands")
