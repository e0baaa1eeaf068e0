"""The bone map: the roles that are stored on the target, or else those that can be found."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import numpy as np
from bpy.types import Object

from ...solvers.character.humanoid import find_legs
from ...solvers.errors import ClipError, RigError
from ...solvers.motion import Motion
from ...solvers.retarget.roles import ROLES, Roles, find_roles, humanoid_of
from ...solvers.retarget.standing import is_on_all_fours
from ...solvers.skeleton import Skeleton
from ...solvers.vectors import Floats
from .. import rigify
from ..armature import armature_of, read_skeleton
from ..controls import control_rig, read_body
from ..curves import assigned_action
from ..exporting import TO_FILE_AXES
from ..legs import read_legs, some_poses
from ..records import FORMAT_VERSION
from ..stored import record_of
from .stored import retarget_record


@contextmanager
def about(obj: Object) -> Iterator[None]:
    """With two armatures at hand, an error must say which one it means."""
    try:
        yield
    except (RigError, ClipError) as error:
        raise error if f'"{obj.name}"' in str(error) else type(error)(f'In "{obj.name}": {error}') from None


def target_roles(target: Object) -> Roles:
    """An animal is made to walk on its hind legs only if the user has mapped it."""
    if stored := stored_roles(target, "target"):
        return stored
    roles, skeleton = found_roles(target), read_body(target)
    if is_on_all_fours(skeleton, humanoid_of(skeleton, roles), partial(keyed_poses, target, skeleton)):
        raise RigError(
            f'"{target.name}" does not look like a humanoid (it stands on "{roles["Left Hand"]}" as on '
            f'"{roles["Left Foot"]}"): choose another, or press Map Bones to stand it on its hind legs'
        )
    return roles


def keyed_poses(obj: Object, skeleton: Skeleton) -> Motion | None:
    return some_poses(obj, skeleton) if assigned_action(obj) else None


def source_roles(source: Object, target: Object) -> Roles:
    """The stored map holds for armatures with the very bones of the one that it was made for.

    For others it holds only if their roles cannot be found, since it may lack fingers that they have.
    """
    roles, mapped = stored_roles(target, "source"), retarget_record(target).mapped
    bones = set(armature_of(source).bones.keys())
    if roles and mapped and bones == set(armature_of(mapped).bones.keys()):
        return roles
    try:
        return found_roles(source)
    except RigError:
        if not (roles and bones.issuperset(roles.values())):
            raise
        return roles


def stored_roles(target: Object, side: str) -> dict[str, str]:
    return {pair.name: getattr(pair, side) for pair in retarget_record(target).pairs if getattr(pair, side)}


def store_map(target: Object, source: Object, sides: Mapping[str, Roles]) -> None:
    """`sides` has the roles of the "source" and of the "target". Every role gets a pair, if an empty one."""
    record = retarget_record(target)
    record.version, record.source, record.mapped = FORMAT_VERSION, source, source
    record.pairs.clear()  # An override keeps those that it has from its library.
    for role in dict.fromkeys([*ROLES, *record.pairs.keys(), *sides["source"], *sides["target"]]):
        if role not in record.pairs:
            record.pairs.add().name = role
        for side, roles in sides.items():
            setattr(record.pairs[role], side, roles.get(role, ""))


def found_roles(obj: Object) -> dict[str, str]:
    rig = control_rig(obj)
    skeleton = rig.body if rig else read_skeleton(obj)
    try:
        roles = find_roles(skeleton, read_legs(obj, skeleton))
    except RigError as error:
        roles = {} if record_of(obj).legs else _roles_however_it_lies(skeleton)
        if not roles:
            cause = str(error).partition(":")[0]
            raise RigError(
                f'"{obj.name}" does not look like a humanoid ({cause[0].lower()}{cause[1:]}): '
                "choose its hips, arms and legs under Bone Map"
            ) from error
    if rig and rigify.HEAD in rig.turners:
        roles["Head"] = rig.turners[rigify.HEAD][0]
    return roles


def _roles_however_it_lies(skeleton: Skeleton) -> dict[str, str]:
    """Legs without names are known by hanging down. In armature space that is along Z or Y."""
    for to_file in TO_FILE_AXES.values():
        with suppress(RigError):
            return find_roles(skeleton, find_legs(skeleton, partial(_at_rest, skeleton, to_file.T)))
    return {}


def _at_rest(skeleton: Skeleton, turn: Floats) -> Motion:
    placement = np.eye(4)
    placement[:3, :3] = turn
    return replace(Motion.at_rest(skeleton, 1, 1), placement=placement[None])
