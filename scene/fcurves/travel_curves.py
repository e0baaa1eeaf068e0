"""The travel that In Place took out, as F-curves on custom properties of the armature object."""

import numpy as np
from bpy.types import FCurve, Object

from ...solvers.animation import Travel
from ...solvers.jobs.root_motion import Bearer
from ...solvers.maths.vectors import Floats, join
from .curves import Curves, set_keys

GROUP = "Travel"
NAMES = {bearer: [f"{bearer.value} Travel {part}" for part in ("X", "Y", "Z", "Turn")] for bearer in Bearer}
PATHS = {f'["{name}"]' for names in NAMES.values() for name in names}


def read_travel(obj: Object, frames: Floats, space: Floats) -> tuple[Bearer, Travel] | None:
    """Reads any stored travel and its bearer. The curves track the origin of `space` (4, 4), in it."""
    curves = Curves(obj)
    for bearer in Bearer:
        found = [curves.playing(f'["{name}"]') for name in NAMES[bearer]]
        if any(found):
            *position, yaws = (curves.values_at(it, frames) if it else np.zeros(len(frames)) for it in found)
            if np.isfinite([*position, yaws]).all():
                path = join(position) @ space[:3, :3].T + space[:3, 3]
                return bearer, Travel.between(space[:3, 3], path, yaws)
    return None


def write_travel(obj: Object, bearer: Bearer, travel: Travel, frames: Floats, space: Floats) -> None:
    positions = (travel.path_of(space[:3, 3]) - space[:3, 3]) @ np.linalg.inv(space[:3, :3]).T
    curves = Curves(obj)
    for name, values in zip(NAMES[bearer], (*positions.T, travel.yaws), strict=True):
        obj[name] = 0.0  # Without its property a curve shows red, and the FBX exporter skips the action.
        set_keys(curves.new(f'["{name}"]', 0, GROUP), frames, values)


def remove_travel(obj: Object) -> None:
    curves = Curves(obj)
    for curve in filter(is_travel_curve, curves):
        curves.remove(curve)


def is_travel_curve(curve: FCurve) -> bool:
    return curve.data_path in PATHS
