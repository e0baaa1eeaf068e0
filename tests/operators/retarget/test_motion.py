"""The motion that Retarget gives a character."""

import re
from dataclasses import replace

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import measures, stage
from support.acting import (
    A_POSE,
    STROLL,
    Y_UP,
    acting,
    degrees_between,
    disguised,
    proportioned,
)
from support.characters import add_bone, add_on_keyed_object, add_skin, shown_vertices
from support.figures import body
from support.flesh import Flesh
from support.retargeting import ACT, CONTACTS, FRAMES, HERO, PLANTS, assert_follows, pairs_of
from support.stage import action_of, activate
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.contact_curves import read_contacts
from surefoot.scene.rig.armature import create_armature
from surefoot.solvers.animation import posed

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot


def test_only_the_targets_animation_changes(clip, hero):
    add_bone(hero, "Prop", "LeftHand")
    hero.pose.bones["Prop"].location = (1, 2, 3)
    hero.pose.bones["LeftArm"].rotation_mode = "ZXY"
    hero.location, hero.rotation_euler.z = (2, 1, 0.5), 1
    bpy.context.scene.frame_set(7)
    before, rest = stage.snapshot(), [bone.matrix_local.copy() for bone in hero.data.bones]
    assert ops.retarget(source="Clip") == {"FINISHED"}

    after = stage.snapshot()
    assert after[0]["Clip"][0] == before[0]["Clip"][0] and after[2:] == before[2:]
    assert [bone.matrix_local for bone in hero.data.bones] == rest
    assert (hero.location[:], hero.rotation_euler.z) == ((2, 1, 0.5), 1)
    assert (hero.pose.bones["Prop"].location[:], hero.pose.bones["LeftArm"].rotation_mode) == (
        (1, 2, 3),
        "ZXY",
    )
    assert not any(bone.constraints for bone in hero.pose.bones)
    assert (action_of(hero).name, action_of(hero).use_fake_user) == ("Clip on Hero", True)
    assert "5 plants locked" in action_of(hero).surefoot.summary
    assert_allclose(stage.key_frames(hero), FRAMES)
    assert_allclose(measures.plant_heights(assert_follows(hero, clip), PLANTS), 0.02, atol=0.002)


def test_an_unnamed_character_as_it_comes_from_fbx(clip):
    skeleton, _ = disguised(HERO, A_POSE, 1, Y_UP, 100)
    names = {name: f'Bone "{number}"' for number, name in enumerate(skeleton.names)}
    target = create_armature("Armature", replace(skeleton, names=tuple(names.values())))
    target.rotation_euler.x, target.scale = np.pi / 2, (0.01,) * 3
    ops.retarget(source="Clip")
    assert_follows(target, clip, names.get)


def test_the_skins_soles_go_on_the_floor(clip, hero):
    skin = add_skin(hero, ["LeftFoot", "RightFoot"])
    sole = np.array([(0.05, 0, -0.05), (0.13, 0, -0.05), (0.09, -0.14, -0.05)])
    skin.data.vertices.foreach_set("co", np.ravel([sole, sole * (-1, 1, 1)]))
    ops.retarget(source="Clip")
    flat = FRAMES[CONTACTS.of("Left", "Heel") & CONTACTS.of("Left", "Ball")]
    assert_allclose(shown_vertices(skin, flat)[:, :3, 2], 0, atol=0.003)


def test_a_heel_stays_out_of_the_floor_as_it_strikes(blender, data):
    hero = stage.import_file(data / "other/characters/mannequiny-0.3.0.glb")
    bpy.ops.import_anim.bvh(filepath=str(data / "bvh/accad_male1/Male1_B3_Walk.bvh"), update_scene_fps=True)
    activate(hero)
    ops.retarget(source="Male1_B3_Walk")
    (skin,) = (child for child in hero.children if child.type == "MESH" and child.vertex_groups)
    lowest = shown_vertices(skin, stage.key_frames(hero))[..., 2].min(axis=1)
    assert lowest.min() > -0.006 and np.median(lowest) < 0.005


