"""A `Motion` as keys in the assigned action."""

import numpy as np
from bpy.types import FCurve, Object

from ..solvers import rotations
from ..solvers.kinematics import decompose
from ..solvers.motion import Motion
from ..solvers.vectors import Floats, length
from .armature import pose_bones
from .channels import Owner, from_quaternions, read_channel, rotation_property
from .curves import Curves, get_points, set_choice, set_points

UNCHANGED = 1e-6  # Radians, or a share of the value: about what a float32 key can hold.


def write_motion(obj: Object, motion: Motion, frames: Floats, read_as: Motion | None = None) -> None:
    """Keys the bones at `frames`, in their own rotation modes.

    Given the motion that the action was `read_as`, only the channels that differ from it are touched.
    """
    curves = Curves(obj)
    for index, name in enumerate(motion.skeleton.names):
        bone = pose_bones(obj)[name]
        for channel, values, before in (
            ("location", motion.locations, read_as and read_as.locations),
            ("rotation", motion.rotations, read_as and read_as.rotations),
            ("scale", motion.scales, read_as and read_as.scales),
        ):
            if before is None or _differs(channel, values[:, index], before[:, index]):
                _write_channel(bone, channel, values[:, index], curves, frames)
    curves.action.update_tag()


def write_placement(obj: Object, placement: Floats, frames: Floats) -> None:
    """Keys an object that has no parent and no deltas to the world matrices (frames, 4, 4)."""
    curves = Curves(obj)
    turns, scales = decompose(placement[:, :3, :3])
    for channel, values in (("location", placement[:, :3, 3]), ("rotation", turns), ("scale", scales)):
        _write_channel(obj, channel, values, curves, frames)
    curves.action.update_tag()


def _differs(channel: str, values: Floats, before: Floats) -> bool:
    if channel == "rotation":
        turn = rotations.multiply(rotations.conjugate(before), values)
        return bool(length(rotations.to_rotation_vector(turn)).max() > UNCHANGED)
    return not np.allclose(values, before, rtol=UNCHANGED, atol=UNCHANGED / 100)


def _write_channel(owner: Owner, channel: str, values: Floats, curves: Curves, frames: Floats) -> None:
    name = rotation_property(owner) if channel == "rotation" else channel
    recorded = read_channel(owner, name, curves, frames)
    if channel == "rotation":
        values = from_quaternions(owner, values, recorded)
    path = owner.path_from_id(name)
    for index in range(values.shape[1]):
        curve = curves.playing(path, index)
        # Modifiers are part of what was read. Only Cycles, which acts outside the keys, can stay.
        if curve and curve.keyframe_points and all(modifier.type == "CYCLES" for modifier in curve.modifiers):
            same = np.isclose(values[:, index], recorded[:, index], rtol=UNCHANGED, atol=UNCHANGED)
            changed = np.flatnonzero(~same)
            if len(changed):
                _rekey(curve, frames, values[:, index], frames[changed[0]], frames[changed[-1]])
        else:
            _rekey(curves.new(path, index, owner.name), frames, values[:, index], frames[0], frames[-1])


def _rekey(curve: FCurve, frames: Floats, values: Floats, first: float, last: float) -> None:
    """Gives the curve a linear key on every frame from `first` to `last`, and keeps its shape elsewhere."""
    old = get_points(curve)[:, 0]
    # A sparse segment would change its shape if it were cut, so it is keyed whole.
    first, last = old[old < first].max(initial=frames[0]), old[old > last].min(initial=frames[-1])
    if curve.modifiers and (old[0] > frames[0] or old[-1] < frames[-1]):
        first, last = frames[0], frames[-1]  # New keys would lengthen the cycle that fills the rest.
    outside = (old <= first) & (first > frames[0]) | (old >= last) & (last < frames[-1])
    for side in ("handle_left_type", "handle_right_type"):
        # Automatic handles would swing round to face the new keys.
        set_choice(curve, side, "FREE", outside)

    wanted = frames[(frames >= first) & (frames <= last)]
    missing = wanted[np.searchsorted(old, wanted - 0.0101) == np.searchsorted(old, wanted + 0.0101)]
    curve.keyframe_points.add(len(missing))
    points = get_points(curve).astype(float)
    points[len(old) :, 0] = missing
    inside = np.concatenate([~outside, np.ones(len(missing), bool)])
    points[inside, 1] = np.interp(points[inside, 0], frames, values)
    set_points(curve, "co", points)
    set_choice(curve, "interpolation", "LINEAR", inside | (points[:, 0] == first))
    curve.update()
