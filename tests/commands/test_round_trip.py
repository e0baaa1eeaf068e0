"""A file that goes into a command comes out whole. Blender's own exporters make the inputs."""

import json

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import stage
from support.characters import add_skin, add_walker
from support.exports import add_hero, add_prop, add_shape_key, import_again
from support.other_readers import gltf_json
from surefoot import cli
from surefoot.formats.clip_contents import animation_names
from surefoot.scene.fcurves.curves import Curves
from surefoot.scene.files.opening import open_file
from surefoot.solvers.sample_walk import Gait

pytestmark = pytest.mark.usefixtures("blender")
WALK = Gait(seconds=1.5, rate=30)


def run(*arguments):
    return cli.run([str(argument) for argument in arguments])


def stash(owner, name):
    animation = owner.animation_data
    (track := animation.nla_tracks.new()).name = name
    track.strips.new(name, 1, animation.action)
    animation.action = None


def write_hero(path):
    """A glTF with a "Grin" that walks, nods and smiles, a "Walk" that only walks, and a "Wave" of one arm."""
    rig, skin = add_hero(WALK)
    walk, head = stage.action_of(rig).copy(), rig.pose.bones["Head"]
    stage.remove_curves(rig, lambda path: "Head" in path)
    plain, rig.animation_data.action = stage.action_of(rig), walk
    head.scale = (2, 2, 2)
    head.keyframe_insert("scale", frame=1)
    stash(rig, "Grin")
    add_shape_key(skin, keys=[(1, 1), (45, 0.5)]).value = 0.25
    stash(skin.data.shape_keys, "Grin")
    rig.animation_data.action, head.scale = plain, (1, 1, 1)
    stash(rig, "Walk")
    rig.pose.bones["LeftArm"].keyframe_insert("rotation_quaternion", frame=1)
    stash(rig, "Wave")
    add_prop("Stage")["kind"] = "floor"
    bpy.ops.export_scene.gltf(
        filepath=str(path),
        export_format="GLTF_SEPARATE",
        export_animation_mode="NLA_TRACKS",
        export_extras=True,
    )
    table = gltf_json(path)
    table["asset"] |= {"copyright": "© Ada", "extras": {"licence": "CC-BY"}}
    table["meshes"][[it["name"] for it in table["meshes"]].index("Skin")]["weights"] = [0.25]
    for animation in table["animations"]:
        animation["extras"] = {"loops": True}
        keeps = {
            "Wave": lambda it: table["nodes"][it["node"]]["name"] == "LeftArm",
            "Walk": lambda it: it["path"] != "scale",
        }
        animation["channels"] = [
            it for it in animation["channels"] if keeps.get(animation["name"], bool)(it["target"])
        ]
    path.write_text(json.dumps(table))


@pytest.fixture
def hero(tmp_path):
    write_hero(tmp_path / "hero.gltf")
    return tmp_path / "hero.gltf"


def face_and_head(path, take):
    rig = open_file(path, take).armature
    bpy.context.scene.frame_set(1)
    return bpy.data.shape_keys[0].key_blocks["Smile"].value, rig.pose.bones["Head"].scale.x


def test_clean_gives_back_every_animation_object_property_and_the_credit(hero, tmp_path, capfd):
    assert run("clean", hero, "-o", tmp_path / "out.glb") == 0
    report, table = capfd.readouterr().out, gltf_json(tmp_path / "out.glb")
    assert report.count("plants locked") == 2 and "Wave is carried over as it was" in report
    animations = {it["name"]: it for it in table["animations"]}
    assert animations.keys() == {"Grin", "Walk", "Wave"} and animations["Wave"]["extras"] == {"loops": True}
    assert {table["nodes"][it["target"]["node"]]["name"] for it in animations["Wave"]["channels"]} == {
        "LeftArm"
    }
    assert (table["asset"]["copyright"], table["asset"]["extras"]) == ("© Ada", {"licence": "CC-BY"})
    assert next(it for it in table["nodes"] if it["name"] == "Stage")["extras"] == {"kind": "floor"}
    assert face_and_head(tmp_path / "out.glb", "Grin") == pytest.approx((1, 2), abs=0.01)


@pytest.mark.parametrize("ending", ["glb", "fbx"])
def test_a_chosen_action_has_nothing_of_another(hero, tmp_path, ending):
    assert run("clean", hero, "--action", "Walk", "-o", tmp_path / f"out.{ending}") == 0
    assert animation_names(tmp_path / f"out.{ending}") == ["Walk"]
    assert face_and_head(tmp_path / f"out.{ending}", "Walk") == pytest.approx((0.25, 1), abs=1e-4)


