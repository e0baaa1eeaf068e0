"""The layer's influence in the sidebar, and the way back to one action."""

from bpy.types import Object, UILayout

from ...scene.results import layers
from ...scene.results.results import assigned
from ...solvers.errors import ClipError
from ..framework.base import ArmatureOperator, check_editable


class SUREFOOT_OT_remove_layer(ArmatureOperator):
    """Take the correction's layer and its source out of the NLA, and assign the cleaned action instead"""

    bl_idname = "surefoot.remove_layer"
    bl_label = "Remove Layer"

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        check_editable(obj)
        if layers.find_layer(obj) is None:
            raise ClipError(f'"{obj.name}" plays no layer: use Clean Feet with As a Layer to make one')

    def run(self, obj: Object) -> None:
        layer = layers.find_layer(obj)
        assert layer is not None
        layers.remove_layer(obj, layer)
        self.tell({"INFO"}, f'"{assigned(obj).name}" assigned in place of the layer')


def draw_layer(layer: layers.Layer, layout: UILayout) -> None:
    row = layout.row(align=True)
    row.prop(layer.strip, "influence", text="Layer", slider=True)
    row.operator(SUREFOOT_OT_remove_layer.bl_idname, text="", icon="X")


CLASSES = (SUREFOOT_OT_remove_layer,)
