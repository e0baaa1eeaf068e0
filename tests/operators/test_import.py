"""Import Clips: true time, names, and the causes of a refusal."""

import json

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from support import measures, stage
from support.characters import add_from_fbx, add_skin
from support.exports import add_hero, add_prop, add_shape_key, export, surface_gap, surfaces
from support.stage import action_of
from surefoot.formats.clip_contents import own_name
from surefoot.formats.gltf_editing import Document
from surefoot.operators.framework import inspection
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.curves import Curves, every_curve
from surefoot.scene.fcurves.frames import sample_frames
from surefoot.solvers.animation.capture_rate import key_rate
from surefoot.solvers.sample_walk import Gait, sample_walk, with_skating

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
POSES = 61


def write_walk(path, rate, with_skin=False, **settings):
    """By Blender's own exporters. Returns the legs on each pose, and the true plants."""
    stage.new_scene(rate)
    scene, (rig, plants) = bpy.context.scene, stage.add_walk(gait=Gait(POSES / rate, rate))
    scene.frame_end, legs = POSES, stage.evaluated_legs(rig)
    if with_skin:
        add_skin(rig, ("Hips", "Spine"))
    if path.suffix == ".fbx":
        plain = {"bake_anim_use_all_actions": False, "bake_anim_use_nla_strips": False}
        bpy.ops.export_scene.fbx(filepath=str(path), bake_anim_simplify_factor=0, **plain | settings)
    else:
        ops.export(filepath=str(path))
    return legs, plants


def imported(path, **settings):
    ops.import_clips(filepath=str(path), **settings)
    return bpy.context.object


@pytest.mark.parametrize(("rate", "fps"), [(60, 24), (24, 30), (25, 29.97)])
@pytest.mark.parametrize("kind", ["fbx", "glb", "bvh"])
def test_a_clip_plays_at_its_own_speed_and_the_scene_keeps_its_rate(kind, rate, fps, tmp_path):
    legs, plants = write_walk(path := tmp_path / f"my walk.{kind}", rate)
    stage.new_scene(round(fps))
    render = bpy.context.scene.render
    render.fps_base = round(fps) / fps
    rig = imported(path)
    assert render.fps / render.fps_base == pytest.approx(fps)
    assert (rig.name, action_of(rig).name, action_of(rig).surefoot.capture_rate) == (
        "my walk",
        "my walk",
        rate,
    )
    frames = action_of(rig).frame_range[0] + np.arange(POSES) * fps / rate
    assert_allclose(stage.evaluated_legs(rig, frames), legs, atol=1e-4)
    ops.clean_feet()
    assert_allclose(stage.key_frames(rig), frames, atol=1e-4)
    assert measures.worst_slide(stage.evaluated_legs(rig, frames), plants) < 0.003


def test_without_true_time_each_pose_gets_a_frame(tmp_path):
    write_walk(path := tmp_path / "walk.bvh", 120)
    stage.new_scene(24)
    rig = imported(path, true_time=False)
    assert stage.key_frames(rig).tolist() == list(range(1, POSES + 1))
    assert action_of(rig).surefoot.capture_rate == 120


def test_a_few_keys_between_frames_do_not_set_the_rate():
    rig, _ = stage.add_walk()
    for curve in every_curve(action_of(rig))[-9:]:
        for frame in np.arange(20, 90, 0.1):
            curve.keyframe_points.insert(frame, curve.evaluate(frame))
    assert sample_frames(Curves(rig)).tolist() == list(range(1, 181))


@given(st.sampled_from([24, 25, 30, 60, 120]), st.floats(0, 0.6), st.booleans(), st.integers(0, 999))
def test_the_rate_of_keys_that_were_thinned_rounded_and_added_to(rate, dropped, is_stated, seed):
    random = np.random.default_rng(seed)
    frames = [np.flatnonzero(np.append(True, random.random(90) >= dropped)) for _ in range(20)]
    times = [np.round(it / rate, 4) for it in frames] + [np.arange(0, 90, 0.1) / rate] * 3
    assert key_rate(times, rate if is_stated else None) == rate


def test_keys_between_the_stated_frames_give_the_rate():
    assert key_rate([np.arange(100) / 120] * 5, stated=24) == 120


@pytest.mark.parametrize(
    ("animation", "name"),
    [("mixamo.com", ""), ("Take 001", ""), ("Hero|mixamo.com|Layer0", ""), ("Rig|Man_Death", "Man_Death")],
)
def test_what_is_left_of_an_animations_name(animation, name):
    assert own_name(animation) == name


def test_a_characters_clips_keep_their_own_names(tmp_path):
    stage.new_scene(30)
    rig, _ = stage.add_walk(gait=Gait(1, 30))
    add_skin(rig, ("Hips", "Spine"))
    action_of(rig).copy().name = "Walk slowly and carefully along the very edge of the roof"
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "hero.fbx"))
    names = sorted(bpy.data.actions.keys())
    stage.new_scene()
    assert imported(tmp_path / "hero.fbx").name == "hero"
    assert sorted(bpy.data.actions.keys()) == names


