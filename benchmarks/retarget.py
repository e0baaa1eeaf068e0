"""Retarget beside Bake Action, onto the clip's own bones in other proportions, so that both key as many."""

from dataclasses import replace

import surefoot
from bake_peer import beside_bake, chosen_clip, finish, operators, stage
from surefoot.scene.rig.armature import create_armature
from surefoot.solvers.animation import Inheritance, Motion

STOCKY = (0.13, 0.1, 0.08)


def stage_with_character(motion: Motion) -> None:
    stage(motion)
    heads, loose = motion.skeleton.rest_heads * STOCKY, (Inheritance(),) * len(motion.skeleton)
    create_armature("Character", replace(motion.skeleton, rest_heads=heads, inheritance=loose))


if __name__ == "__main__":
    surefoot.register()
    finish(
        beside_bake(chosen_clip(), lambda: operators.surefoot.retarget(source="Clip"), stage_with_character)
    )
