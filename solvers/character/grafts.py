"""Makes whole chains of legs that a rig has in pieces, and converts motion to and from such a skeleton.

Many game rigs are exported with the IK target as the foot: it hangs from the root, and the shin only
points at it. Others have no foot at all. Solvers see a foot at the end of every shin, and the rig gets its
own channels back.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..animation.inheritance import Inheritance
from ..animation.kinematics import forward_kinematics, posed
from ..animation.limb import Limb
from ..animation.motion import CHANNELS, Motion
from ..animation.skeleton import Skeleton
from ..maths.vectors import Floats, angle_between, length
from .creature.chains import has_real_tail, paired_limbs
from .names import TIP, is_helper, is_ik, role_of

# Of a shin that points at its foot, and at one that is also named so.
MAX_AIM_ERROR, MAX_NAMED_AIM_ERROR = np.radians([5, 25])
MAX_SHIN = 4.0  # Thigh lengths, and its inverse is the least.
SAME_PLACE = 0.1  # Shin lengths.


@dataclass(frozen=True, eq=False)
class Grafted(Skeleton):
    """A skeleton in which some bones hang otherwise than in the whole `rig`, or are not in that at all."""

    rig: Skeleton

    @property
    def own(self) -> Skeleton:
        """The rig's own bones among these."""
        return self.rig.only(self.rig.index(name) for name in self.names if name in self.rig.names)

    def only(self, bones: Iterable[int]) -> "Grafted":
        """With their ancestors in the rig too, which their own channels depend on."""
        names = super().only(bones).names
        ancestors = self.rig.only(self.rig.index(name) for name in names if name in self.rig.names).names
        return _of_rig(super().only(map(self.index, {*names, *ancestors})), self.rig)


def own_skeleton(skeleton: Skeleton) -> Skeleton:
    """The bones as the armature has them."""
    return skeleton.own if isinstance(skeleton, Grafted) else skeleton


def grafts_of(skeleton: Skeleton) -> dict[str, str]:
    """Bone -> parent, for those that the armature has elsewhere, or not at all."""
    theirs = _parent_names(own_skeleton(skeleton))
    return {name: parent for name, parent in _parent_names(skeleton).items() if theirs.get(name) != parent}


def with_whole_legs(skeleton: Skeleton, legs: Sequence[Limb]) -> Skeleton:
    """The skeleton in which each leg is one chain, as far as loose feet and tips can make it so."""
    rig, grafts = own_skeleton(skeleton), {}
    for leg in legs:
        for above, name in pairwise(leg.bones[1:]):
            if above in rig.names and name == above + TIP and name not in rig.names:
                grafts[name] = above
            elif {leg.upper, above, name}.issubset(rig.names):
                top, shin, foot = map(rig.index, (leg.upper, above, name))
                if shin not in rig.lineage(foot) and _is_loose(rig, foot, top):
                    grafts[name] = rig.names[_socket(rig, shin, foot)]
    return grafted(rig, grafts)


def with_likely_feet(rig: Skeleton) -> Skeleton:
    """The skeleton to look for legs in: with each loose foot on its shin, and a tip on each limb."""
    grafts = {}
    for leaf in sorted(set(range(len(rig))) - set(rig.parents)):
        if (foot := _loose_foot(rig, leaf)) is not None:
            grafts[rig.names[foot]] = rig.names[_socket(rig, rig.parents[leaf], foot, leaf)]
    joined = grafted(rig, grafts)
    for path in paired_limbs(joined):
        name = joined.names[path[-1]]
        is_whole = name in grafts or is_helper(name) or role_of(name) in ("foot", "toe")
        if not is_whole and (len(path) == 2 or _shown_length(rig, rig.index(name))):
            grafts[name + TIP] = name
    return grafted(rig, grafts)


def grafted(rig: Skeleton, grafts: Mapping[str, str]) -> Skeleton:
    """With each bone of `grafts` hung from a new parent. One that the rig lacks is added at its tip."""
    if not grafts:
        return rig
    parents = _parent_names(rig) | dict(grafts)
    order = [name for name, parent in parents.items() if not parent]
    for done in order:
        order += [name for name, parent in parents.items() if parent == done]
    if len(order) < len(parents):  # A ring.
        return rig
    bones = [rig.index(name if name in rig.names else grafts[name]) for name in order]
    heads, lengths = rig.rest_heads[bones], rig.lengths[bones]
    rules = [rig.inheritance[bone] for bone in bones]
    for name, parent in grafts.items():
        bone = order.index(name)
        rules[bone] = Inheritance(scale="AVERAGE")  # A stretched shin must not shear it.
        if name not in rig.names:
            heads[bone] = _tip(rig, rig.index(parent))
        elif bones[bone] not in rig.parents and not has_real_tail(rig, bones[bone]):
            lengths[bone] = rig.lengths[rig.index(parent)]
    links = tuple(order.index(parents[name]) if parents[name] else -1 for name in order)
    return Grafted(tuple(order), links, heads, rig.rest_axes[bones], lengths, tuple(rules), rig)


