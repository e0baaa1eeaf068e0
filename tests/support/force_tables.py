"""Export Forces, and its file read back."""

import csv

import bpy
import numpy as np


def exported_forces(folder, **settings):
    """The columns of the active armature's table, by their headings."""
    assert bpy.ops.surefoot.export_forces(filepath=str(folder / "forces"), **settings) == {"FINISHED"}
    with (folder / "forces.csv").open(encoding="utf-8-sig", newline="") as file:
        headings, *rows = csv.reader(file)
    columns = np.array(rows, float).T
    assert np.isfinite(columns).all() and len(set(headings)) == len(headings)
    return dict(zip(headings, columns, strict=True))


def vectors(table, heading):
    """(frames, 3). A star in the heading stands for the axis."""
    return np.stack([table[heading.replace("*", axis)] for axis in "XYZ"], axis=1)
