"""An armature's contact points besides the feet: hands, knees, elbows and those that the user added."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
from bpy.types import Object, PoseBone

from ...solvers.animation import Skeleton
from ...solvers.character import Character
from ...solvers.contacts import SOLE, ContactPoint
from ...solvers.contacts.points import ContactSite, own_site, usual_sites
from ...solvers.errors import RigError
from ...solvers.maths.vectors import Floats
from ..clip.sampling import hidden_bones
from ..fcurves.contact_curves import MAX_NAME_BYTES
from ..records import FORMAT_VERSION
from ..stored import record_of
from .armature import pose_bones
from .influences import driven_bones


def read_sites(obj: Object, skeleton: Skeleton, character: Character, by_controls: bool) -> list[ContactSite]:
    """Lists the contact points, without hidden arms or, unless posed `by_controls`, constrained ones."""
    sites = usual_sites(character)
    for bone, stored in stored_points(obj):
        sites.append(own_site(skeleton, sites, _point_named(stored.name), bone.name, np.array(stored.offset)))
    unusable = set() if by_controls else {skeleton.index(it) for it in driven_bones(obj)}
    unusable |= set(map(skeleton.index, hidden_bones(obj).intersection(skeleton.names)))
    return [
        it for it in sites if it.is_own or unusable.isdisjoint(skeleton.ancestry(skeleton.index(it.limb.end)))
    ]


def stored_points(obj: Object) -> Iterator[tuple[PoseBone, Any]]:
    """Each `StoredPoint`, with the bone that it is attached to."""
    return ((bone, stored) for bone in pose_bones(obj) for stored in cast(Any, bone).surefoot_points)


def add_point(
    obj: Object, skeleton: Skeleton, character: Character, name: str, bone: str, offset: Floats
) -> ContactSite:
    """Adds a contact point at `offset` (3,) in bone space. A one-word name gets "Point" appended."""
    point, sites = _point_named(name), read_sites(obj, skeleton, character, by_controls=True)
    if point.part in SOLE or point in [site.point for site in sites]:
        raise RigError(f'The name "{" ".join(point)}" is taken: choose another')
    if len(" ".join(point).encode()) > MAX_NAME_BYTES:
        raise RigError(f'The name "{name}" is too long: use {MAX_NAME_BYTES - len(" Point")} letters at most')
    site = own_site(skeleton, sites, point, bone, offset)
    stored = cast(Any, pose_bones(obj)[bone]).surefoot_points.add()
    stored.name, stored.offset, record_of(obj).version = site.name, offset, FORMAT_VERSION
    return site


def remove_point(obj: Object, name: str) -> None:
    for bone, stored in stored_points(obj):
        if _point_named(stored.name) == _point_named(name):
            points = cast(Any, bone).surefoot_points
            points.remove(points.find(stored.name))
            return
    names = ", ".join(stored.name for _, stored in stored_points(obj))
    remedy = f"choose from {names}" if names else "add one first"
    raise RigError(f'There is no added point "{name}": {remedy}')


def named_site(sites: Sequence[ContactSite], name: str) -> ContactSite:
    for site in sites:
        if site.point == _point_named(name):
            return site
    names = ", ".join(site.name for site in sites)
    raise RigError(f'There is no contact point "{name}": choose from {names}')


def _point_named(name: str) -> ContactPoint:
    limb, _, part = " ".join(name.split()).rpartition(" ")
    return ContactPoint(limb, part) if limb else ContactPoint(part, "Point")
