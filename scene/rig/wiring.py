"""Reads how an armature's bones depend on each other, and on empties, through constraints and drivers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from bpy.types import Object, PoseBone

from ...solvers.animation import Skeleton
from ...solvers.character.names import is_mechanism
from ...solvers.ik.controls import Blend, Node, Rank, Reach, Wiring, deforming_body, upstream
from ...solvers.maths.rotations import EULER_ORDERS
from ...solvers.maths.vectors import Flags, length
from ..fcurves.channels import TRANSFORM_PROPERTIES, rotation_property, snapshot_of
from ..fcurves.curves import bone_of
from .armature import armature_of, pose_bones
from .influences import chain_of, driven_bones, switched_constraints
from .skins import skinned_bones

Part = PoseBone | Object  # A bone of the armature, or an empty.

TRACKING = {"DAMPED_TRACK", "TRACK_TO", "LOCKED_TRACK", "STRETCH_TO"}
COPYING = {"COPY_TRANSFORMS", "COPY_ROTATION"}
ADOPTING = {"CHILD_OF", "ARMATURE"}
SAME_JOINT = 0.15  # A share of a shin.


def read_deforming_body(obj: Object, skeleton: Skeleton) -> Skeleton:
    """The plain skeleton of the bones that move the skin or, without one, of those that may."""
    bones, switched = pose_bones(obj), switched_constraints(obj)
    inputs: dict[int, list[int]] = {}
    goals: dict[int, int] = {}  # Each IK target, and the bone that reaches for it.
    poles: set[int] = set()
    for index, name in enumerate(skeleton.names):
        inputs[index] = [skeleton.parents[index]] * (skeleton.parents[index] >= 0)
        for it in _active(bones[name], switched):
            inputs[index] += _own(skeleton, _targets(obj, it))
            if it.type == "IK":
                owner = index if it.use_tail else skeleton.parents[index]
                goals |= dict.fromkeys(_own(skeleton, [_part(obj, it.target, it.subtarget)]), owner)
                poles.update(_own(skeleton, [_part(obj, it.pole_target, it.pole_subtarget)]))
    driven = set(map(skeleton.index, driven_bones(obj)))
    names = (
        skinned_bones(obj) or [it.name for it in armature_of(obj).bones if it.use_deform] or skeleton.names
    )
    deforming = set(map(skeleton.index, names)) - poles
    heads, others = skeleton.rest_heads, sorted(deforming.difference(goals))
    for goal, owner in goals.items():
        # Riggers often leave Deform on for an IK target. It is a foot only if it is at the ankle, alone.
        tip = heads[owner] + skeleton.lengths[owner] * skeleton.rest_axes[owner, :, 1]
        near = SAME_JOINT * skeleton.lengths[owner]
        if length(heads[goal] - tip) > near or (length(heads[others] - tip) < near).any():
            deforming.discard(goal)
    return deforming_body(skeleton, deforming or {0}, inputs, driven.union(goals))


def _own(skeleton: Skeleton, parts: Iterable[Part | None]) -> list[int]:
    return [skeleton.index(part.name) for part in parts if isinstance(part, PoseBone)]


def read_wiring(obj: Object, names: Iterable[str]) -> tuple[Wiring, list[Part]]:
    """The wiring of these bones and of all that can move them, and the part that each node is."""
    reader = _Reader(obj)
    starts: list[Part] = [pose_bones(obj)[name] for name in names]
    parts = list(upstream(reader.all_inputs, starts))
    index = {part: number for number, part in enumerate(parts)}
    inputs: dict[int, set[int]] = {index[part]: {index[it] for it in reader.inputs(part)} for part in parts}
    all_inputs = {index[part]: {index[it] for it in reader.all_inputs(part)} for part in parts}
    reaches = (it for part in parts for it in reader.reaches(part, index))
    blends = filter(None, (reader.blend(part, index) for part in parts))
    nodes = tuple(reader.node(part, index) for part in parts)
    return Wiring(nodes, inputs, all_inputs, tuple(reaches), tuple(blends)), parts


def sliders(obj: Object) -> set[Part]:
    """The bones and empties whose transforms set a constraint's influence, as an FK-IK slider's does."""
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    return {part for it in drivers if ".constraints[" in it.data_path for part in _read_by(obj, it)}


class _Reader:
    def __init__(self, obj: Object) -> None:
        self.obj, self.switched = obj, switched_constraints(obj)
        self.solved_by: dict[Part, list[Any]] = defaultdict(list)
        for bone in pose_bones(obj):
            for constraint in (it for it in _active(bone, self.switched) if it.type in ("IK", "SPLINE_IK")):
                for link in chain_of(bone, constraint):
                    self.solved_by[link].append((bone, constraint))
        self.driver_inputs: dict[Part, list[Part]] = defaultdict(list)
        for curve in obj.animation_data.drivers if obj.animation_data else ():
            if driven := pose_bones(obj).get(bone_of(curve.data_path)):
                self.driver_inputs[driven] += _read_by(obj, curve)
        for part, solvers in self.solved_by.items():
            self.driver_inputs[part] += [it for solver in solvers for it in chain_of(*solver)]

    def inputs(self, part: Part) -> list[Part]:
        constraints = [*_active(part, self.switched), *(it for _, it in self.solved_by[part])]
        targets = [it for constraint in constraints for it in _targets(self.obj, constraint)]
        return [it for it in (self._parent(part), *targets) if it and it != part]

    def all_inputs(self, part: Part) -> list[Part]:
        return [*self.inputs(part), *self.driver_inputs[part]]

    def reaches(self, part: Any, index: dict[Part, int]) -> Iterator[Reach]:
        for it in _active(part, self.switched) if isinstance(part, PoseBone) else ():
            target = _part(self.obj, it.target, it.subtarget) if it.type in (*TRACKING, "IK") else None
            if target and it.type in TRACKING:
                yield Reach((index[part],), index[target])
            elif target and it.use_location and (chain := chain_of(part, it)[not it.use_tail :]):
                pole = _part(self.obj, it.pole_target, it.pole_subtarget)
                links = tuple(index[link] for link in reversed(chain))
                stretches = it.use_stretch and any(link.ik_stretch for link in chain)
                yield Reach(
                    links,
                    index[target],
                    index[pole] if pole else None,
                    it.pole_angle,
                    it.use_rotation,
                    stretches,
                )

    def blend(self, part: Part, index: dict[Part, int]) -> Blend | None:
        copies = [it for it in _active(part, self.switched) if it.type in COPYING]
        fading = [it for it in copies if it.influence < 1 or it.path_from_id() in self.switched]
        sources = tuple(index[it] for copy in copies for it in _targets(self.obj, copy))
        return Blend(index[part], sources, len(copies) == len(fading) == 1) if fading and sources else None

    def node(self, part: Part, index: dict[Part, int]) -> Node:
        constraints, parent = _active(part, self.switched), self._parent(part)
        limits = [it for it in constraints if it.type == "LIMIT_ROTATION"]
        node = Node(
            f"{part.name} (object)",
            np.array(self.obj.matrix_world.inverted_safe() @ part.matrix_world)
            if isinstance(part, Object)
            else np.eye(4),
            0,
            -1,
            Rank.VISIBLE,
            _free(part, "location", part.lock_location),
            _free(part, rotation_property(part), part.lock_rotation),
            part.rotation_mode if part.rotation_mode in EULER_ORDERS else "XYZ",
            is_adopted=isinstance(part, Object) or any(it.type in ADOPTING for it in constraints),
            is_limited=any(it.use_limit_x or it.use_limit_y or it.use_limit_z for it in limits),
        )
        if isinstance(part, Object):
            return node
        blend, copies = self.blend(part, index), [it for it in constraints if it.type in COPYING]
        replacing = (it for it in copies if it.mix_mode == "REPLACE" and not blend)
        copied = [index[source] for it in replacing for source in _targets(self.obj, it)]
        return node._replace(
            copied=copied[-1] if copied else -1,
            name=part.name,
            rest=np.array(part.bone.matrix_local),
            length=part.bone.length,
            parent=index[parent] if parent else -1,
            rank=self._rank(part),
            free_location=node.free_location & (not part.bone.use_connect),
            inherits_rotation=part.bone.use_inherit_rotation,
        )

    def _rank(self, bone: Any) -> Rank:
        """A shape marks a control even where it is hidden, as FK controls often are under IK."""
        collections = bone.bone.collections
        is_hidden = bone.bone.hide or (
            collections and not any(it.is_visible_effectively for it in collections)
        )
        is_filed = is_hidden and collections and all(is_mechanism(it.name) for it in collections)
        if is_filed or is_mechanism(bone.name):
            return Rank.HIDDEN if bone.bone.use_deform else Rank.MECHANISM
        if bone.name.upper().startswith(("DEF-", "DEF_", "DEF.")):
            return Rank.HIDDEN
        return Rank.SHAPED if bone.custom_shape else Rank.HIDDEN if is_hidden else Rank.VISIBLE

    def _parent(self, part: Any) -> Part | None:
        if isinstance(part, PoseBone):
            return part.parent
        return _part(self.obj, part.parent, part.parent_bone if part.parent_type == "BONE" else "")


def _active(part: Part, switched: set[str]) -> list[Any]:
    return [
        it for it in part.constraints if (it.enabled and it.influence > 0) or it.path_from_id() in switched
    ]


def _part(obj: Object, target: Object | None, bone: str) -> Part | None:
    """The bone or the empty that a constraint or a driver names. Other objects are never keyed."""
    if target == obj:
        return pose_bones(obj).get(bone)
    return target if isinstance(target, Object) and target.type == "EMPTY" else None


def _targets(obj: Object, constraint: Any) -> list[Part]:
    named = [(it.target, it.subtarget) for it in getattr(constraint, "targets", ())]
    named += [
        (getattr(constraint, f"{kind}target", None), getattr(constraint, f"{kind}subtarget", ""))
        for kind in ("", "pole_")
    ]
    if constraint.type == "SPLINE_IK" and constraint.target:
        named += [(it.object, it.subtarget) for it in constraint.target.modifiers if it.type == "HOOK"]
    return [part for it in named if (part := _part(obj, *it))]


def _read_by(obj: Object, curve: Any) -> list[Part]:
    """The parts whose transforms a driver reads."""
    found = []
    for variable in curve.driver.variables:
        for it in variable.targets:
            is_channel = it.data_path.rpartition(".")[2].partition("[")[0] in TRANSFORM_PROPERTIES
            if variable.type != "SINGLE_PROP" or is_channel:
                found.append(_part(obj, it.id, bone_of(it.data_path) if is_channel else it.bone_target))
    return [part for part in found if part]


def _free(part: Any, channel: str, locks: Any) -> Flags:
    """(3,): the axes of a channel that keys may change."""
    animation, path = part.id_data.animation_data, part.path_from_id(channel)
    free = ~np.array(list(locks), bool)
    for axis in range(4) if animation else ():
        if (driver := animation.drivers.find(path, index=axis)) and not driver.mute:
            free[axis if len(getattr(part, channel)) == 3 else slice(None)] = False
    if isinstance(part, Object):
        deltas = (values for name, values in snapshot_of(part).values.items() if name.startswith("delta_"))
        is_plain = all(set(values) <= {0, 1} for values in deltas) and not part.delta_location.length
        free &= part.is_editable and is_plain
    return free
