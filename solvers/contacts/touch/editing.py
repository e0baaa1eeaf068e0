"""After a job's edit of a clip: keeps what touched, and the skin out of the floor and out of itself."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ...animation import Motion
from ...animation.cycles import Cycle
from ...character import Character
from ...character.joint_limits import LimitModel, limit_model_of
from ...character.t_pose import reposed
from ...maths.vectors import UP
from ...progress import Steps
from ..lock.shot import Supports
from ..skin import Skin
from .keep import keep_touches
from .pairing import Pairing
from .sections import section_bones
from .surface import SkinnedClip


@dataclass(frozen=True, eq=False)
class Edit:
    """A clip `before` and `after` a job, on a level `floor` if that is known.

    If the job has placed some bones, which are `held`, only the arms without any of those may change.
    """

    before: Motion
    after: Motion
    supports: Supports
    floor: float | None
    cycle: Cycle | None = None
    held: Collection[str] = ()


def preserve_touches(
    edit: Edit, body: Character, skin: Skin, limit_model: LimitModel | None = None
) -> Steps[Motion]:
    """The edited motion, mended. That of anything but a skinned humanoid is returned as it is."""
    skeleton = edit.after.skeleton
    if not (body.is_humanoid and skin.bones and set(skeleton.names) >= {*section_bones(body), *body.spine}):
        return edit.after
    model = limit_model or limit_model_of(skeleton, body, lambda: edit.before)
    if not model.t_pose:
        return edit.after
    in_t_pose = np.array([model.t_pose[name] for name in skeleton.names])
    t_pose = reposed(skeleton, in_t_pose @ skeleton.rest_inverses)

    lowering = np.tile(-(edit.floor or 0) * UP, (len(edit.after), 1))
    source = SkinnedClip.of(edit.before.carried(lowering), t_pose, body, skin)
    if not source.surface.is_skin:
        return edit.after
    target = source.playing(edit.after.carried(lowering))
    above = {skeleton.names[it] for name in edit.held for it in skeleton.ancestry(skeleton.index(name))}
    free_arms = tuple(arm for arm in body.arms if arm.upper not in above) if edit.held else None
    pairing = Pairing(
        source,
        target,
        edit.supports,
        lambda: model,
        edit.floor is not None,
        is_edit=True,
        free_arms=free_arms,
    )
    touched = yield from keep_touches(pairing, edit.cycle)
    return edit.after if touched.motion is target.motion else touched.motion.carried(-lowering)
