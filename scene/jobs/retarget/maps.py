"""The bone map: the roles of two `Character`s side by side, and any pairs that the user has added.

An edit of a character is copied to the maps that list it, and an edit of a map to the character.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from bpy.types import Object

from ....solvers.animation import Limb, Motion, Skeleton
from ....solvers.character import Character
from ....solvers.character.grafts import with_forearm_tips, with_whole_legs
from ....solvers.character.humanoid import as_humanoid, find_humanoid
from ....solvers.character.model import Roles
from ....solvers.character.names import TIP
from ....solvers.character.quadruped import (
    QUADRUPED_ROLES,
    is_quadruped,
    mapped_legs,
    quadruped_of,
    quadruped_roles,
)
from ....solvers.character.roles import ROLES, all_roles, humanoid_of, with_mapped_legs
from ....solvers.character.standing import is_on_all_fours
from ....solvers.errors import ClipError, RigError
from ...fcurves.curves import assigned_action
from ...records import FORMAT_VERSION
from ...rig import bone_roles, rigify
from ...rig.armature import armature_of
from ...rig.character import keep_character, read_character, read_rigged, some_poses
from ...rig.controls import read_body
from ...stored import record_of
from .stored import retarget_record


@contextmanager
def about(obj: Object) -> Iterator[None]:
    """Adds the armature's name to errors raised in the block, since two armatures are involved."""
    try:
        yield
    except (RigError, ClipError) as error:
        raise error if f'"{obj.name}"' in str(error) else type(error)(f'In "{obj.name}": {error}') from None


def target_roles(target: Object, sources: Iterable[Object]) -> Roles:
    """The target's roles, mapped or else detected: a quadruped's if it and one of the `sources` are such.

    For a humanoid's clip, a quadruped is refused unless the user has mapped it as a humanoid.
    """
    on_fours = has_four_legs(target) and any(map(has_four_legs, sources))
    if on_fours and rigify.is_generated(target):
        raise RigError(
            f'"{target.name}" is a Rigify rig with paws, whose controls cannot be posed: '
            "retarget onto its metarig, or onto a plain copy of its skeleton"
        )
    if stored := _stored_as(target, "target", on_fours):
        return stored
    if on_fours:
        return found_roles(target, on_fours)
    roles = found_roles(target)
    skeleton = mapped_body(target, roles)
    if is_on_all_fours(skeleton, humanoid_of(skeleton, roles), partial(keyed_poses, target, skeleton)):
        raise RigError(
            f'"{target.name}" does not look like a humanoid (it stands on "{roles["Left Hand"]}" as on '
            f'"{roles["Left Foot"]}"): choose another, or press Map Bones to stand it on its hind legs'
        )
    return roles


def mapped_body(obj: Object, roles: Roles) -> Skeleton:
    """The skeleton that is read or posed for one side of a map."""
    if is_quadruped(roles):
        return with_whole_legs(read_body(obj), mapped_legs(roles))
    return with_mapped_legs(read_body(obj), roles)


def mapped_character(skeleton: Skeleton, roles: Roles) -> Character:
    """The humanoid or the quadruped of one side of a map. Raises if that is incomplete."""
    return quadruped_of(skeleton, roles).body if is_quadruped(roles) else humanoid_of(skeleton, roles)


def has_four_legs(obj: Object) -> bool:
    try:
        return len(read_character(obj, read_body(obj))[1].legs) == 4
    except RigError:
        return False


def keep_found(obj: Object) -> None:
    """Stores an editable armature's own `Character`, if it has one. An animal's keeps all its legs."""
    if obj.is_editable:
        with suppress(RigError):
            keep_character(obj, read_rigged(obj)[2].legs)


def keyed_poses(obj: Object, skeleton: Skeleton) -> Motion | None:
    return some_poses(obj, skeleton) if assigned_action(obj) else None


def source_roles(source: Object, target: Object, on_fours: bool) -> Roles:
    """The source's roles: the map's if it was made for this armature or an uncorrected twin, else detected.

    Others use the map only if detection fails, since it may lack fingers that they have.
    """
    roles, mapped = _stored_as(target, "source", on_fours), retarget_record(target).mapped
    bones = set(armature_of(source).bones.keys())
    is_twin = mapped and bones == set(armature_of(mapped).bones.keys())
    if roles and (source == mapped or (is_twin and not record_of(source).has_own_roles)):
        return roles
    try:
        return found_roles(source, on_fours)
    except RigError:
        if not (roles and bones.issuperset(roles.values())):
            raise
        return roles


