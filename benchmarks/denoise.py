"""Denoise beside Bake Action. Every bone is given noise and spikes, so that all are filtered and written."""

from dataclasses import replace

import numpy as np

import surefoot
from bake_peer import beside_bake, chosen_clip, finish, operators
from surefoot.solvers.animation import Motion
from surefoot.solvers.maths import rotations

NOISE, SPIKE = np.radians(1), np.radians(40)
SPIKE_SHARE = 0.002


def with_noise(motion: Motion) -> Motion:
    random, shape = np.random.default_rng(0), motion.locations.shape
    errors = NOISE * random.normal(size=shape) + SPIKE * (random.random(shape) < SPIKE_SHARE)
    return replace(
        motion, rotations=rotations.multiply(motion.rotations, rotations.from_rotation_vector(errors))
    )


if __name__ == "__main__":
    surefoot.register()
    finish(beside_bake(with_noise(chosen_clip()), operators.surefoot.denoise))
