"""Adds the difference between two motions, on some frames, to the keys of the assigned action."""

from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import FCurve, Object

from ...solvers.animation.motion import CHANNELS, Motion
from ...solvers.character.grafts import own_motion
from ...solvers.maths import rotations
from ...solvers.maths.vectors import Floats, length
from ..fcurves.curves import FixedCurves
from ..rig.snapshots import Setup
from .reading import read_keyed_motion
from .rekeying import rekey_motion
from .writing import UNCHANGED


def write_change(obj: Object, before: Motion, after: Motion, frames: Floats, every: Floats) -> list[FCurve]:
    """Changes the keys by as much as `after` differs from `before`, and returns the curves that changed.

    Both have a pose for each of `frames`, a subset of the clip's frames `every`.
    """
    before, after = own_motion(before), own_motion(after)
    changes = {
        "locations": after.locations - before.locations,
        "rotations": rotations.multiply(after.rotations, rotations.conjugate(before.rotations)),
        "scales": after.scales / before.scales - 1,
    }
    # A quaternion's vector part is 0 for the identity, whatever its sign.
    is_changed = {name: length(change[..., -3:]) > UNCHANGED for name, change in changes.items()}
    names = np.compress(np.any(list(is_changed.values()), axis=(0, 1)), before.skeleton.names).tolist()
    curves = FixedCurves(obj)
    keyed = read_keyed_motion(Setup.of(obj).only(names), curves, every, before.rate)
    channels: dict[str, Any] = {name: getattr(keyed, name).copy("F") for name in CHANNELS}
    for name, values in channels.items():
        for bone in np.flatnonzero(is_changed[name].any(axis=0)):
            where = np.searchsorted(every, frames), keyed.skeleton.index(before.skeleton.names[bone])
            old, change = values[where], changes[name][:, bone]
            if name == "rotations":
                values[where] = rotations.multiply(change, old)
            else:
                values[where] = old + change * (old if name == "scales" else 1)
    return rekey_motion(obj, keyed, replace(keyed, **channels), every, curves).written
