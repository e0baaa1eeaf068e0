"""A quadruped's roles, and the chains of bones that they stand for: trunk, neck, tail and four legs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..animation import Limb, Skeleton, rest_length
from ..errors import RigError
from ..maths.vectors import length
from .chains import paired_limbs
from .model import Character, Roles
from .names import is_helper, side_of
from .roles import LEG, character_with, check_bones, listed

LEGS = ("Left", "Right", "Front Left", "Front Right")
TAIL = "Tail Tip"
TRUNK_ROLES = ("Hips", "Chest", "Head")
QUADRUPED_ROLES = (*TRUNK_ROLES, TAIL, *(f"{leg} {part}" for leg in LEGS for part in LEG))
NEEDED = ("Hips", *(f"{leg} {part}" for leg in LEGS for part in LEG[:3]))
WITHIN_BODY = 0.5  # Leg lengths from the pelvis. A root on the floor is farther.
REMEDY = "correct that under Character, or under Bone Map"


@dataclass(frozen=True, eq=False)
class Quadruped:
    """A body on four legs, in the order of `LEGS`. Its chains are indices of bones, from the trunk out."""

    skeleton: Skeleton
    roles: Roles
    body: Character

    @cached_property
    def girdle_parents(self) -> list[int]:
        """The lowest common ancestor of the hind legs, and that of the forelegs."""
        uppers = [self.skeleton.index(leg.upper) for leg in self.body.legs]
        return [self.skeleton.common_ancestors(pair)[-1] for pair in (uppers[:2], uppers[2:])]

    @cached_property
    def trunk(self) -> list[int]:
        """The bones from the pelvis to both pairs of legs. Where the root is in the middle, they fork."""
        ends = [*self.girdle_parents, *map(self.skeleton.index, self.body.spine[-1:])]
        pelvis = self.skeleton.index(self.body.pelvis)
        return sorted({bone for end in ends for bone in self.skeleton.ancestry(end) if bone >= pelvis})

    @cached_property
    def root(self) -> int:
        """The bone that moves the body: the pelvis, or an ancestor near it, which may carry the tail."""
        bone, skeleton = self.trunk[0], self.skeleton
        near = WITHIN_BODY * rest_length(skeleton, self.body.legs)
        for above in reversed(skeleton.ancestry(bone)[:-1]):
            if length(skeleton.rest_heads[above] - skeleton.rest_heads[self.trunk[0]]) > near:
                break
            bone = above
        return bone

    @property
    def neck(self) -> list[int]:
        """The neck's bones, and then the head."""
        return self.chain_to(self.roles.get("Head"))

    @property
    def tail(self) -> list[int]:
        return self.chain_to(self.roles.get(TAIL))

    def chain_to(self, name: str | None) -> list[int]:
        """The bones from where a branch leaves the trunk down to this one."""
        inner = {*self.trunk, *self.skeleton.ancestry(self.trunk[0])}
        return (
            [it for it in self.skeleton.ancestry(self.skeleton.index(name)) if it not in inner]
            if name
            else []
        )

    def with_pair_swapped(self, first: int) -> "Quadruped":
        """The same body, in which leg `first` and the next have changed places but not names."""
        legs = list(self.body.legs)
        legs[first], legs[first + 1] = legs[first + 1], legs[first]
        return replace(self, body=replace(self.body, legs=tuple(legs)))


def is_quadruped(roles: Iterable[str]) -> bool:
    """Whether the roles of a bone map, whole or not, are a quadruped's."""
    return any(role.startswith("Front ") for role in roles)


def mapped_legs(roles: Roles) -> list[Limb]:
    """The legs for which one side of a bone map has bones enough."""
    bones = ([roles[role] for part in LEG if (role := f"{leg} {part}") in roles] for leg in LEGS)
    return [Limb(leg, *own) for leg, own in zip(LEGS, bones, strict=True) if len(own) > 2]


