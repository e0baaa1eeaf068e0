"""Retarget beside Bake Action, onto the clip's own bones in other proportions, so that both key as many.

There is no skin, but what touches in the clip is kept, and that takes time.
"""

from dataclasses import replace

import numpy as np

import surefoot
from bake_peer import TRIES, bake, beside_bake, chosen_clip, finish, operators, seconds, skating_walk, stage
from surefoot.scene.rig.armature import create_armature
from surefoot.solvers.animation import Inheritance, Motion, Skeleton

STOCKY = (0.13, 0.1, 0.08)


def stocky(skeleton: Skeleton) -> Skeleton:
    loose = (Inheritance(),) * len(skeleton)
    return replace(skeleton, rest_heads=skeleton.rest_heads * STOCKY, inheritance=loose)


def stage_with_character(motion: Motion) -> None:
    stage(motion)
    create_armature("Character", stocky(motion.skeleton))


def retarget() -> None:
    operators.surefoot.retarget(source="Clip")


def plain_walk() -> str:
    walk = skating_walk()
    jobs = (retarget, stage_with_character), (lambda: bake(len(walk)), stage)
    taken, baking = np.min([[seconds(walk, *job) for job in jobs] for _ in range(TRIES)], axis=0)
    return f"A generated plain walk of {len(walk):,} frames takes a share of {taken / baking:.3f}."


if __name__ == "__main__":
    surefoot.register()
    finish([*beside_bake(chosen_clip(), retarget, stage_with_character), plain_walk()])
