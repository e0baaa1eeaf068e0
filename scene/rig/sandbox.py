"""Has Blender evaluate a rig in poses that are no part of any action, and leaves no trace of that."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import FCurve, Object, PoseBone

from ...solvers.ik.controls import Channels, Evaluated
from ...solvers.maths.vectors import Floats
from ..clip.sampling import unhidden
from ..clip.writing import NO_ROTATION
from ..context import current_layer, current_scene, read_array, set_attributes, temporarily
from ..fcurves.channels import (
    TRANSFORM_PROPERTIES,
    from_quaternions,
    is_transform,
    moves_object,
    rotation_property,
)
from ..fcurves.contact_curves import is_contact_curve
from ..fcurves.curves import assigned_curves, plays, set_action, slot_of
from .armature import pose_bones
from .wiring import Part

CLAMPING = {"LIMIT_ROTATION", "LIMIT_LOCATION", "LIMIT_DISTANCE", "FLOOR"}


class Sandbox:
    """A scene with nothing but a rig and its empties, so that no skin is evaluated with them."""

    def __init__(self, obj: Object, parts: Sequence[Part], scene: Any, restore: ExitStack) -> None:
        self._obj, self._parts, self._scene, self._restore = obj, parts, scene, restore
        self._nodes = [node for node, part in enumerate(parts) if isinstance(part, PoseBone)]
        self._bones = [pose_bones(obj).find(parts[node].name) for node in self._nodes]
        self._empties = {node: part for node, part in enumerate(parts) if isinstance(part, Object)}
        self._curves: list[FCurve] = []
        self.name, self.frame = obj.name, current_scene().frame_float
        self._go_to(self.frame)
        self._depsgraph = scene.view_layers[0].depsgraph

    def play(self, frames: Floats) -> Channels:
        """The channels that the parts' animation gives them."""
        matrices = np.empty((len(frames), len(self._parts), 4, 4), np.float32)
        for matrix, frame in zip(matrices, frames, strict=True):
            self._go_to(frame)
            self._read(matrix, "matrix_basis", "matrix_basis")
        return _channels(matrices)

    def present(self) -> Channels:
        """The channels as they are now: one pose."""
        return _channels(np.array([[part.matrix_basis for part in self._parts]]))

    def take_over(self, keeps_curves: bool) -> None:
        """Stops the parts' animation. With `keeps_curves`, the armature's object and properties play on."""
        curves = (it for it in assigned_curves(self._obj) or () if plays(it) and not is_contact_curve(it))
        self._curves = [it for it in curves if keeps_curves and (moves_object(it) or not is_transform(it))]
        self._curves = [it for it in self._curves if _value_of(self._obj, it) is not None]
        for curve in self._curves:
            self._restore.callback(_set_value, self._obj, curve, _value_of(self._obj, curve))
        for animation in filter(None, (it.animation_data for it in (self._obj, *self._empties.values()))):
            self._restore.callback(set_action, animation, animation.action, slot_of(animation))
            self._restore.enter_context(temporarily(animation, use_nla=False))
            animation.action = None

    def evaluate(self, channels: Channels, frames: Floats) -> Evaluated:
        """The parts' poses under these channels, each at its frame."""
        bones, values = pose_bones(self._obj), self._values(channels)
        every = {name: read_array(bones, name, rows.shape[-1]) for name, rows in values.items()}
        matrices = np.empty((len(frames), len(self._parts), 4, 4), np.float32)
        for pose, (matrix, frame) in enumerate(zip(matrices, frames, strict=True)):
            for name, rows in values.items():
                every[name][self._bones] = rows[pose, self._nodes]
                bones.foreach_set(name, every[name].ravel())
                for node, empty in self._empties.items():
                    setattr(empty, name, rows[pose, node].tolist())
            for curve in self._curves:
                _set_value(self._obj, curve, curve.evaluate(frame))
            self._obj.update_tag(refresh={"OBJECT", "DATA"})
            self._go_to(frame)
            self._read(matrix, "matrix", "matrix_world")
            if self._empties:
                to_armature = self._obj.evaluated_get(self._depsgraph).matrix_world.inverted_safe()
                matrix[list(self._empties)] = np.array(to_armature) @ matrix[list(self._empties)]
        return Evaluated.of(matrices.astype(float))

    def _values(self, channels: Channels) -> dict[str, Floats]:
        """The channels by property (poses, parts, n). A library override ignores `matrix_basis` in bulk."""
        values = {"location": channels.locations, "scale": channels.scales}
        for node, part in enumerate(self._parts):
            name = rotation_property(part)
            rest = np.array([NO_ROTATION[name]], float)
            rows = values.setdefault(name, np.tile(rest, (*channels.scales.shape[:2], 1)))
            rows[:, node] = from_quaternions(part, channels.rotations[:, node], rest)
        return values

    @contextmanager
    def without_limits(self) -> Iterator[None]:
        """Turns off what clamps the parts, since a probe that runs into a limit shows nothing."""
        with ExitStack() as restore:
            for constraint in (it for part in self._parts for it in part.constraints):
                if constraint.type in CLAMPING and constraint.enabled:
                    restore.enter_context(temporarily(constraint, enabled=False))
            yield

    def _go_to(self, frame: float) -> None:
        self._scene.frame_set(int(frame // 1), subframe=float(frame % 1))

    def _read(self, matrices: Any, of_bones: str, of_empties: str) -> None:
        bones = pose_bones(self._obj.evaluated_get(self._depsgraph))
        matrices[self._nodes] = read_array(bones, of_bones, 16).reshape(-1, 4, 4)[self._bones].swapaxes(1, 2)
        for node, empty in self._empties.items():
            matrices[node] = getattr(empty.evaluated_get(self._depsgraph), of_empties)


@contextmanager
def sandbox(obj: Object, parts: Sequence[Part]) -> Iterator[Sandbox]:
    """Yields a sandbox. On exit, all channels and animation are as they were."""
    empties, bones = [part for part in parts if isinstance(part, Object)], pose_bones(obj)
    current_layer().update()
    with ExitStack() as restore:
        scene = bpy.data.scenes.new("Surefoot sandbox")
        restore.callback(obj.update_tag)
        restore.callback(bpy.data.scenes.remove, scene)
        for name in TRANSFORM_PROPERTIES:
            width = len(getattr(obj, name))
            restore.callback(bones.foreach_set, name, read_array(bones, name, width).ravel())
            for empty in empties:
                restore.callback(setattr, empty, name, getattr(empty, name)[:])
        for member in (obj, *empties):
            scene.collection.objects.link(member)
        yield Sandbox(obj, parts, scene, restore)


def _channels(matrices: Any) -> Channels:
    channels = Channels.of(matrices.astype(float))
    is_flat = ~np.isfinite(channels.rotations).all(axis=-1) | (np.abs(channels.scales) < 1e-7).any(axis=-1)
    channels.rotations[is_flat] = 1, 0, 0, 0
    return channels._replace(scales=unhidden(channels.scales))


def _value_of(obj: Object, curve: FCurve) -> Any:
    """The present value of a curve's channel, or None if the rig has no such property."""
    try:
        value: Any = obj.path_resolve(curve.data_path)
    except ValueError:
        return None
    value = value if isinstance(value, str) or not hasattr(value, "__len__") else value[curve.array_index]
    return None if isinstance(value, str) else value


def _set_value(obj: Any, curve: FCurve, value: float) -> None:
    path, old = curve.data_path, obj.path_resolve(curve.data_path)
    if hasattr(old, "__len__"):
        old[curve.array_index] = type(old[curve.array_index])(value)
    elif path.endswith('"]'):
        owner, _, name = path[:-2].rpartition('["')
        (obj.path_resolve(owner) if owner else obj)[bpy.utils.unescape_identifier(name)] = type(old)(value)
    else:
        owner, _, name = path.rpartition(".")
        set_attributes(obj.path_resolve(owner) if owner else obj, {name: type(old)(value)})