def test_a_thick_body_lies_on_the_floor(blender):
    bpy.context.scene.render.fps = 30
    still = ACT.at_rest(ACT.skeleton, 20, 30)
    on_its_back = np.tile(Y_UP, (20, 1, 1))
    add_animated_armature("Clip", posed(still, {0: np.tile((0, 0, 0.1), (20, 1))}, {0: on_its_back}))
    hero = create_armature("Hero", body())
    skin = Flesh(body(), 2.5).add_to(hero)
    ops.retarget(source="Clip")
    assert shown_vertices(skin, FRAMES[:20])[..., 2].min() == pytest.approx(0, abs=0.02)
    assert "up axis" not in action_of(hero).surefoot.summary


def test_the_reported_slide_is_that_of_the_result_whatever_the_contacts(clip):
    activate(clip)
    ops.detect_contacts()
    for leg in ("Left", "Right"):
        ops.release(leg=leg, frame_start=1, frame_end=40)
    short = create_armature("Short", proportioned(body(), Leg=0.4, Foot=1.5))
    ops.retarget(source="Clip")
    before, after = re.search(
        r"worst slide ([\d.]+) mm -> ([\d.]+) mm", action_of(short).surefoot.summary
    ).groups()
    slide = 1000 * measures.worst_slide(measures.at_human_size(stage.evaluated_legs(short, FRAMES)), PLANTS)
    assert 3 < float(after) <= 1.05 * slide and float(before) > 3


def test_travel_that_is_keyed_on_the_sources_object(blender):
    source = add_on_keyed_object(STROLL)
    target = create_armature("Hero", body())
    ops.retarget(source=source.name)
    got, wanted = (measures.at_human_size(stage.evaluated_legs(it, FRAMES)) for it in (target, source))
    assert_allclose(got[:, :, 0, :2].mean(axis=1), wanted[:, :, 0, :2].mean(axis=1), atol=0.002)


def test_a_loop_goes_on_repeating(blender):
    bpy.context.scene.render.fps = 30
    add_animated_armature("Clip", acting(replace(STROLL, seconds=4, turn=0))[0])
    ops.make_loop()
    target = create_armature("Hero", HERO)
    ops.retarget(source="Clip")
    frames = stage.key_frames(target)
    first, third = (stage.evaluated_legs(target, frames + count * np.ptp(frames)) for count in (0, 2))
    assert_allclose(third - first, np.broadcast_to(2 * (first[-1] - first[0]), first.shape), atol=2e-4)
    assert np.abs(first[-1] - first[0]).max() > 0.9


@pytest.mark.parametrize(
    ("source", "character"),
    [
        ("skeletons/accad_Male1_B3_Walk.bvh", "pab_arnaud.fbx"),
        ("skeletons/cmu_daz_05_20.bvh", "cesium_man.gltf"),
        ("cmu_16/16_35.bvh", "mannequiny-0.3.0.glb"),
    ],
)
def test_real_clips_onto_real_characters(data, source, character):
    target = stage.import_file(data / "other/characters" / character)
    bpy.ops.import_anim.bvh(filepath=str(data / "bvh" / source), update_scene_fps=True)
    source = bpy.context.object
    activate(target)
    ops.map_bones(source=source.name)
    for kind in (
        "clear",
        "body",
        "hands",
        "prop",
        "scenery",
    ):  # So that nothing but the source aims the arms.
        setattr(target.surefoot_retarget.adjustments, kind, 0)
    ops.retarget()
    pairs, frames = pairs_of(target), stage.key_frames(source)[1:240]
    limbs = [[f"{side} {part}" for part in ("Upper Arm", "Forearm", "Hand")] for side in ("Left", "Right")]
    wanted, got = (
        stage.evaluated_legs(rig, frames[::8], [[pairs[role][side] for role in limb] for limb in limbs])
        for side, rig in enumerate((source, target))
    )
    assert degrees_between(np.diff(got, axis=2), np.diff(wanted, axis=2)).max() < 0.5
    contacts = read_contacts(target, action_of(target), frames)
    legs = [
        [pairs[f"{side} {part}"][1] for part in ("Thigh", "Shin", "Foot", "Toe")]
        for side in ("Left", "Right")
    ]
    legs = measures.at_human_size(stage.evaluated_legs(target, frames, legs))
    assert measures.worst_slide(legs, measures.true_plants(contacts)) < 0.003
