"""The bone map and its presets, and the armatures that Retarget refuses."""

import json
from dataclasses import replace

import bpy
import numpy as np
import pytest

from support import stage
from support.acting import (
    acting,
)
from support.characters import add_bone
from support.figures import FINGERS
from support.retargeting import ACT, HERO, assert_follows, pairs_of
from support.stage import action_of, activate, assert_refused
from surefoot.operators.framework.base import warnings_to
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.curves import every_curve
from surefoot.scene.jobs.retarget import presets
from surefoot.scene.rig.armature import create_armature

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot


def test_a_map_for_a_poorer_skeleton_does_not_cost_a_clip_its_fingers(clip, hero):
    add_animated_armature("Poor", acting(drop=FINGERS)[0])
    activate(hero)
    ops.map_bones(source="Poor")
    ops.retarget(source="Clip")
    assert len(stage.curve_of(hero, 'pose.bones["LeftRing2"].rotation_quaternion').keyframe_points) > 1


def test_an_override_keeps_its_own_map_and_source(clip, hero, tmp_path):
    ops.map_bones(source="Clip")
    ops.retarget()
    hero.surefoot_retarget.source = hero.surefoot_retarget.mapped = None
    bpy.data.libraries.write(str(tmp_path / "hero.blend"), {hero})
    bpy.data.objects.remove(hero)
    with bpy.data.libraries.load(str(tmp_path / "hero.blend"), link=True) as (_, wanted):
        wanted.objects = ["Hero"]
    scene, layer = bpy.context.scene, bpy.context.view_layer
    scene.collection.objects.link(wanted.objects[0])
    hero = activate(wanted.objects[0].override_hierarchy_create(scene, layer, do_fully_editable=True))
    ops.map_bones(source="Clip")
    hero.surefoot_retarget.pairs["Head"].target = "Neck"
    pairs = pairs_of(hero)
    hero = stage.save_and_reopen(tmp_path)
    assert pairs_of(hero) == pairs and len(hero.surefoot_retarget.pairs) == len(pairs)
    assert ops.retarget() == {"FINISHED"}
    assert_follows(hero, hero.surefoot_retarget.source)


def test_an_edited_map_is_used_and_survives_saving(clip, hero, tmp_path):
    for rig, name in ((clip, "Jaw"), (hero, "Mouth")):
        add_bone(activate(rig), name, "Head")
    clip.pose.bones["Jaw"].rotation_quaternion = (0.8, 0.6, 0, 0)
    ops.map_bones(source="Clip")
    assert pairs_of(hero)["Left Little 2"] == ("LeftPinky2", "LeftPinky2")
    ops.add_bone_pair()
    pairs = hero.surefoot_retarget.pairs
    pairs[-1].source, pairs[-1].target, pairs["Left Thumb 3"].target = "Jaw", "Mouth", ""
    hero = stage.save_and_reopen(tmp_path)
    ops.retarget()
    bpy.context.scene.frame_set(10)
    assert hero.pose.bones["Mouth"].rotation_quaternion.angle == pytest.approx(2 * np.arccos(0.8), abs=0.01)
    keyed = {curve.data_path.split('"')[1] for curve in every_curve(action_of(hero))}
    assert "LeftThumb2" in keyed and "LeftThumb3" not in keyed


def test_a_preset_fits_other_prefixes_and_letter_case(clip, hero):
    ops.map_bones(source="Clip")
    hero.surefoot_retarget.pairs["Head"].target = "Neck"
    ops.save_bone_map(name='../Our "map"')
    assert presets.preset_names() == ['../Our "map"']
    other = create_armature(
        "Other", replace(HERO, names=tuple(f"rig2:{name.upper()}" for name in HERO.names))
    )
    ops.map_bones(source="Clip", preset='../Our "map"')
    assert pairs_of(other)["Head"] == ("Head", "rig2:NECK")
    assert_refused('no bone map "Gone": choose from', ops.map_bones, source="Clip", preset="Gone")
    other.data.bones["rig2:NECK"].name = "Throat"
    assert_refused('no bone "Neck"', ops.map_bones, source="Clip", preset='../Our "map"')


