"""Finds a rig's root chain, and the bones that must be rekeyed when it moves."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ...animation import Inheritance, Limb, Skeleton, rest_joints, rest_length
from ...character.grafts import with_whole_legs
from ...character.names import role_of
from ...character.pelvis import find_pelvis, pelvis_bone
from ...errors import RigError
from ...maths.vectors import length

NEAR_HIPS = 0.5  # Leg lengths. A bone that starts this near the hip joints is a part of the body.


@dataclass(frozen=True)
class RootBones:
    """The root `chain`: the root, if there is one, and the bones between it and the hips.

    `branches` are the topmost of all other bones: the hips, IK targets, props.
    """

    chain: tuple[str, ...]
    branches: tuple[str, ...]

    @property
    def root(self) -> str | None:
        return self.chain[0] if self.chain else None


def find_root_bones(
    skeleton: Skeleton, legs: Sequence[Limb], sockets: Collection[str], deforms: Callable[[str], bool]
) -> RootBones:
    """Finds the root chain: the pelvis's ancestors above the first that `deforms` or is part of the body.

    `sockets` only pass on another bone's motion, and take no keys.
    """
    if len(legs) < 2 or find_pelvis(skeleton, legs) is None:
        raise RigError("No bone carries a pair of legs: choose two legs of one pelvis under Character")
    whole = with_whole_legs(skeleton, legs)
    hips, near = rest_joints(whole, legs)[0].mean(axis=0), NEAR_HIPS * rest_length(whole, legs)
    chain: list[int] = []
    for bone in skeleton.ancestry(pelvis_bone(skeleton, legs))[:-1]:
        name, is_near = skeleton.names[bone], length(skeleton.rest_heads[bone] - hips) < near
        is_body = role_of(name) in ("hip", "pelvis") or (is_near and "root" not in name.lower())
        if is_body or name in sockets or deforms(name):
            break
        chain.append(bone)

    def has_connected_branch() -> bool:
        return any(skeleton.inheritance[bone].connected for bone in _branches(skeleton, chain, sockets))

    while chain and has_connected_branch():  # A connected bone cannot be keyed to stay behind.
        chain.pop()
    branches = _branches(skeleton, chain, sockets)
    return RootBones(*(tuple(skeleton.names[bone] for bone in bones) for bones in (chain, branches)))


def reparented(skeleton: Skeleton, parents: Mapping[str, str]) -> Skeleton:
    """Returns the skeleton with some parentless bones given `parents`, unless that would make a cycle."""
    links, rules = list(skeleton.parents), list(skeleton.inheritance)

    def ancestry(bone: int) -> list[int]:
        return [*ancestry(links[bone]), bone] if bone >= 0 else []

    for child, parent in (map(skeleton.index, pair) for pair in parents.items()):
        if child not in ancestry(parent):
            links[child], rules[child] = parent, Inheritance()
    order = sorted(range(len(skeleton)), key=lambda bone: len(ancestry(bone)))
    indices = {-1: -1} | {bone: index for index, bone in enumerate(order)}
    return replace(
        skeleton,
        names=tuple(skeleton.names[bone] for bone in order),
        parents=tuple(indices[links[bone]] for bone in order),
        rest_heads=skeleton.rest_heads[order],
        rest_axes=skeleton.rest_axes[order],
        lengths=skeleton.lengths[order],
        inheritance=tuple(rules[bone] for bone in order),
    )


def _branches(skeleton: Skeleton, chain: list[int], sockets: Collection[str]) -> list[int]:
    """The bones whose parent is in the root `chain`, or is none, once `sockets` are skipped."""
    above, branches = {-1, *chain}, []
    for bone, parent in enumerate(skeleton.parents):
        if parent in above and skeleton.names[bone] in sockets:
            above.add(bone)
        elif parent in above and bone not in above:
            branches.append(bone)
    return branches
