"""Spoils generated motion with known noise, through scipy's rotations and none of the product's."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from support.figures import scipy_rotation


def turned(motion, vectors):
    """Each bone turned further, by rotation vectors (frames, bones, 3) in degrees."""
    turns = scipy_rotation(motion.rotations) * Rotation.from_rotvec(vectors.reshape(-1, 3), degrees=True)
    return replace(motion, rotations=np.roll(turns.as_quat(), 1, axis=-1).reshape(motion.rotations.shape))


def jittered(motion, degrees=1.0, seed=0):
    return turned(motion, degrees * np.random.default_rng(seed).normal(size=motion.locations.shape))


def degrees_between(a, b):
    """(frames, bones)."""
    angles = (scipy_rotation(a.rotations).inv() * scipy_rotation(b.rotations)).magnitude()
    return np.degrees(angles).reshape(a.rotations.shape[:2])
