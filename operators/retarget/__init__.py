"""Retarget, its bone map and its panels."""

from ...scene.jobs.retarget import stored
from . import bone_map, panels, retarget

CLASSES = (*retarget.CLASSES, *bone_map.CLASSES, *panels.CLASSES)
HOOKS = (stored.RECORDS,)
