"""Retarget beside Bake Action, onto the clip's own bones in other proportions, so that both key as many.

There is no skin, but what touches in the clip is kept, and that takes time.
"""

from dataclasses import replace

import surefoot
from bake_peer import beside_bake, chosen_clip, finish, operators, stage
from surefoot.scene.rig.armature import create_armature
from surefoot.solvers.animation import Inheritance, Motion, Skeleton

STOCKY = (0.13, 0.1, 0.08)


def stocky(skeleton: Skeleton) -> Skeleton:
    loose = (Inheritance(),) * len(skeleton)
    return replace(skeleton, rest_heads=skeleton.rest_heads * STOCKY, inheritance=loose)


def stage_with_character(motion: Motion) -> None:
    stage(motion)
    create_armature("Character", stocky(motion.skeleton))


if __name__ == "__main__":
    surefoot.register()
    finish(
        beside_bake(chosen_clip(), lambda: operators.surefoot.retarget(source="Clip"), stage_with_character)
    )