def test_a_vrm_avatar(tmp_path):
    legs, _ = write_walk(path := tmp_path / "avatar.glb", 60, with_skin=True)
    stage.new_scene()
    assert_allclose(stage.evaluated_legs(imported(path.rename(path.with_suffix(".VRM")))), legs, atol=1e-4)


def test_named_end_sites(tmp_path):
    legs, _ = write_walk(path := tmp_path / "walk.bvh", 60)
    path.write_text(path.read_text().replace("End Site", "End toe_tip"))
    stage.new_scene()
    assert_allclose(stage.evaluated_legs(imported(path)), legs, atol=1e-4)


LONG_BVH = b"HIERARCHY\nROOT a\n{\nOFFSET 0 0 0\nCHANNELS 1 Xposition\n}\nMOTION\nFrames: 1\nFrame Time: 1\n"
REFUSALS = {
    "is glTF 1": ("old.gltf", b'{"asset": {"version": "1.0"}}'),
    "needs EXT_new": ("new.gltf", b'{"asset": {"version": "2.0"}, "extensionsRequired": ["EXT_new"]}'),
    "is empty": ("a.fbx", b""),
    "is ASCII FBX": ("a.fbx", b"; FBX 7.4.0 project file\nFBXHeaderExtension:  {\n"),
    "before 2011": ("a.fbx", b"Kaydara FBX Binary  \0\x1a\0" + (6100).to_bytes(4, "little") + bytes(99)),
    "Git LFS pointer": ("a.glb", b"version https://git-lfs.github.com/spec/v1\n"),
    "holds GLB": ("a.fbx", b"glTF" + bytes(99)),
    '"a b.bin", which is missing': ("a.gltf", json.dumps({"buffers": [{"uri": "a%20b.bin"}]}).encode()),
    "Blender says: .*KHR_unheard_of": (
        "a.gltf",
        json.dumps(
            {
                "asset": {"version": "2.0"},
                **{it: ["KHR_unheard_of"] for it in ("extensionsUsed", "extensionsRequired")},
            }
        ).encode(),
    ),
    "more than 1,000,000 frames": ("a.bvh", LONG_BVH + b"0\n" * 1_000_001),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_gives_its_cause(message, tmp_path):
    name, contents = REFUSALS[message]
    (tmp_path / name).write_bytes(contents)
    stage.assert_refused(message, ops.import_clips, filepath=str(tmp_path / name))


def test_hips_right_above_a_root_keep_their_translation(tmp_path, monkeypatch):
    rig = add_from_fbx()
    add_skin(rig)
    ops.add_root_bone()
    wanted = stage.evaluated_legs(rig)
    monkeypatch.setattr("surefoot.scene.files.export.proxies._unaligned", lambda skeleton, _: skeleton)
    ops.export(filepath=str(tmp_path / "walk.fbx"))
    stage.new_scene(30)
    assert stage.import_file(tmp_path / "walk.fbx").data.bones["Hips"].use_connect  # What must be put right.
    stage.new_scene(30)
    ops.import_clips(filepath=str(tmp_path / "walk.fbx"))
    assert np.abs(stage.evaluated_legs(bpy.context.object) - wanted)[:, :, :4].max() < 1e-4


def test_an_animation_whose_name_begins_another_keeps_its_own(tmp_path):
    rig, _ = add_hero()
    names = ["Run_sword", "Run", "R"]
    for name in names:
        action_of(rig).copy().name = name
    export(rig, tmp_path / "hero.glb", actions=[{"name": name} for name in names])
    stage.new_scene(30)
    ops.import_clips(filepath=str(tmp_path / "hero.glb"))
    assert {it.name: it.surefoot.take for it in bpy.data.actions} == {name: name for name in names}


def test_a_sound_fbx_that_trips_the_add_on_is_not_called_damaged(tmp_path, monkeypatch):
    rig, _ = add_hero()
    wanted = stage.evaluated_legs(rig)
    export(rig, tmp_path / "hero.fbx")
    stage.new_scene(24)
    monkeypatch.setattr("io_scene_fbx.import_fbx.FbxImportHelperNode.link_hierarchy", lambda *_: {}[None])
    if bpy.app.version < (4, 5):
        stage.assert_refused("is whole, but", ops.import_clips, filepath=str(tmp_path / "hero.fbx"))
        return
    ops.import_clips(filepath=str(tmp_path / "hero.fbx"))
    assert sorted(it.name for it in bpy.data.objects) == ["Skin", "hero"]
    rig = bpy.context.object
    assert np.ptp(action_of(rig).frame_range) / 24 == pytest.approx(17 / 30)
    assert np.abs(stage.evaluated_legs(rig, sample_frames(Curves(rig))) - wanted)[:, :, :4].max() < 1e-4


@pytest.mark.parametrize("name", ["hero.glb", "hero.fbx"])
@pytest.mark.parametrize("is_keyed", [False, True])
def test_a_prop_on_the_bone_of_a_scaled_armature_keeps_its_place_and_keys(tmp_path, is_keyed, name):
    rig, _ = add_hero(add=add_from_fbx)
    hat = add_prop("hero", rig, "Head")
    for frame in (1, 10)[: 2 * is_keyed]:
        hat.location.x = frame
        hat.keyframe_insert("location", frame=frame)
    wanted = surfaces(["hero"], [1, 8])
    export(rig, tmp_path / name)
    stage.new_scene(30)
    ops.import_clips(filepath=str(tmp_path / name))
    assert bpy.context.object.name == "hero rig"
    assert surface_gap(surfaces(["hero"], stage.key_frames(bpy.context.object)[[0, 7]]), wanted) < 1e-4


@pytest.mark.parametrize(
    ("up", "told", "stands"), [("Y", "AUTO", True), ("Z", "AUTO", True), ("Z", "Y", False)]
)
def test_a_bvh_stands_upright_whichever_axis_it_has_up(tmp_path, up, told, stands):
    rig, _ = add_hero()
    wanted = stage.evaluated_legs(rig)
    export(rig, tmp_path / "walk.bvh", up_axis=up)
    stage.new_scene(30)
    ops.import_clips(filepath=str(tmp_path / "walk.bvh"), bvh_up=told)
    assert (np.abs(stage.evaluated_legs(bpy.context.object) - wanted).max() < 1e-4) == stands


def test_a_gltf_clip_without_a_skin_gives_an_armature(tmp_path):
    rig, _ = add_hero(add=add_from_fbx)
    wanted = stage.evaluated_legs(rig)
    export(rig, tmp_path / "walk.glb", meshes=False)
    document = Document(tmp_path / "walk.glb")
    del document.table["skins"]
    document.save()
    stage.new_scene(30)
    ops.import_clips(filepath=str(tmp_path / "walk.glb"))
    gaps = np.linalg.norm(stage.evaluated_legs(bpy.context.object) - wanted, axis=-1)
    assert gaps[:, :, :4].max() < 1e-4 and gaps.max() < 0.2  # A file has no tip for the toe.


def test_records_that_blenders_exporter_wrote_are_forgotten(tmp_path):
    stage.add_walk()
    ops.clean_feet()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "walk.glb"), export_extras=True)
    stage.new_scene()
    ops.import_clips(filepath=str(tmp_path / "walk.glb"))
    assert not bpy.context.object.surefoot.legs and ops.clean_feet() == {"FINISHED"}