def on_skeleton(motion: Motion, skeleton: Skeleton) -> Motion:
    """The same poses as channels of a skeleton whose bones may hang otherwise. Bones that it adds rest."""
    if motion.skeleton is skeleton:
        return motion
    old, rest = motion.skeleton, Motion.at_rest(skeleton, len(motion), motion.rate)
    shared = [bone for bone, name in enumerate(skeleton.names) if name in old.names]
    sources = {bone: old.index(skeleton.names[bone]) for bone in shared}
    channels: dict[str, Any] = {name: getattr(rest, name).copy("F") for name in CHANNELS}
    for name, values in channels.items():
        values[:, shared] = getattr(motion, name)[:, list(sources.values())]
    before, after, pose = _parent_names(old), _parent_names(skeleton), forward_kinematics(motion)
    moved = [bone for bone in shared if before[skeleton.names[bone]] != after[skeleton.names[bone]]]
    heads, axes = ({bone: part[:, sources[bone]] for bone in moved} for part in (pose.heads, pose.axes))
    return posed(replace(rest, placement=motion.placement, **channels), heads, axes, rescale=True)


def with_legs_joined(motion: Motion, legs: Sequence[Limb]) -> Motion:
    """An armature's own channels, on the skeleton in which these legs are whole."""
    return on_skeleton(motion, with_whole_legs(motion.skeleton, legs))


def own_motion(motion: Motion) -> Motion:
    """As the armature's own channels, which are what is keyed."""
    return on_skeleton(motion, own_skeleton(motion.skeleton))


def _loose_foot(rig: Skeleton, leaf: int) -> int | None:
    """The loose bone that a chain ends at: one that its last bone points at, or that an end bone marks."""
    thigh, role = rig.parents[leaf], role_of(rig.names[leaf])
    if thigh < 0 or rig.parents[thigh] < 0 or role in ("foot", "toe", "hand", "head"):
        return None
    offsets = rig.rest_heads - rig.rest_heads[leaf]
    spans = length(offsets) / max(float(length(offsets[thigh])), 1e-9)
    errors = angle_between(offsets, rig.rest_axes[leaf][:, 1])
    is_marked = spans < SAME_PLACE
    is_foot = np.array([role_of(name) == "foot" for name in rig.names])
    is_aimed_at = errors < np.where(is_foot, MAX_NAMED_AIM_ERROR, MAX_AIM_ERROR)
    is_aimed_at &= (spans > 1 / MAX_SHIN) & (spans < MAX_SHIN)
    # An IK control may rest on a foot that is in the chain already, and so may an end bone of that.
    marks_shin = is_helper(rig.names[leaf]) and role_of(rig.names[thigh]) not in ("foot", "toe", "hand")
    found = [
        bone
        for bone in np.flatnonzero(is_marked | (is_aimed_at & (not is_helper(rig.names[leaf])))).tolist()
        if _is_loose(rig, bone, thigh)
        and (is_foot[bone] or _could_be_ik_target(rig, bone))
        and (not is_marked[bone] or marks_shin or is_foot[bone])
    ]
    return min(
        found, key=lambda bone: (not is_foot[bone], errors[bone] * (not is_marked[bone])), default=None
    )


def _could_be_ik_target(rig: Skeleton, bone: int) -> bool:
    """Whether it hangs from a root or from nothing, and carries a toe and its end at most."""
    return len(rig.lineage(bone)) <= 2 and len(rig.carried_by([bone])) <= 3


def _is_loose(rig: Skeleton, bone: int, top: int) -> bool:
    """Whether keys can place it, and it hangs from an ancestor of a leg's `top`, directly or by IK bones.

    Those are named so, or start where it does.
    """
    above = rig.lineage(top)
    between = [it for it in rig.lineage(bone)[:-1] if it not in above[:-1]]
    is_free = bone not in above and not rig.inheritance[bone].connected
    distances = length(rig.rest_heads - rig.rest_heads[bone])
    near = SAME_PLACE * distances[top] / 2
    return is_free and all(is_ik(rig.names[it]) or distances[it] < near for it in between)


def _socket(rig: Skeleton, shin: int, foot: int, leaf: int | None = None) -> int:
    """The last bone from the shin on that starts away from the foot, on the way to the nearest leaf."""
    distances = length(rig.rest_heads - rig.rest_heads[foot])
    leaves = [bone for bone in rig.carried_by([shin]) if bone not in rig.parents]
    leaf = min(leaves, key=lambda bone: distances[bone]) if leaf is None else leaf
    chain = [bone for bone in rig.lineage(leaf) if bone > shin]
    return max([shin, *(bone for bone in chain if distances[bone] > SAME_PLACE * distances[shin])])


def _tip(rig: Skeleton, shin: int) -> Floats:
    """(3,). A shin whose length nothing shows is as long as its thigh."""
    head = rig.rest_heads[shin]
    size = _shown_length(rig, shin) or length(head - rig.rest_heads[rig.parents[shin]])
    return np.asarray(head + size * rig.rest_axes[shin][:, 1])


def _shown_length(rig: Skeleton, leaf: int) -> float:
    """To its tail or, where an importer had to guess that, to the plane that the armature stands on; or 0."""
    if has_real_tail(rig, leaf):
        return float(rig.lengths[leaf])
    head, along = rig.rest_heads[leaf], rig.rest_axes[leaf][:, 1]
    down = int(np.abs(along).argmax())
    to_floor = float(-head[down] / along[down])
    return to_floor if 0 < to_floor < 2 * length(head - rig.rest_heads[rig.parents[leaf]]) else 0


def _parent_names(skeleton: Skeleton) -> dict[str, str]:
    names = (*skeleton.names, "")
    return {name: names[parent] for name, parent in zip(skeleton.names, skeleton.parents, strict=True)}


def _of_rig(skeleton: Skeleton, rig: Skeleton) -> Grafted:
    return Grafted(**{it.name: getattr(skeleton, it.name) for it in fields(Skeleton)}, rig=rig)
