import signal
import tempfile

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import measures, stage
from support.acting import proportioned, roles_of
from support.characters import add_skin
from support.figures import body
from support.marker_files import write_c3d, write_trc
from support.performers import distances, perform
from surefoot import cli
from surefoot.commands import blender as loading
from surefoot.formats.presets import write_bone_map
from surefoot.scene.files.opening import open_file
from surefoot.scene.rig.armature import create_armature
from surefoot.solvers.character import anatomy
from surefoot.solvers.jobs.markers.take import Take
from surefoot.solvers.sample_walk import sample_walk

pytestmark = pytest.mark.usefixtures("blender")


WALKS = {}


def write_walk(path, up="Y", fps=50, base=1.0):
    """Returns the walk's true plants. Each kind is exported only once."""
    kind = path.suffix, up, fps, base
    if kind not in WALKS:
        rig, plants = stage.add_walk()
        rig.scale = (7, 7, 7)
        bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = fps, base
        bpy.ops.surefoot.export(filepath=str(path), up_axis=up)
        WALKS[kind] = path.read_bytes(), plants
    path.write_bytes(WALKS[kind][0])
    return WALKS[kind][1]


def facts(path):
    opened, render = open_file(path), bpy.context.scene.render
    legs = stage.evaluated_legs(opened.armature)
    rate = render.fps / render.fps_base / np.diff(stage.key_frames(opened.armature)).mean()
    size = measures.norm(np.diff(legs[0, 0], axis=0)).sum()
    return (len(legs), round(rate, 2), round(size, 3), opened.up), legs


def run(*arguments):
    return cli.run([str(argument) for argument in arguments])


@pytest.mark.parametrize(
    ("ending", "up", "fps", "base"),
    [
        ("bvh", "Y", 50, 1),
        ("BVH", "Z", 120, 1),
        ("fbx", "Y", 60, 1.001),
        ("fbx", "Z", 50, 1),
        ("glb", "Y", 60, 1.001),
        ("gltf", "Y", 50, 1),
    ],
)
def test_frames_rate_size_and_up_axis_come_out_as_they_went_in(tmp_path, capfd, ending, up, fps, base):
    source, result = tmp_path / f"in.{ending}", tmp_path / f"out.{ending}"
    plants = write_walk(source, up, fps, base)
    capfd.readouterr()
    assert run("clean", source, "-o", result, "--capture-rate", 60) == 0
    assert "plants locked" in capfd.readouterr().out
    (expected, _), (found, legs) = facts(source), facts(result)
    assert found == expected == (180, round(fps / base, 2), 7.046, up)
    assert measures.worst_slide(measures.at_human_size(legs), plants) < 0.001


def test_flags_reach_the_operator(tmp_path):
    assert run("sample", "-o", tmp_path / "walk.bvh") == 0
    assert run("clean", tmp_path / "walk.bvh", "-o", tmp_path / "kept.bvh", "--no-correct-root") == 0
    assert run("clean", tmp_path / "walk.bvh", "-o", tmp_path / "raised.bvh", "--floor-height", 2) == 0
    walk, kept, raised = (facts(tmp_path / f"{name}.bvh")[1] for name in ("walk", "kept", "raised"))
    assert_allclose(kept[:, :, 0], walk[:, :, 0], atol=1e-5)
    assert raised[:, :, 3, 2].min() == pytest.approx(2, abs=0.006)


RESAVED = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old mac line ends": lambda text: text.replace("\n", "\r"),
    "blank rows and tabs": lambda text: text.replace("\n", "\t\n\n").replace(" 0.", "\t0."),
    "lower case": lambda text: text.replace("HIERARCHY", "hierarchy").replace("MOTION", "motion"),
}


@pytest.mark.parametrize("way", RESAVED)
def test_a_bvh_as_people_save_it_gives_the_same_result(tmp_path, way):
    write_walk(tmp_path / "a.bvh")
    (tmp_path / "b.bvh").write_bytes(RESAVED[way]((tmp_path / "a.bvh").read_text()).encode())
    for name in "ab":
        assert run("clean", tmp_path / f"{name}.bvh", "-o", tmp_path / f"{name} out.bvh") == 0
    assert (tmp_path / "a out.bvh").read_text() == (tmp_path / "b out.bvh").read_text()


def assert_refused(capfd, message, source, result):
    before = {path: path.read_bytes() for path in source.parent.iterdir()}
    capfd.readouterr()
    assert run("clean", source, "-o", result) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in source.parent.iterdir()} == before


