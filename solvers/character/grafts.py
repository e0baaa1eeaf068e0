"""Reparents or adds feet so that each leg is one chain, and converts motion to and from that skeleton.

Many game rigs are exported with the IK target as the foot: it is a child of the root, and the shin only
points at it. Others have no foot at all. Solvers see a foot at the end of every shin, and the rig gets its
own channels back.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from ..animation import CHANNELS, Inheritance, Limb, Motion, Skeleton, forward_kinematics, posed
from ..maths.vectors import Floats, angle_between, length
from .chains import has_real_tail, paired_limbs
from .names import TIP, arms_by_name, is_helper, is_ik, is_of_finger, role_of

# The most by which a shin's aim may miss its foot, and a foot that is also named as one.
MAX_AIM_ERROR, MAX_NAMED_AIM_ERROR = np.radians([5, 25])
MAX_SHIN = 4.0  # Thigh lengths, and its inverse is the minimum.
SAME_POSITION = 0.1  # Shin lengths.
OUTWARD = 0.75  # A limb's end is at least this share as far from the hips as any joint on the way.


@dataclass(frozen=True, eq=False)
class Grafted(Skeleton):
    """A skeleton in which some bones have other parents than in the original `rig`, or are added."""

    rig: Skeleton

    @property
    def own(self) -> Skeleton:
        """The original rig, reduced to these bones and their ancestors."""
        return self.rig.only(self.rig.index(name) for name in self.names if name in self.rig.names)

    def only(self, bones: Iterable[int]) -> "Grafted":
        """The skeleton of these bones and their ancestors, both here and in the rig, for its channels.

        Loose hips and tails come along with their trunk, since they need keys whenever it moves.
        """
        names = super().only(bones).names
        roots = (name for name, parent in _parent_names(self.rig).items() if not parent)
        loose = {name for name in roots if name in self.names and len(self.ancestry(self.index(name))) == 2}
        names += tuple(name for name in loose if self.names[self.parents[self.index(name)]] in names)
        ancestors = self.rig.only(self.rig.index(name) for name in names if name in self.rig.names).names
        return _of_rig(super().only(map(self.index, {*names, *ancestors})), self.rig)


def own_skeleton(skeleton: Skeleton) -> Skeleton:
    """The skeleton with the armature's own hierarchy, without grafts."""
    return skeleton.own if isinstance(skeleton, Grafted) else skeleton


def grafts_of(skeleton: Skeleton) -> dict[str, str]:
    """Bone -> parent, for the bones that are reparented or added."""
    theirs = _parent_names(own_skeleton(skeleton))
    return {name: parent for name, parent in _parent_names(skeleton).items() if theirs.get(name) != parent}


def with_whole_legs(skeleton: Skeleton, legs: Sequence[Limb]) -> Skeleton:
    """The skeleton with loose hips and feet reparented and tips added, to make each leg one chain on it."""
    rig = own_skeleton(skeleton)
    grafts = _loose_hips(rig, [[rig.index(it) for it in leg.bones if it in rig.names] for leg in legs])
    for leg in legs:
        for above, name in pairwise(leg.bones[1:]):
            if above in rig.names and name == above + TIP and name not in rig.names:
                grafts[name] = above
            elif {leg.upper, above, name}.issubset(rig.names):
                top, shin, foot = map(rig.index, (leg.upper, above, name))
                if shin not in rig.ancestry(foot) and _is_detached(rig, foot, top):
                    grafts[name] = rig.names[_foot_parent(rig, shin, foot)]
    return grafted(rig, grafts)


def with_likely_feet(rig: Skeleton) -> Skeleton:
    """The skeleton for leg detection: loose hips and feet are joined on, and footless limbs get tips."""
    grafts: dict[str, str] = {}
    for leaf in sorted(set(range(len(rig))) - set(rig.parents)):
        grafts |= _loose_hips(rig, [[leaf]])
        if (foot := _detached_foot(rig, leaf)) is not None:
            grafts[rig.names[foot]] = rig.names[_foot_parent(rig, rig.parents[leaf], foot, leaf)]
    joined = grafted(rig, grafts)
    for path in paired_limbs(joined):
        name = joined.names[path[-1]]
        is_whole = name in grafts or is_helper(name) or role_of(name) in ("foot", "toe")
        if not is_whole and (len(path) == 2 or _known_length(rig, rig.index(name))):
            grafts[name + TIP] = name
    return grafted(rig, grafts)


def with_forearm_tips(skeleton: Skeleton) -> Skeleton:
    """The skeleton with a tip for a hand on each forearm that bears at most fingers, as in simple rigs."""
    if arms_by_name(skeleton):
        return skeleton
    tips = {}
    for forearm in (name for name in skeleton.names if role_of(name) == "forearm"):
        below = (skeleton.names[it] for it in skeleton.subtrees([skeleton.index(forearm)])[1:])
        if all(is_helper(it) or is_of_finger(it) for it in below):
            tips[forearm + TIP] = forearm
    return grafted(own_skeleton(skeleton), grafts_of(skeleton) | tips)


def grafted(rig: Skeleton, grafts: Mapping[str, str]) -> Skeleton:
    """Reparents each bone of `grafts`. One that the rig lacks is added at its parent's tip."""
    if not grafts:
        return rig
    parents = _parent_names(rig) | dict(grafts)
    order = [name for name, parent in parents.items() if not parent]
    for done in order:
        order += [name for name, parent in parents.items() if parent == done]
    if len(order) < len(parents):  # The parents form a cycle.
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
    """Converts a motion to another hierarchy, keeping its world poses. Added bones stay at rest."""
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
    """Converts a motion from the armature's hierarchy to one in which each leg is a single chain."""
    return on_skeleton(motion, with_whole_legs(motion.skeleton, legs))


