"""Reads one clip for one target, and runs the solver that suits them."""

from collections.abc import Sequence
from typing import NamedTuple

from bpy.types import Action, Object

from ...scene.clip.ground import ground_walked
from ...scene.jobs.retarget.maps import about, mapped_character, source_roles
from ...scene.jobs.retarget.sources import RetargetClip, playing, read_source
from ...scene.jobs.retarget.stored import retarget_record
from ...scene.jobs.retarget.stored_adjustments import read_adjustments
from ...scene.jobs.retarget.targets import Target
from ...scene.results import results
from ...scene.rig.skins import read_skin
from ...solvers.character.model import Roles
from ...solvers.contacts.lock.settings import Ground, Trust
from ...solvers.errors import RigError
from ...solvers.jobs.retarget import QuadrupedTarget, Request, retarget, retarget_quadruped, retarget_together
from ...solvers.progress import Steps
from ..framework.base import check_not_tweaking
from .reports import Transfer


class RetargetJob(NamedTuple):
    source: Object
    target: Target
    clip: RetargetClip
    roles: Roles
    ground: Ground | None
    trust: Trust


def read_job(source: Object, action: Action, target: Target, keep_ground: bool) -> RetargetJob:
    check_not_tweaking(source)
    with about(source), playing(source, action):
        roles = source_roles(source, target.obj, isinstance(target.character, QuadrupedTarget))
        clip = read_source(source, action, roles, target.obj, target.character.rest.skeleton)
        legs = mapped_character(clip.motion.skeleton, roles).legs
        ground = ground_walked(action, clip.motion, legs) if keep_ground else None
    trust = Trust.STATED if clip.contacts and results.has_own_contacts(action) else Trust.STORED
    return RetargetJob(source, target, clip, roles, ground, trust)


def retargeted(job: RetargetJob) -> Steps[Transfer]:
    clip, character = job.clip, job.target.character
    yield 0
    with about(job.source):
        if isinstance(character, QuadrupedTarget):
            result = retarget_quadruped(
                clip.motion, job.roles, clip.contacts, character, job.ground, job.trust
            )
        else:
            result = yield from retarget(_request(job))
    return Transfer(clip, result, job.ground is not None)


def retargeted_together(jobs: Sequence[RetargetJob]) -> Steps[list[Transfer]]:
    done = yield from retarget_together([_request(job) for job in jobs], [job.clip.frames for job in jobs])
    return [Transfer(job.clip, it, job.ground is not None) for job, it in zip(jobs, done, strict=True)]


def _request(job: RetargetJob) -> Request:
    source, target, clip, roles, ground, trust = job
    if isinstance(target.character, QuadrupedTarget):
        raise RigError(f'"{target.obj.name}" is a quadruped, and cannot have a partner: retarget it alone')
    adjustments, skin = read_adjustments(retarget_record(target.obj).adjustments), read_skin(source)
    own = skin if len(skin.points) else None
    return Request(
        clip.motion, roles, target.character, clip.contacts, trust, ground, own, clip.touches, adjustments
    )
