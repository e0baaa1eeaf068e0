"""What a target's own clip shows of it, where its rest pose does not stand.

Legs or a stance that came from the last result would stray further with each run.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

from bpy.types import Object

from ....solvers.animation import Motion, Skeleton
from ....solvers.character.model import Roles
from ...fcurves.curves import assigned_action
from ...stored import record_of
from .maps import keyed_poses, target_roles
from .sources import actions_for, playing


def own_roles(obj: Object, sources: Iterable[Object], job: str) -> Roles:
    """The `target_roles`. Legs that are a guess are not guessed from a result of this `job`."""
    with _playing_its_own(obj, job) if record_of(obj).is_guess else nullcontext():
        return target_roles(obj, sources)


def own_poses(obj: Object, skeleton: Skeleton, job: str) -> Motion | None:
    with _playing_its_own(obj, job):
        return keyed_poses(obj, skeleton)


def _playing_its_own(obj: Object, job: str) -> AbstractContextManager[None]:
    """If this `job` made the assigned action, plays one that it did not, if there is any."""
    if (action := assigned_action(obj)) and record_of(action).job == job:
        for own in (it for it in actions_for(obj, job) if record_of(it).job != job):
            return playing(obj, own)
    return nullcontext()