def own_motion(motion: Motion) -> Motion:
    """Converts a motion back to the armature's own hierarchy, whose channels are what is keyed."""
    return on_skeleton(motion, own_skeleton(motion.skeleton))


def _loose_hips(rig: Skeleton, limbs: Sequence[Sequence[int]]) -> dict[str, str]:
    """Root -> the trunk's root, if the first of the `limbs` hangs from another that starts at the hips too.

    Blender makes such roots of whatever is extruded from the head of the first bone.
    """
    if rig.parents.count(-1) < 2 or not (limbs and limbs[0]):
        return {}
    own, *_ = path = rig.ancestry(limbs[0][-1])
    distances = length(rig.rest_heads - rig.rest_heads[own])
    if distances[path[-1]] < OUTWARD * distances[path].max():  # The root is on the floor.
        return {}
    is_there = (distances < SAME_POSITION * distances[path[-1]] / 2) & (np.array(rig.parents) < 0)
    roots = [root for root in np.flatnonzero(is_there).tolist() if not is_helper(rig.names[root])]
    of_limbs = {it for bone in chain(*limbs) for it in (*rig.ancestry(bone), *rig.subtrees([bone]))}
    trunk = max([own, *roots], key=lambda root: len(set(rig.subtrees([root])) - of_limbs))
    return {} if trunk == own else {rig.names[root]: rig.names[trunk] for root in roots if root != trunk}


def _detached_foot(rig: Skeleton, leaf: int) -> int | None:
    """The detached foot of a chain: a bone that its `leaf` points at, or whose position an end bone marks."""
    thigh, role = rig.parents[leaf], role_of(rig.names[leaf])
    if thigh < 0 or rig.parents[thigh] < 0 or role in ("foot", "toe", "hand", "head"):
        return None
    offsets = rig.rest_heads - rig.rest_heads[leaf]
    spans = length(offsets) / max(float(length(offsets[thigh])), 1e-9)
    errors = angle_between(offsets, rig.rest_axes[leaf][:, 1])
    is_marked = spans < SAME_POSITION
    is_foot = np.array([role_of(name) == "foot" for name in rig.names])
    is_aimed_at = errors < np.where(is_foot, MAX_NAMED_AIM_ERROR, MAX_AIM_ERROR)
    is_aimed_at &= (spans > 1 / MAX_SHIN) & (spans < MAX_SHIN)
    # An IK control may rest on a foot that is in the chain already, and so may an end bone of that.
    marks_shin = is_helper(rig.names[leaf]) and role_of(rig.names[thigh]) not in ("foot", "toe", "hand")
    found = [
        bone
        for bone in np.flatnonzero(is_marked | (is_aimed_at & (not is_helper(rig.names[leaf])))).tolist()
        if _is_detached(rig, bone, thigh)
        and (is_foot[bone] or _could_be_ik_target(rig, bone))
        and (not is_marked[bone] or marks_shin or is_foot[bone])
    ]
    errors = errors * ~is_marked
    return min(found, key=lambda bone: (not is_foot[bone], errors[bone]), default=None)


def _could_be_ik_target(rig: Skeleton, bone: int) -> bool:
    """Whether the bone is a root or a root's child, with at most two descendants: a toe and its end."""
    return len(rig.ancestry(bone)) <= 2 and len(rig.subtrees([bone])) <= 3


def _is_detached(rig: Skeleton, bone: int, top: int) -> bool:
    """Whether the bone is unconnected, and descends from an ancestor of a leg's `top` only through IK bones.

    An IK bone is named as one, or starts where the bone does.
    """
    above = rig.ancestry(top)
    between = [it for it in rig.ancestry(bone)[:-1] if it not in above[:-1]]
    is_free = bone not in above and not rig.inheritance[bone].connected
    distances = length(rig.rest_heads - rig.rest_heads[bone])
    near = SAME_POSITION * distances[top] / 2
    return is_free and all(is_ik(rig.names[it]) or distances[it] < near for it in between)


def _foot_parent(rig: Skeleton, shin: int, foot: int, leaf: int | None = None) -> int:
    """The foot's new parent: the last bone from the shin to the nearest leaf that starts away from it."""
    distances = length(rig.rest_heads - rig.rest_heads[foot])
    leaves = [bone for bone in rig.subtrees([shin]) if bone not in rig.parents]
    leaf = min(leaves, key=lambda bone: distances[bone]) if leaf is None else leaf
    below = [bone for bone in rig.ancestry(leaf) if bone > shin]
    return max([shin, *(bone for bone in below if distances[bone] > SAME_POSITION * distances[shin])])


def _tip(rig: Skeleton, shin: int) -> Floats:
    """The rest position (3,) of a shin's far end. A shin of unknown length is as long as its thigh."""
    head = rig.rest_heads[shin]
    size = _known_length(rig, shin) or length(head - rig.rest_heads[rig.parents[shin]])
    return np.asarray(head + size * rig.rest_axes[shin][:, 1])


def _known_length(rig: Skeleton, leaf: int) -> float:
    """A leaf's length to its tail or, if an importer guessed that, to the armature's floor; or else 0."""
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
