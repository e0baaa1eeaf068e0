"""Retarget, its bone map and its panels."""

from ...scene.jobs.retarget import stored
from . import bone_map, panels, pose, retarget, touches

MODULES = (retarget, bone_map, panels, pose, touches)
HOOKS = (stored.RECORDS,)
