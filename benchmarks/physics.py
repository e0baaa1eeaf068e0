"""Check Physics and Fix Flight beside Bake Action. Some of Fix Flight's time is the same for any length."""

import sys

import numpy as np

import surefoot
from bake_peer import RATE, beside_bake, chosen_clip, finish, operators
from surefoot.solvers.animation import Motion, moved
from surefoot.solvers.maths.signals import spans
from surefoot.solvers.sample_walk import Gait, sample_walk


def bouncing_run() -> Motion:
    """Each of its flights is too high for its time."""
    motion, contacts = sample_walk(Gait(2752 / RATE, RATE, stride=2.2, period=0.8, stance=0.25))
    lift = np.zeros((len(motion), 3))
    for flight in spans(~contacts.planted.any(axis=1)):
        lift[flight, 2] = 0.08 * np.sin(np.linspace(0, np.pi, flight.stop - flight.start))
    return moved(motion, 0, lift)


if __name__ == "__main__":
    surefoot.register()
    clip = chosen_clip() if sys.argv[1:] else bouncing_run()
    check, fix = (
        beside_bake(clip, job) for job in (operators.surefoot.check_physics, operators.surefoot.fix_flight)
    )
    finish(["Check Physics:", *check, "Fix Flight:", *fix])
