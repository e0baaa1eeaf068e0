"""A target's adjustments: their properties, and how they become the solver's and a preset's."""

from collections.abc import Mapping
from dataclasses import fields
from math import radians
from typing import Any

import numpy as np
from bpy.props import BoolProperty, CollectionProperty, FloatProperty, FloatVectorProperty
from bpy.types import PropertyGroup
from mathutils import Euler

from ....solvers.contacts.touch import Strengths
from ....solvers.jobs.retarget import Adjustments
from ...records import INSERTABLE, OVERRIDABLE

STRENGTHS = tuple(it.name for it in fields(Strengths))
OFFSETS = ("stride", "arm_spacing", "shoulders_up", "shoulders_forward", "head", "hips", "relax_hands")


def _angle(name: str, description: str) -> Any:
    limit = radians(60)
    return FloatProperty(
        name=name,
        description=description,
        subtype="ANGLE",
        min=-limit,
        max=limit,
        step=100,
        override=OVERRIDABLE,
    )


def _strength(name: str, description: str) -> Any:
    description = f"{description}. At 0 that is off"
    return FloatProperty(
        name=name, description=description, subtype="FACTOR", default=1, min=0, max=1, override=OVERRIDABLE
    )


class PosedRole(PropertyGroup):
    """One bone of the retarget pose, named after its role. `rotation` is a rotation vector in the T-pose."""

    rotation: FloatVectorProperty(override=OVERRIDABLE)


class StoredAdjustments(PropertyGroup):
    """`Object.surefoot_retarget.adjustments`."""

    pose: CollectionProperty(type=PosedRole, override=INSERTABLE)
    stride: FloatProperty(
        name="Stride",
        description="Scales the steps and the travel",
        default=1,
        min=0.25,
        max=2,
        soft_min=0.7,
        soft_max=1.3,
        step=1,
        override=OVERRIDABLE,
    )
    arm_spacing: _angle("Arm Spacing", "Turns the arms away from the body, or towards it")
    shoulders_up: _angle("Shoulders Up", "Raises the collars. The arms keep their directions")
    shoulders_forward: _angle("Forward", "Brings the collars forward. The arms keep their directions")
    head: FloatVectorProperty(
        name="Head",
        description="Nods, tilts and turns the head",
        subtype="EULER",
        step=100,
        override=OVERRIDABLE,
    )
    hips: FloatVectorProperty(
        name="Hips",
        description="Moves the hips to their left, back and up. The feet stay",
        subtype="TRANSLATION",
        step=1,
        override=OVERRIDABLE,
    )
    relax_hands: BoolProperty(
        name="Relax Hands",
        description="Curl the fingers a little where the source has none",
        default=True,
        override=OVERRIDABLE,
    )
    floor: _strength("Floor", "How far the skin stays out of the floor, and rests on it")
    scenery: _strength("Seat and Wall", "How far the hips stay on a seat, and a hand on a wall or a table")
    hands: _strength("Hand on Hand", "How far hands meet where the source's do")
    body: _strength("Hand on Body", "How far a hand stays on the head, the trunk or a limb")
    prop: _strength("Prop", "How far two hands keep their distance, as on something that they carry")
    partner: _strength("Partner", "How far a hand stays on the other performer")
    clear: _strength("Keep Clear", "How far hands and forearms stay out of the body")


def read_adjustments(stored: Any) -> Adjustments:
    return Adjustments(
        {it.name: tuple(it.rotation) for it in stored.pose},
        stored.arm_spacing,
        (stored.shoulders_up, stored.shoulders_forward),
        tuple(Euler(stored.head).to_quaternion().to_exponential_map()),  # type: ignore[arg-type]
        tuple(stored.hips),
        stored.stride,
        stored.relax_hands,
        Strengths(*(getattr(stored, name) for name in STRENGTHS)),
    )


def store_pose(stored: Any, pose: Mapping[str, Any]) -> None:
    stored.pose.clear()
    for role, rotation in pose.items():
        posed = stored.pose.add()
        posed.name, posed.rotation = role, rotation


def as_table(stored: Any) -> dict[str, Any]:
    """Numbers and lists of them by name, for a preset."""
    table = {name: np.array(getattr(stored, name)).tolist() for name in (*OFFSETS, *STRENGTHS)}
    return table | {"pose": {it.name: list(it.rotation) for it in stored.pose}}


def store_table(stored: Any, table: Mapping[str, Any]) -> None:
    """Sets the adjustments of a preset, and all others to their defaults. A wrong value changes nothing."""
    before = as_table(stored)
    try:
        _store(stored, table)
    except Exception:
        _store(stored, before)
        raise


def _store(stored: Any, table: Mapping[str, Any]) -> None:
    for name in (*OFFSETS, *STRENGTHS):
        stored.property_unset(name)
        if name in table:
            setattr(stored, name, table[name])
    store_pose(stored, table.get("pose", {}))