def test_retarget_leaves_out_the_characters_old_animations(hero, tmp_path):
    assert run("retarget", hero, "--action", "Walk", "--onto", hero, "-o", tmp_path / "out.glb") == 0
    table = gltf_json(tmp_path / "out.glb")
    (animation,) = table["animations"]
    assert all(it["target"]["path"] != "weights" for it in animation["channels"])
    assert table["asset"]["copyright"] == "© Ada"
    assert face_and_head(tmp_path / "out.glb", "Walk") == pytest.approx((0.25, 1), abs=1e-4)


def test_an_fbx_keeps_its_takes_hidden_meshes_and_credit(hero, tmp_path):
    assert run("clean", hero, "-o", tmp_path / "a.fbx", "--strength", 0) == 0
    opened = open_file(tmp_path / "a.fbx")
    bpy.data.objects["Stage"].hide_viewport = True
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "b.fbx"), add_leaf_bones=False, use_custom_props=True)
    assert opened.credit.fields == {"Comment": "© Ada\nlicence: CC-BY"}
    assert run("clean", tmp_path / "b.fbx", "-o", tmp_path / "c.fbx") == 0
    assert set(animation_names(tmp_path / "c.fbx")) == set(animation_names(tmp_path / "b.fbx"))
    import_again(tmp_path / "c.fbx")
    assert bpy.data.objects["Stage"].hide_viewport and bpy.data.objects["Stage"]["kind"] == "floor"


@pytest.mark.parametrize("ending", ["glb", "fbx"])
def test_a_file_with_two_actors(tmp_path, capfd, ending):
    bpy.context.scene.render.fps, bpy.context.scene.frame_end = 30, 45
    for name, x in (("Ann", 0), ("Bo", 3)):
        add_skin(rig := add_walker(WALK))
        rig.name, rig.location.x = name, x
    duet, out = tmp_path / f"duet.{ending}", tmp_path / f"out.{ending}"
    if ending == "glb":
        bpy.ops.export_scene.gltf(
            filepath=str(duet), export_animation_mode="ACTIVE_ACTIONS", export_anim_single_armature=False
        )
    else:
        bpy.ops.export_scene.fbx(
            filepath=str(duet), bake_anim_use_all_actions=False, bake_anim_use_nla_strips=False
        )
    capfd.readouterr()
    assert run("clean", duet, "-o", out) == 0 and capfd.readouterr().out.count("plants locked") == 2
    assert run("check", duet) == 0 and "Bo: slide" in capfd.readouterr().out
    opened = open_file(out)
    ann, bo = (stage.path_of(it, frames=opened.frames(opened.take)) for it in opened.actors(opened.take))
    assert np.ptp(ann[:, 1]) > 1
    assert_allclose(bo - ann, np.broadcast_to((3, 0, 0), ann.shape), atol=1e-3)

    assert run("retarget", duet, "--onto", duet, "--armature", "Ann", "-o", tmp_path / "both.glb") == 0
    assert animation_names(tmp_path / "both.glb") == ["duet, Ann", "duet, Bo"]
    assert run("clean", duet, "--actor", "Bo", "-o", tmp_path / "bo.bvh") == 0
    assert stage.path_of(import_again(tmp_path / "bo.bvh"))[0, 0] == pytest.approx(3, abs=0.1)
    assert run("clean", duet, "--actor", "Cy", "-o", tmp_path / "cy.bvh") == 1
    assert "choose from Ann, Bo" in capfd.readouterr().err


def test_the_files_rate_holds_and_the_steps_only_question_it(tmp_path, capfd):
    stage.add_walk(gait=Gait(seconds=3, rate=120))
    bpy.context.scene.render.fps = 24
    bpy.ops.surefoot.export(filepath=str(tmp_path / "slow.bvh"))
    assert run("check", tmp_path / "slow.bvh") == 0
    assert "Its steps fit 120 Hz, but the file plays at 24" in capfd.readouterr().out
    assert run("clean", tmp_path / "slow.bvh", "-o", tmp_path / "true.bvh", "--true-time") == 0
    assert "Frame Time: 0.008333" in (tmp_path / "true.bvh").read_text()


def test_a_curve_without_keys_does_not_lengthen_a_take(hero, tmp_path):
    assert run("clean", hero, "-o", tmp_path / "a.fbx") == 0
    opened = open_file(tmp_path / "a.fbx", "Walk")
    frames = opened.frames("Walk")
    Curves(opened.armature).new("delta_location", 0, "")
    assert np.array_equal(opened.frames("Walk"), frames)
