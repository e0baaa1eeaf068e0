"""Retarget, its bone map and its panels."""

from ...scene.jobs.retarget import stored
from . import bone_map, panels, retarget

MODULES = (retarget, bone_map, panels)
HOOKS = (stored.RECORDS,)
