"""Ground meshes whose heights are known, and measures of a character on them."""

import bpy
import numpy as np

from support import measures, stage
from surefoot.scene.fcurves.contact_curves import read_contacts

RISE, GOING = 0.17, 0.28
# Heights in metres at human size, for distances along the walk and to its left.
SHAPES = {
    "ramp": lambda x, y: 0.25 * x + 0.05 * y,
    "rolling": lambda x, y: 0.12 * np.sin(2 * x) * np.cos(1.3 * y),
    "stairs up": lambda x, y: RISE * np.floor(x / GOING),
    "stairs down": lambda x, y: -RISE * np.floor(x / GOING),
}


def add_mesh(name, points):
    """A grid through (rows, columns, 3). The active object stays."""
    grid = np.arange(points[..., 0].size).reshape(points.shape[:2])
    faces = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=-1)
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(points.reshape(-1, 3).tolist(), [], faces.reshape(-1, 4).tolist())
    obj = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def add_ground(shape, legs):
    """The mesh "Ground" along a walk's `legs`. Returns its height function, for legs at human size."""
    hips = measures.at_human_size(legs)[:, :, 0].mean(axis=1) * (1, 1, 0)
    scale, distance = np.ptp(measures.at_human_size(legs)) / np.ptp(legs), measures.norm(hips[-1] - hips[0])
    along = (hips[-1] - hips[0]) / distance
    left = np.cross((0, 0, 1), along)
    # A row on each side of every edge, so that risers are upright.
    rows = np.add.outer(np.arange(-30, 25 * distance + 40) * 0.04, (-1e-5, 1e-5)).ravel()
    x, y = np.meshgrid(rows, np.linspace(-0.6, 0.6, 13), indexing="ij")
    points = hips[0] + x[..., None] * along + y[..., None] * left + shape(x, y)[..., None] * (0, 0, 1)
    add_mesh("Ground", points / scale)
    return lambda places: shape((places - hips[0]) @ along, (places - hips[0]) @ left)


def ball_plants(rig, frames):
    """(side, frames) of the stored contacts."""
    return measures.true_plants(read_contacts(rig, stage.action_of(rig), frames))


def pop_limit(rate):
    return 0.003 * max(1, 120 / rate)