@pytest.mark.parametrize("ending", ["bvh", "fbx", "glb"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_a_truncated_file(tmp_path, capfd, ending, share):
    source = tmp_path / f"in.{ending}"
    write_walk(source)
    source.write_bytes(source.read_bytes()[: int(share * source.stat().st_size)])
    assert_refused(capfd, "export it again", source, tmp_path / "out.bvh")


def test_a_bvh_cut_between_two_frames(tmp_path, capfd):
    write_walk(tmp_path / "in.bvh")
    (tmp_path / "in.bvh").write_text("\n".join((tmp_path / "in.bvh").read_text().splitlines()[:-30]))
    assert_refused(capfd, "150 of its 180 frames", tmp_path / "in.bvh", tmp_path / "out.bvh")


def test_bad_names(tmp_path, capfd):
    write_walk(tmp_path / "in.bvh")
    assert_refused(capfd, "does not exist", tmp_path / "gone.bvh", tmp_path / "out.bvh")
    assert_refused(capfd, "is the input too", tmp_path / "in.bvh", tmp_path / "in.bvh")
    assert_refused(capfd, "no known type", tmp_path / "in.bvh", tmp_path / "out.txt")


def test_a_clip_with_no_plants_says_so(tmp_path, capfd):
    stage.add_walk()[0].rotation_euler.y = np.pi / 2
    bpy.ops.surefoot.export(filepath=str(tmp_path / "in.fbx"))
    assert run("clean", tmp_path / "in.fbx", "-o", tmp_path / "out.fbx") == 0
    assert "No plants, since the figure lies on its side" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        ("bvh/skeletons/makehuman_walk1.bvh", [], (14, 24, "Z")),
        ("other/characters/pab_walk.fbx", [], (41, 30, "Y")),
        ("other/characters/cesium_man.gltf", [], (49, 24, "Y")),
        ("other/characters/mannequiny-0.3.0.glb", ["--action", "run"], (19, 30, "Y")),
    ],
)
def test_real_files(data, tmp_path, name, flags, expected):
    result = tmp_path / (data / name).name
    assert run("clean", data / name, "-o", result, *flags) == 0
    opened = open_file(result)
    assert (len(stage.key_frames(opened.armature)), bpy.context.scene.render.fps, opened.up) == expected


def test_solve_writes_the_skeleton_at_the_takes_rate_and_shares_a_calibration(tmp_path, capfd):
    static, walk = (perform(seconds=1, rate=100, motion_seed=seed) for seed in (1, 2))
    write_trc(tmp_path / "static.trc", static.take)
    write_c3d(tmp_path / "walk.c3d", walk.take)
    assert run("solve", tmp_path / "static.trc", "-o", tmp_path / "static.bvh", "--no-repair") == 0
    assert (
        run(
            "solve",
            tmp_path / "walk.c3d",
            "-o",
            tmp_path / "walk.bvh",
            "--calibration",
            tmp_path / "static.trc",
            "--no-repair",
        )
        == 0
    )
    assert "walk.c3d: 41 markers solved" in capfd.readouterr().out

    hierarchies = [
        (tmp_path / name).read_text().partition("MOTION")[0] for name in ("static.bvh", "walk.bvh")
    ]
    assert hierarchies[0] == hierarchies[1]
    (frames, rate, _, up), legs = facts(tmp_path / "walk.bvh")
    assert (frames, rate, up) == (100, 100, "Y")
    assert distances(legs[:, 0, 2], walk.joints[:, anatomy.NAMES.index("LeftFoot")]).max() < 0.015


def test_solve_asks_which_actor_and_never_overwrites_its_input(tmp_path, capfd):
    one = perform(seconds=0.2).take
    labels = tuple(f"{actor}:{label}" for actor in ("A", "B") for label in one.labels)
    path = write_c3d(
        tmp_path / "two.c3d", Take(labels, np.hstack([one.points, one.points + np.array([3, 0, 0])]), 60)
    )
    assert run("solve", path, "-o", tmp_path / "out.glb") == 1
    assert "A and B: choose one with --actor" in capfd.readouterr().err
    assert run("solve", path, "-o", path, "--actor", "B") == 1
    assert [each.name for each in tmp_path.iterdir()] == ["two.c3d"]
    assert run("solve", path, "-o", tmp_path / "out.glb", "--actor", "B") == 0
    assert facts(tmp_path / "out.glb")[1][..., 0].min() > 3


