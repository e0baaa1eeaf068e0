"""Joins a control rig's deforming bones into a plain skeleton, whatever they are parented to."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from ...animation import Inheritance, Skeleton
from ...character.names import finger_of, is_twist, role_of, segment_role, side_of
from ...maths.vectors import TINY, Floats, dot, length
from .wiring import upstream

LOWER_BODY = ("pelvis", "foot")
SAME_JOINT = 0.1  # A share of a bone's length.
IN_LINE = 0.05  # How far a segment starts from its limb's line, as a share of the way to the next joint.


def deforming_body(
    rig: Skeleton, deforming: Collection[int], inputs: Mapping[int, Sequence[int]], driven: Collection[int]
) -> Skeleton:
    """The skeleton of the `deforming` bones, with one root and one bone from joint to joint in a limb.

    `inputs` has each bone's parent and constraint targets. The `driven` bones do not just follow a parent.
    """
    tails = rig.rest_heads + rig.rest_axes[:, :, 1] * rig.lengths[:, None]
    members = _with_links(rig, tails, deforming, driven)
    parents = _parents(rig, tails, members, inputs, driven)
    for bone in [it for it in members if _is_segment(rig, parents, it)]:
        if bone in driven or rig.parents[bone] != parents[bone]:
            above = parents.pop(bone)
            parents = {child: above if parent == bone else parent for child, parent in parents.items()}
    order: list[int] = []
    waiting = [bone for bone, parent in parents.items() if parent < 0]
    while waiting:
        order.append(waiting.pop())
        waiting += sorted((bone for bone, parent in parents.items() if parent == order[-1]), reverse=True)
    return Skeleton(
        names=tuple(rig.names[bone] for bone in order),
        parents=(-1, *(order.index(parents[bone]) for bone in order[1:])),
        rest_heads=rig.rest_heads[order],
        rest_axes=rig.rest_axes[order],
        lengths=rig.lengths[order],
        inheritance=(Inheritance(),) * len(order),
    )


def distance_to_bones(point: Floats, heads: Floats, tails: Floats) -> Floats:
    """(bones,): from a point (3,) to each segment."""
    along = tails - heads
    shares = np.clip(dot(point - heads, along) / (dot(along, along) + TINY), 0, 1)
    return length(heads + shares[:, None] * along - point)


def _ending_at(rig: Skeleton, tails: Floats, bones: Sequence[int], bone: int) -> list[int]:
    """Those of the `bones` whose tail is at this one's head, the nearest first."""
    gaps = length(tails[bones] - rig.rest_heads[bone]) / rig.lengths[bones]
    return [bones[it] for it in np.argsort(gaps, kind="stable") if gaps[it] < SAME_JOINT]


def _with_links(
    rig: Skeleton, tails: Floats, deforming: Collection[int], driven: Collection[int]
) -> list[int]:
    """Adds the bones without skin that the body needs: links in a chain, and a pelvis that joins chains."""
    members = set(deforming)
    for bone in reversed(range(len(rig))):
        parent = rig.parents[bone]
        if bone not in members or parent < 0 or parent in members or rig.parents[parent] < 0:
            continue
        if bone in driven and parent not in driven:  # That is a socket, from which a limb hangs.
            continue
        if _ending_at(rig, tails, [parent], bone) and not _ending_at(rig, tails, sorted(members), bone):
            members.add(parent)
    tops = [bone for bone in members if members.isdisjoint(rig.ancestry(bone)[:-1])]
    tops = [bone for bone in tops if not _ending_at(rig, tails, sorted(members), bone)]
    fork = rig.common_ancestors(tops)[-1:] if len(tops) > 1 else []
    is_pelvis = any(rig.parents[bone] in fork and bone not in driven for bone in tops)
    is_pelvis &= all(rig.parents[bone] in fork for bone in tops)
    return sorted(members.union(fork if is_pelvis else ()))


def _parents(
    rig: Skeleton,
    tails: Floats,
    members: list[int],
    inputs: Mapping[int, Sequence[int]],
    driven: Collection[int],
) -> dict[int, int]:
    """Each member's parent among the members, by the surest kind of evidence that makes no cycle."""
    heads, parents = rig.rest_heads, dict.fromkeys(members, -1)

    def own_parent(bone: int) -> list[int]:
        return [rig.parents[bone]] if rig.parents[bone] in parents and bone not in driven else []

    def at_joint(bone: int) -> list[int]:
        ending = _ending_at(rig, tails, members, bone)
        parent = rig.parents[bone]
        # A twist bone beside the chain ends at the joint too.
        return sorted(ending, key=lambda it: (it != parent, is_twist(rig.names[it])))

    def own_ancestor(bone: int) -> list[int]:
        return [it for it in rig.ancestry(bone)[-2::-1] if it in parents]

    def behind(bone: int) -> Iterator[int]:
        """The members that lie on the bones that move this one."""
        for other in upstream(inputs.__getitem__, [bone]):
            gaps = length(heads[members] - heads[other]) + length(tails[members] - tails[other])
            yield from _plausible(rig, bone, np.compress(gaps < SAME_JOINT * rig.lengths[other], members))

    def nearest(bone: int) -> list[int]:
        gaps = distance_to_bones(heads[bone], heads[members], tails[members])
        by_gap = np.take(members, np.argsort(gaps + length(tails[members] - heads[bone]) / 4))
        return [*_plausible(rig, bone, by_gap), *by_gap.tolist()]

    def line(bone: int) -> list[int]:
        return [bone, *line(parents[bone])] if bone >= 0 else []

    for evidence in (own_parent, at_joint, own_ancestor, behind, nearest):
        tops = [line(bone)[-1] for bone in members]
        with_legs = {
            top for top, bone in zip(tops, members, strict=True) if role_of(rig.names[bone]) in LOWER_BODY
        }
        with_legs -= {bone for bone in members if side_of(rig.names[bone]) or is_twist(rig.names[bone])}
        # The pelvis, or else the largest part, comes last, and so is left as the root.
        for bone in sorted(set(tops), key=lambda it: (it in with_legs, tops.count(it))):
            with suppress(StopIteration):
                parents[bone] = next(it for it in evidence(bone) if bone not in line(it))
    return parents


def _plausible(rig: Skeleton, bone: int, others: Floats) -> list[int]:
    """The `others` that are not of the other side, or of another finger."""
    name = rig.names[bone]
    return [
        int(it)
        for it in others
        if side_of(rig.names[it]) in (None, side_of(name))
        and finger_of(rig.names[it]) in (None, finger_of(name))
    ]


def _is_segment(rig: Skeleton, parents: Mapping[int, int], bone: int) -> bool:
    """Whether a bone only continues its parent towards the knee, the elbow, the ankle or the wrist."""
    parent, children = parents[bone], [child for child, above in parents.items() if above == bone]
    if parent < 0 or not children:
        return False
    head, start = rig.rest_heads[bone], rig.rest_heads[[parent]]
    ends = rig.rest_heads[children]
    if not (distance_to_bones(head, start, ends) < IN_LINE * length(ends - start)).any():
        return False
    role, above = (segment_role(rig.names[it]) for it in (bone, parent))
    if role is None or above is None:
        return is_twist(rig.names[bone if role is None else parent])
    # Where all of a limb's bones have one name, the second is the shin or the forearm.
    other = {"thigh": "shin", "shin": "thigh", "upper arm": "forearm", "forearm": "upper arm"}[role]
    return role == above and any(segment_role(rig.names[it]) == other for it in parents)