def _stored_as(target: Object, side: str, on_fours: bool) -> Roles:
    """One side of the map, unless that pairs quadrupeds where humanoids are wanted, or the reverse."""
    return (
        stored_roles(target, side) if is_quadruped(retarget_record(target).pairs.keys()) == on_fours else {}
    )


def stored_roles(target: Object, side: str) -> dict[str, str]:
    """One side of the map. A bone that was renamed since is known by its role in the `Character`."""
    record = retarget_record(target)
    roles, obj = bone_roles.side_roles(record, side), target if side == "target" else record.mapped
    if not (obj and roles):
        return roles
    gone = [role for role, bone in roles.items() if bone.removesuffix(TIP) not in armature_of(obj).bones]
    if gone and bone_roles.stated_roles(obj):
        with suppress(RigError):
            found = found_roles(obj, is_quadruped(roles))
            roles |= {role: bone for role, bone in found.items() if role in gone}
    return roles


def store_map(target: Object, source: Object, sides: Mapping[str, Roles]) -> None:
    """Stores the "source" and "target" roles as a bone map. Every role gets a pair, even an empty one."""
    record = retarget_record(target)
    record.version, record.source, record.mapped = FORMAT_VERSION, source, source
    record.pairs.clear()  # An override keeps those that it has from its library.
    usual = QUADRUPED_ROLES if any(map(is_quadruped, sides.values())) else ROLES
    with bone_roles.editing_maps():
        for role in dict.fromkeys([*usual, *record.pairs.keys(), *sides["source"], *sides["target"]]):
            if role not in record.pairs:
                record.pairs.add().name = role
            for side, roles in sides.items():
                setattr(record.pairs[role], side, roles.get(role, ""))


def adopt_side(target: Object, side: str) -> None:
    """Makes one side of an edited map that armature's `Character`, once the side is a whole body."""
    obj = target if side == "target" else retarget_record(target).mapped
    if obj is None or not obj.is_editable or obj.mode == "EDIT":
        return
    roles = stored_roles(target, side)
    skeleton = mapped_body(obj, roles)
    try:
        body = mapped_character(skeleton, roles)
    except RigError:  # Retarget will say what is wrong with it.
        return
    known: tuple[Limb, ...] = ()
    with suppress(RigError):
        known = read_character(obj, skeleton)[1].legs
    if len(known) > len(body.legs):  # An animal that is stood on its hind legs for Retarget keeps all four.
        return
    # Contacts go by the legs' names.
    names = {leg.upper: leg.name for leg in known}
    if all(leg.upper in names for leg in body.legs):
        body = replace(body, legs=tuple(replace(leg, name=names[leg.upper]) for leg in body.legs))
    bone_roles.store(obj, body, is_guess=False)
    record_of(obj).has_own_roles = True
    bone_roles.write_map_sides(obj, roles)


def found_roles(obj: Object, on_fours: bool = False) -> dict[str, str]:
    """The roles of an armature's `Character`. Unless `on_fours`, an animal's forelegs are its arms."""
    if on_fours:
        skeleton, character = read_character(obj, read_body(obj))
        if len(character.legs) != 4:
            raise RigError(
                f'"{obj.name}" has {len(character.legs)} legs, and not four as the target: '
                "retarget it on its own, or choose its legs under Character"
            )
        return quadruped_roles(skeleton, character)
    try:
        skeleton, character = read_character(obj, read_body(obj))
        if len(tipped := with_forearm_tips(skeleton)) > len(skeleton) and not record_of(obj).has_own_roles:
            return all_roles(find_humanoid(tipped, character.legs))
        return all_roles(as_humanoid(skeleton, character))
    except RigError as error:
        cause, _, remedy = str(error).partition(": ")
        if remedy.startswith("parent"):  # No choice of bones would help.
            raise
        raise RigError(
            f'"{obj.name}" does not look like a humanoid ({cause[0].lower()}{cause[1:]}): '
            "choose its hips, arms and legs under Character"
        ) from error
