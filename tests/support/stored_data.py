"""All that Surefoot has stored in the open file, as plain values."""

import hashlib

import bpy

from surefoot.scene.fcurves.curves import every_curve, get_points


def stored_data():
    owners = {f"action {action.name}": action for action in bpy.data.actions}
    for obj in bpy.data.objects:
        owners[f"object {obj.name}"] = obj
        owners |= {f"bone {obj.name}/{bone.name}": bone for bone in (obj.pose.bones if obj.pose else ())}
    found = {}
    for owner_name, owner in owners.items():
        for name in owner.bl_rna.properties.keys():  # noqa: SIM118
            if name.startswith("surefoot") and owner.is_property_set(name):
                found |= _flattened(f"{owner_name}: {name}", getattr(owner, name))
    for action in bpy.data.actions:
        curves = sorted(
            (it.data_path, it.array_index, get_points(it).tobytes()) for it in every_curve(action)
        )
        found[f"action {action.name}: keys"] = _digest(repr(curves))
    return found


def _flattened(path, value):
    """Only what was set, since a later version may have more fields."""
    if isinstance(value, bpy.types.PropertyGroup):
        names = [it.identifier for it in value.bl_rna.properties if value.is_property_set(it.identifier)]
        parts = [_flattened(f"{path}.{name}", getattr(value, name)) for name in names if name != "rna_type"]
    elif isinstance(value, bpy.types.bpy_prop_collection):
        parts = [
            {f"{path} count": len(value)},
            *(_flattened(f"{path}[{at}]", value[at]) for at in _ends(value)),
        ]
    elif isinstance(value, bpy.types.ID):
        return {path: value.name}
    elif isinstance(value, str):
        return {path: value if len(value) < 200 else _digest(value)}
    else:
        return {path: list(value) if hasattr(value, "__len__") else value}
    return {key: it for part in parts for key, it in part.items()}


def _ends(items):
    return sorted({0, len(items) - 1}) if items else []


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]