@pytest.mark.parametrize("file", ["Jörg's (v2) + 100%.json", "地図.JSON"])
def test_a_map_loads_under_any_file_name_and_with_spaces_in_its_bones(clip, hero, file):
    for bone, name in (("Hips", " Bip01 Pelvis"), ("Head", "Bip01  Head "), ("Neck", "Bip01  Head")):
        hero.data.bones[bone].name = name
    ops.map_bones(source="Clip")
    hero.surefoot_retarget.pairs["Head"].target = "Bip01  Head "
    ops.save_bone_map(name="Ours")
    path, before = presets.preset_path("Ours"), pairs_of(hero)
    path = path.rename(path.with_name(file))
    hero.surefoot_retarget.pairs.clear()
    ops.map_bones(source="Clip", preset=path.stem)
    assert pairs_of(hero) == before
    ops.save_bone_map(name=path.stem)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_map_file_as_people_save_it(clip, hero, encoding):
    ops.map_bones(source="Clip")
    ops.save_bone_map(name="Ours")
    path, before = presets.preset_path("Ours"), pairs_of(hero)
    path.write_bytes(path.read_text().replace("\n", "\r\n\r\n").encode(encoding))
    hero.surefoot_retarget.pairs.clear()
    ops.map_bones(source="Clip", preset="Ours")
    assert pairs_of(hero) == before
    for text, message in (("[1]", "is no bone map"), (json.dumps({"format": 2}), "newer Surefoot")):
        path.write_text(text)
        assert_refused(message, ops.map_bones, source="Clip", preset="Ours")


def test_a_source_with_the_wrong_axis_up_is_named(clip, hero):
    clip.rotation_euler.x = np.pi / 2
    ops.retarget(source="Clip")
    assert "import it with another up axis" in action_of(hero).surefoot.summary


def test_bad_sources(clip, hero):
    stage.add_empty()
    clip.select_set(False)
    assert_refused("There is no source", ops.retarget)
    assert_refused('no object "Gone"', ops.retarget, source="Gone")
    assert_refused('"Empty" is not an armature', ops.retarget, source="Empty")
    assert_refused('"Hero" is both the source and the target', ops.retarget, source="Hero")
    track = clip.animation_data.nla_tracks.new()
    track.strips.new("Walk", 51, action_of(clip)).select = True
    clip.animation_data.nla_tracks.active, clip.animation_data.use_tweak_mode = track, True
    assert_refused('"Clip" is tweaking', ops.retarget, source="Clip", clips="ALL")
    clip.animation_data.use_tweak_mode, clip.animation_data.action, track.mute = False, None, True
    assert_refused('"Clip" has no action', ops.retarget, source="Clip")


def test_a_target_that_is_no_humanoid(clip):
    bpy.ops.object.armature_add()
    assert_refused('"Armature" does not look like a humanoid.*under Character', ops.retarget, source="Clip")


def test_a_wrong_map(clip, hero):
    ops.map_bones(source="Clip")
    hero.surefoot_retarget.pairs["Right Hand"].target = "LeftHand"
    assert_refused('"Hero".*"LeftHand" is mapped twice, as Left Hand and Right Hand', ops.retarget)
    ops.map_bones()
    hero.surefoot_retarget.pairs["Left Thumb 1"].source = "LeftUpLeg"
    assert_refused(r'"Clip".*"LeftUpLeg" is mapped twice.*under Bone Map', ops.retarget)


def test_a_constraint_that_hides_the_keys_is_told(clip, hero):
    prop = bpy.data.objects.new("Prop", bpy.data.meshes.new("Prop"))
    hero.pose.bones["LeftArm"].constraints.new("COPY_ROTATION").target = prop
    warnings = []
    with warnings_to(warnings.append):
        ops.retarget(source="Clip")
    assert any('"LeftHand" misses by' in it for it in warnings)


def test_an_animal_is_refused_until_it_is_mapped(data):
    fox = stage.import_file(data / "other/characters/Fox.glb")
    add_animated_armature("Clip", ACT)
    activate(fox)
    assert_refused("does not look like a humanoid.*b_LeftHand.*Map Bones", ops.retarget, source="Clip")
    ops.map_bones(source="Clip")
    assert ops.retarget() == {"FINISHED"}
