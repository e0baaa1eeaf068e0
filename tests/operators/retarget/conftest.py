import bpy
import pytest

from support.retargeting import ACT, HERO
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.rig.armature import create_armature


@pytest.fixture
def clip(blender):
    bpy.context.scene.render.fps = 30
    return add_animated_armature("Clip", ACT)


@pytest.fixture
def hero(clip):
    return create_armature("Hero", HERO)