def quadruped_of(skeleton: Skeleton, roles: Roles) -> Quadruped:
    """Builds a quadruped from one side of a bone map. Raises if that is incomplete, or its bones clash."""
    check_bones(skeleton, roles, REMEDY)
    if missing := [role for role in NEEDED if role not in roles]:
        raise RigError(f"No bone is mapped as {listed(missing, 'or')}, which a quadruped needs: {REMEDY}")
    animal = Quadruped(skeleton, roles, character_with(skeleton, mapped_legs(roles), roles))
    taken = {bone for leg in animal.body.legs for bone in animal.chain_to(leg.upper)}
    for role, chain in (("Head", animal.neck), (TAIL, animal.tail)):
        if taken.intersection(chain):
            raise RigError(f'"{roles[role]}" ({role}) is on a leg or the neck: {REMEDY}')
        taken.update(chain)
    return animal


def quadruped_roles(skeleton: Skeleton, character: Character) -> dict[str, str]:
    """The roles of a character with four legs, with its tail, and its head even if no name tells that."""
    if not character.pelvis:
        raise RigError("No bone carries all four legs and the trunk: parent them all to a bone at the hips")
    legs = sorted(
        character.legs, key=lambda leg: leg.name not in LEGS[:2]
    )  # Added by hand, they are "Leg 3".
    roles = {role: bone for role, bone in character.roles.items() if role in TRUNK_ROLES}
    for name, leg in zip(LEGS, legs, strict=True):
        roles |= {f"{name} {part}": bone for part, bone in zip(LEG, leg.bones, strict=False)}
    animal = quadruped_of(skeleton, roles)
    if "Head" not in roles and (head := _find_head(animal)) is not None:
        roles["Head"] = skeleton.names[head]
    if (tip := _find_tail_tip(animal)) is not None:
        roles[TAIL] = skeleton.names[tip]
    return {role: roles[role] for role in QUADRUPED_ROLES if role in roles}


def _free_bones(animal: Quadruped) -> list[int]:
    """The bones on the midline that belong to no part yet."""
    skeleton = animal.skeleton
    tops = [chain[0] for leg in animal.body.legs if (chain := animal.chain_to(leg.upper))]
    taken = {
        *skeleton.ancestry(animal.trunk[0]),
        *animal.trunk,
        *skeleton.subtrees([*tops, *animal.neck[:1]]),
    }
    free = (bone for bone in skeleton.subtrees([animal.root]) if bone not in taken)
    return [bone for bone in free if not (side_of(skeleton.names[bone]) or is_helper(skeleton.names[bone]))]


def _beyond(animal: Quadruped, end: int) -> int | None:
    """The unpaired bone that rests farthest beyond the hips (`end` 0) or the shoulders (1), if any does."""
    skeleton, heads = animal.skeleton, animal.skeleton.rest_heads
    girdles = heads[[skeleton.index(leg.upper) for leg in animal.body.legs]].reshape(2, 2, 3).mean(axis=1)
    paired = skeleton.subtrees(path[0] for path in paired_limbs(skeleton))
    is_beyond = (heads - girdles[end]) @ (girdles[end] - girdles[1 - end]) > 0
    bones = [bone for bone in _free_bones(animal) if is_beyond[bone] and bone not in paired]
    return max(bones, key=lambda bone: float(length(heads[bone] - girdles[end])), default=None)


def _find_head(animal: Quadruped) -> int | None:
    """The last fork on the way to the muzzle, where ears and a jaw start, or else the end of that chain."""
    if (muzzle := _beyond(animal, 1)) is None:
        return None
    children = np.bincount(np.add(animal.skeleton.parents, 1), minlength=len(animal.skeleton) + 1)[1:]
    return max(
        reversed(animal.chain_to(animal.skeleton.names[muzzle])), key=lambda bone: max(children[bone], 1)
    )


def _find_tail_tip(animal: Quadruped) -> int | None:
    skeleton = animal.skeleton
    named = [bone for bone in _free_bones(animal) if "tail" in skeleton.names[bone].lower()]
    return max(named, key=lambda bone: len(skeleton.ancestry(bone))) if named else _beyond(animal, 0)
