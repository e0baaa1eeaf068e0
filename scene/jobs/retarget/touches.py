"""A result's touches, as curves that the user may edit before retargeting again."""

from bpy.types import Action, Object

from ....solvers.contacts import ContactPoint, Contacts
from ....solvers.contacts.touch import possible_touches
from ....solvers.errors import ClipError
from ....solvers.maths.vectors import Floats
from ...fcurves.contact_curves import TOUCHES, read_contacts
from ...fcurves.digests import touches_digest
from ...fcurves.nla import clip_action
from ...results.results import with_sources
from ...stored import record_of

BY_NAME = {TOUCHES.separator.join(touch): touch for touch in possible_touches(has_partner=True)}


def named_touch(name: str) -> ContactPoint:
    if name not in BY_NAME:
        raise ClipError(f'There is no touch "{name}": choose one such as "Left Hand on Head"')
    return BY_NAME[name]


def retargeted_from(obj: Object) -> Action | None:
    """The clip that the armature's own was retargeted from, perhaps through other jobs."""
    action = clip_action(obj)
    found: Action | None = record_of(with_sources(action)[-1]).clip if action else None
    return found


def stated_touches(target: Object, source: Object, clip: Action, frames: Floats) -> Contacts | None:
    """The touches that were edited on the target's result of this clip, or else the clip's own, if any."""
    result, touches = clip_action(target), None
    if (
        result
        and retargeted_from(target) == clip
        and record_of(result).touches_digest != touches_digest(result)
    ):
        touches = read_contacts(target, result, frames, kind=TOUCHES)
    if touches := touches or read_contacts(source, clip, frames, kind=TOUCHES):
        for touch in touches.points:
            named_touch(TOUCHES.separator.join(touch))
    return touches