def write_hero(path):
    """With a skin, whose name the clip's has too."""
    stage.new_scene(24)
    add_skin(create_armature("Walk", proportioned(body(), Leg=0.7)), ["Head"])
    if path.suffix == ".blend":
        add_skin(bpy.context.object, ["Hips"]).hide_set(True)
        bpy.context.object.hide_viewport = True
        create_armature("Metarig", body())
        bpy.data.scenes.new("Spare")
        bpy.ops.wm.save_as_mainfile(filepath=str(path))
    else:
        (bpy.ops.export_scene.fbx if path.suffix == ".fbx" else bpy.ops.export_scene.gltf)(filepath=str(path))


@pytest.mark.parametrize(("clip", "hero"), [("bvh", "fbx"), ("fbx", "glb"), ("glb", "blend")])
def test_retarget_writes_the_character_at_the_clips_rate(tmp_path, capfd, clip, hero):
    clip, hero, result = tmp_path / f"clip.{clip}", tmp_path / f"hero.{hero}", tmp_path / "out.glb"
    plants = write_walk(clip, "Z")
    write_hero(hero)
    assert run("retarget", clip, "--onto", hero, "-o", result) == 0
    assert "plants locked" in capfd.readouterr().out
    found, legs = facts(result)
    assert found == (180, 50, 0.866, "Y")
    assert measures.worst_slide(legs, plants) < 0.001
    assert {"Walk", "Skin", "Skin.001"}.intersection(bpy.data.objects.keys()) == {"Walk", "Skin"}


def test_retarget_takes_many_clips_and_a_map_and_goes_on_after_a_bad_one(workers, tmp_path, capfd):
    clips, hero = [tmp_path / f"{name}.bvh" for name in ("a", "gone", "b")], tmp_path / "hero.blend"
    write_walk(clips[0])
    clips[2].write_bytes(clips[0].read_bytes())
    write_hero(hero)
    sides = {"source": roles_of(sample_walk()[0].skeleton), "target": roles_of(body())}
    del sides["target"]["Head"]
    write_bone_map(tmp_path / "map.json", sides, {})
    capfd.readouterr()

    flags = ["--onto", hero, "--map", tmp_path / "map.json", "-o"]
    assert run("retarget", *clips, *flags, tmp_path / "out.fbx") == 1
    assert "put {clip} in the output's name" in capfd.readouterr().err
    assert run("retarget", clips[0], *flags, tmp_path / "out.fbx", "--armature", "Nobody") == 1
    assert "choose one with --armature" in capfd.readouterr().err
    assert run("retarget", *clips, *flags, tmp_path / "{clip}.fbx") == 1
    report = capfd.readouterr().err
    assert "gone.bvh was left out" in report and "b.bvh: 22 bones posed" in report
    assert sorted(path.name for path in tmp_path.glob("*.fbx")) == ["a.fbx", "b.fbx"]


def test_a_name_in_another_encoding_and_a_folder_named_after_the_clip(tmp_path):
    clip = tmp_path / "caf\udce9.bvh"
    write_walk(tmp_path / "hero.bvh")
    clip.write_bytes((tmp_path / "hero.bvh").read_bytes())
    assert run("retarget", clip, "--onto", tmp_path / "hero.bvh", "-o", tmp_path / "{clip}/out.bvh") == 0
    assert (tmp_path / clip.stem / "out.bvh").exists()


def test_ctrl_c_waits_while_blender_loads_and_then_writes_nothing(tmp_path, monkeypatch):
    write_walk(tmp_path / "in.bvh")
    loaded = []
    monkeypatch.setattr(loading, "register_once", lambda: loaded.append(signal.raise_signal(signal.SIGINT)))
    assert run("clean", tmp_path / "in.bvh", "-o", tmp_path / "out.bvh") == 130
    assert loaded and [path.name for path in tmp_path.iterdir()] == ["in.bvh"]


def test_no_room_for_scratch_files_is_told_in_a_sentence(tmp_path, capfd, monkeypatch):
    write_walk(tmp_path / "in.bvh")
    with monkeypatch.context() as patch:  # pytest needs its own scratch files as the test ends.
        patch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
        assert_refused(capfd, "also for temporary files", tmp_path / "in.bvh", tmp_path / "out.bvh")
