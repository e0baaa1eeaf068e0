"""Retarget, its bone map and its panels."""

from . import bone_map, panels, retarget

CLASSES = (*retarget.CLASSES, *bone_map.CLASSES, *panels.CLASSES)