@pytest.mark.parametrize("unit", [0.01, 0.3048])
def test_a_bvh_comes_back_at_its_size_in_any_unit(tmp_path, unit):
    rig, _ = add_hero()
    bpy.context.scene.unit_settings.scale_length, rig.scale = unit, (1 / unit,) * 3
    wanted = stage.evaluated_legs(rig)
    export(rig, tmp_path / "walk.bvh")
    ops.import_clips(filepath=str(tmp_path / "walk.bvh"))
    assert unit * np.abs(stage.evaluated_legs(bpy.context.object) - wanted).max() < 1e-4


def test_a_skin_with_an_animated_face_keeps_its_name_and_properties(tmp_path):
    rig, skin = add_hero()
    skin.name, skin["health"] = "Hero", 3
    add_shape_key(skin, keys=[(1, 0), (10, 1)])
    export(rig, tmp_path / "hero.glb")
    stage.new_scene(30)
    ops.import_clips(filepath=str(tmp_path / "hero.glb"))
    assert [(it.name, it.type, it["health"]) for it in bpy.context.object.children] == [("Hero", "MESH", 3)]


@pytest.mark.parametrize(("rate", "stride", "is_sure"), [(30, 1.2, True), (120, 1.2, True), (30, 0.0, False)])
def test_a_rate_that_blenders_importer_dropped_is_found_or_asked_for(rate, stride, is_sure, tmp_path, capfd):
    stage.new_scene(rate)
    add_animated_armature("Walk", with_skating(sample_walk(Gait(4, rate, stride, period=1.25))[0]))
    ops.export(filepath=str(tmp_path / "walk.bvh"))
    stage.new_scene(24)
    rig = stage.import_file(tmp_path / "walk.bvh")
    assert inspection.inspect(rig, may_step=False).rate == (rate if is_sure else None)
    ops.prepare_clip()
    assert ("do not show the capture rate" in capfd.readouterr().out) != is_sure
    assert not is_sure or len(stage.key_frames(rig)) == pytest.approx(4 * 24, abs=1)
