"""What the user sees and scripts call: operators, panels and overlays, a module or folder to a job."""

import bpy

from ..scene import footprints as stored_footprints
from ..scene import stored
from ..scene.graph import stored as stored_graphs
from ..scene.markers import stored as stored_markers
from ..scene.retarget import stored as stored_maps
from . import (
    denoise,
    export,
    graph,
    inspection,
    legs,
    markers,
    physics,
    pins,
    prepare,
    reduce_keys,
    retarget,
    root_motion,
    sidebar,
    view_state,
)
from .feet import clean, contacts, footprints, layer, overlay, panels, points

# Panels appear in this order, which is the order of the work.
_CLASSES = (
    *markers.CLASSES,
    *sidebar.CLASSES,
    *legs.CLASSES,
    *prepare.CLASSES,
    *denoise.CLASSES,
    *reduce_keys.CLASSES,
    *clean.CLASSES,
    *contacts.CLASSES,
    *points.CLASSES,
    *layer.CLASSES,
    *panels.CLASSES,
    *footprints.CLASSES,
    *graph.CLASSES,
    *retarget.CLASSES,
    *pins.CLASSES,
    *physics.CLASSES,
    *root_motion.CLASSES,
    *export.CLASSES,
)
_HOOKS = (
    stored,
    stored_markers,
    stored_graphs,
    stored_maps,
    stored_footprints,
    view_state,
    inspection,
    overlay,
    *markers.HOOKS,
    *graph.HOOKS,
    *pins.HOOKS,
    *physics.HOOKS,
    *root_motion.HOOKS,
    export,
)


def register() -> None:
    for module in _HOOKS:
        module.register()
    for cls in _CLASSES:
        bpy.utils.register_class(cls)


def unregister() -> None:
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
    for module in reversed(_HOOKS):
        module.unregister()
