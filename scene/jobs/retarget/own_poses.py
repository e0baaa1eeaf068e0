"""The poses that show how a target stands, where its rest pose does not."""

from bpy.types import Object

from ....solvers.animation import Motion, Skeleton
from ...fcurves.curves import assigned_action
from ...stored import record_of
from .maps import keyed_poses
from .sources import actions_for, playing


def own_poses(obj: Object, skeleton: Skeleton, job: str) -> Motion | None:
    """Poses of the assigned action or, if this `job` made that, of one that it did not.

    A stance that came from the last result would stray further with each run.
    """
    action = assigned_action(obj)
    if action and record_of(action).job == job:
        for own in (it for it in actions_for(obj, job) if record_of(it).job != job):
            with playing(obj, own):
                return keyed_poses(obj, skeleton)
    return keyed_poses(obj, skeleton)
