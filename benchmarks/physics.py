"""Check Physics and Fix Flight beside Blender's Bake Action, and their time and memory on longer clips.

With a BVH file as its argument it uses that clip, and otherwise a generated run of 2,752 frames.
"""

import sys

import surefoot
from bake_peer import RATE, beside_bake, chosen_clip, finish, operators
from surefoot.solvers.sample_walk import Gait, sample_walk

RUN = Gait(seconds=2752 / RATE, rate=RATE, stride=2.6, period=0.72, stance=0.25)

if __name__ == "__main__":
    surefoot.register()
    clip = chosen_clip() if sys.argv[1:] else sample_walk(RUN)[0]
    check, fix = (
        beside_bake(clip, job) for job in (operators.surefoot.check_physics, operators.surefoot.fix_flight)
    )
    finish(["Check Physics", *check, "", "Fix Flight", *fix])
