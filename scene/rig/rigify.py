"""Reads the structure of a generated Rigify rig from its constraints and Rigify's rules for names."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from bpy.types import Object

from ...solvers.animation import Inheritance, Limb, Skeleton
from ...solvers.character.names import role_of
from ...solvers.ik.controls import ConstraintKind, CopyConstraint, IkLimb, MatchedRig, rests_bent
from .armature import armature_of, pose_bones, read_skeleton

ROOT, HEAD = "root", "head"
ORIGINAL, DEFORMING, INNER = "ORG-", "DEF-", ("ORG-", "DEF-", "MCH-", "VIS_")
LINKAGES = {
    "COPY_TRANSFORMS": ConstraintKind.TRANSFORM,
    "COPY_ROTATION": ConstraintKind.ROTATION,
    "DAMPED_TRACK": ConstraintKind.TRACK,
}
# The properties that change what a control's keys mean.
SPACES = ("IK_parent", "pole_parent", "torso_parent", "FK_limb_follow", "neck_follow", "head_follow")


def is_generated(obj: Object) -> bool:
    """Whether it is a live Rigify rig. One whose constraints were cleared by baking is a plain armature."""
    originals = (bone for bone in pose_bones(obj) if bone.name.startswith(ORIGINAL))
    has_id = armature_of(obj).get("rig_id") is not None
    return has_id and ROOT in pose_bones(obj) and any(bone.constraints for bone in originals)


def read_control_rig(obj: Object) -> MatchedRig | None:
    """Reads a Rigify rig. Its body has one bone per metarig bone, named after its DEF bone if any.

    None if the closed form does not hold: its spine has no FK controls, or a limb does not rest bent.
    """
    skeleton, bones = read_skeleton(obj), pose_bones(obj)
    twins = {it: DEFORMING + it.removeprefix(ORIGINAL) for it in skeleton.names if it.startswith(ORIGINAL)}
    joints = {deforming if deforming in bones else joint: joint for joint, deforming in twins.items()}
    body = _body(skeleton, joints)
    joints = {ROOT: ROOT} | {name: joints[name] for name in body.names[1:]}
    fk_controls = {name.replace("_fk", "", 1): name for name in skeleton.names if "_fk" in name}
    rotation_controls: dict[str, tuple[str, ...]] = {}
    for name in body.names[1:]:
        for control in _rotation_controls(obj, joints[name], fk_controls):
            rotation_controls[control] = (*rotation_controls.get(control, ()), name)
    limbs = tuple(filter(None, (_ik_limb(obj, body, joints, name) for name in body.names[1:])))
    ancestors = body.common_ancestors(body.index(ik.limb.upper) for ik in limbs) if limbs else []
    hips = body.names[ancestors[-1]] if ancestors else ROOT
    if not any(hips in rotated for rotated in rotation_controls.values()):
        return None
    toes = {
        body.names[parent]: name
        for name, parent in zip(body.names, body.parents, strict=True)
        if role_of(name) == "toe"
    }
    if not all(rests_bent(body, replace(ik.limb, digit=toes.get(ik.limb.end))) for ik in limbs):
        return None
    links = tuple(link for link, _, _ in links_of(obj))
    torso = _top_control(bones[joints[hips]])
    return MatchedRig(skeleton, body, joints, rotation_controls, limbs, links, ROOT, torso, hips)


def shown_bone(obj: Object, rig: MatchedRig, name: str) -> str:
    """The rig bone to sample for a body bone. Limbs' DEF bones lack twist; spines' ORG bones lack bend."""
    return rig.joints[name] if pose_bones(obj)[rig.joints[name]].constraints else name


def links_of(obj: Object) -> Iterator[tuple[CopyConstraint, Any, str]]:
    """Each link, with the owner and the name of the property that is its weight."""
    for bone in pose_bones(obj):
        constraint: Any
        for constraint in bone.constraints:
            if constraint.type == "ARMATURE":
                for it in constraint.targets:
                    if it.target == obj and it.subtarget:
                        yield CopyConstraint(bone.name, ConstraintKind.TRANSFORM, it.subtarget), it, "weight"
            elif constraint.type in LINKAGES and _follows_in_world(obj, constraint):
                link = CopyConstraint(bone.name, LINKAGES[constraint.type], constraint.subtarget)
                yield link, constraint, "influence"


def controls_behind(obj: Object, names: Iterable[str]) -> set[str]:
    """All the controls that can move these bones, tweaks and masters too."""
    waiting, found = list(names), set[str]()
    while waiting:
        bone = pose_bones(obj).get(waiting.pop())
        if bone and bone.name not in found:
            found.add(bone.name)
            waiting += [bone.parent.name] if bone.parent else []
            waiting += [getattr(it, "subtarget", "") for it in bone.constraints]
    return set(filter(is_control, found))


def is_control(name: str) -> bool:
    return not name.startswith(INNER)


def _body(skeleton: Skeleton, joints: dict[str, str]) -> Skeleton:
    names = {joint: name for name, joint in joints.items()} | {name: name for name in joints}

    def parent_of(name: str) -> str:
        ancestries = (skeleton.ancestry(skeleton.index(start))[-2::-1] for start in (name, joints[name]))
        above = (names.get(skeleton.names[bone], name) for ancestry in ancestries for bone in ancestry)
        return next((other for other in above if other != name), ROOT)

    parents, order = {name: parent_of(name) for name in joints}, [ROOT]
    for parent in order:
        order += [name for name in joints if parents[name] == parent]
    bones = [skeleton.index(joints.get(name, ROOT)) for name in order]
    return Skeleton(
        names=tuple(order),
        parents=(-1, *(order.index(parents[name]) for name in order[1:])),
        rest_heads=skeleton.rest_heads[bones],
        rest_axes=skeleton.rest_axes[bones],
        lengths=skeleton.lengths[bones],
        inheritance=(Inheritance(),) * len(order),
    )


def _follows_in_world(obj: Object, constraint: Any) -> bool:
    is_inside = constraint.target == obj and constraint.subtarget in pose_bones(obj)
    is_in_world = constraint.owner_space == constraint.target_space == "WORLD"
    return bool(is_inside and constraint.enabled and is_in_world)


def _copied(obj: Object, name: str) -> list[str]:
    """The bones whose transforms this one copies. For a limb those are its FK and then its IK bone."""
    constraints: Any = pose_bones(obj)[name].constraints
    return [it.subtarget for it in constraints if it.type == "COPY_TRANSFORMS" and _follows_in_world(obj, it)]


def _rotation_controls(obj: Object, joint: str, fk_controls: dict[str, str]) -> list[str]:
    stem, bones, copied = joint.removeprefix(ORIGINAL), pose_bones(obj), _copied(obj, joint)
    own = [name for name in (fk_controls.get(stem, stem), *copied) if name in bones and _is_main(name)]
    # Neck bones follow tweaks, which are children of one control.
    above = [it.name for name in copied[:1] for it in bones[name].parent_recursive if _is_main(it.name)]
    return list(dict.fromkeys(own)) or above[:1]


def _is_main(name: str) -> bool:
    return is_control(name) and "tweak" not in name


def _top_control(bone: Any) -> str:
    return str([it.name for it in bone.parent_recursive if is_control(it.name) and it.name != ROOT][-1])


def _ik_limb(obj: Object, body: Skeleton, joints: dict[str, str], end: str) -> IkLimb | None:
    chain = [body.names[bone] for bone in body.ancestry(body.index(end))[-3:]]
    copied = [_copied(obj, joints[name]) for name in chain]
    if len(chain) < 3 or any(len(names) != 2 for names in copied):
        return None
    upper, lower, effector = (pose_bones(obj)[names[1]] for names in copied)
    solvers: list[Any] = [it for it in lower.constraints if it.type == "IK"]
    poles = [it.pole_subtarget for it in solvers if it.subtarget == effector.name and it.pole_subtarget]
    if not poles:
        return None
    tweak = next(filter(is_control, _copied(obj, chain[1])), "") if chain[1].startswith(DEFORMING) else ""
    return IkLimb(Limb(end, *chain), upper.name, _top_control(effector), effector.name, poles[0], tweak)
