"""What each release has stored opens whole, and can be worked on."""

import json
from pathlib import Path

import bpy
import pytest
from numpy.testing import assert_allclose

from support import stage
from support.stored_data import stored_data
from surefoot.commands.batch.page import page
from surefoot.commands.batch.rows import Row
from surefoot.scene.records import FORMAT_VERSION

ops = bpy.ops.surefoot


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def folder(request, blender, monkeypatch):
    folder = Path(__file__).with_name(f"format-{request.param}")
    monkeypatch.setenv("BLENDER_USER_SCRIPTS", str(folder))
    bpy.ops.wm.open_mainfile(filepath=str(folder / "scene.blend"), load_ui=False)
    return folder


def active(name):
    return stage.activate(bpy.data.objects[name])


def sources_in_use():
    """A job that took its result for edited would build on it, and make that a source."""
    return {action.surefoot.source.name for action in bpy.data.actions if action.surefoot.source}


def test_every_value_and_key_is_there(folder):
    saved, found = json.loads((folder / "scene.json").read_text()), stored_data()
    assert {path: found.get(path) for path in saved} == saved
    kinds = (bpy.types.Object, bpy.types.Action, bpy.types.PoseBone)
    records = {
        it.identifier for kind in kinds for it in kind.bl_rna.properties if "surefoot" in it.identifier
    }
    if folder.name == f"format-{FORMAT_VERSION}":
        assert all(any(f": {record}" in path for path in saved) for record in records)


@pytest.mark.parametrize(
    ("name", "job"),
    [
        ("Cleaned", "clean_feet"),
        ("Layered", "clean_feet"),
        ("Hero", "solve_pins"),
        ("Rooted", "extract_root_motion"),
        ("Treadmill", "in_place"),
        ("Take skeleton", "solve_markers"),
    ],
)
def test_a_result_is_known_as_unedited_and_comes_out_the_same_again(folder, name, job):
    rig, frames = active(name), range(1, 15, 3)
    before, sources = stage.evaluated_legs(rig, frames), sources_in_use()
    getattr(ops, job)()
    assert_allclose(stage.evaluated_legs(rig, frames), before, atol=0.02)
    assert bpy.context.object == rig and sources_in_use() == sources


def test_the_graph_the_footprints_the_take_and_the_travel_still_serve(folder):
    walker = active("Walker")
    bpy.data.objects["Path"].data.splines[0].points[1].co.y = -5
    bpy.context.scene.frame_set(20)
    ops.regenerate()
    assert stage.path_of(walker)[-1, 1] == pytest.approx(-5, abs=0.1) and len(walker.surefoot_graph.bans) == 1
    active("Treadmill")
    ops.restore_travel()
    assert_allclose(*(stage.path_of(bpy.data.objects[name]) for name in ("Treadmill", "Source")), atol=1e-4)
    take = active("Take")
    ops.solve_markers(frame_start=4, frame_end=9)
    assert "markers solved" in take.surefoot_take.summary
    cleaned = active("Cleaned")
    bpy.data.collections["Cleaned Footprints"].objects[1].location.x += 0.05
    ops.apply_footprints()
    assert stage.action_of(cleaned).surefoot.summary.startswith("1 of")


def test_the_presets(folder):
    markers = active("Take").surefoot_take.markers
    sites, markers[0].weight, markers[0].site = [marker.site for marker in markers], 1, ""
    ops.use_marker_set(name="Our lab")
    assert markers[0].weight == 2 and [marker.site for marker in markers] == sites
    pairs = active("Hero").surefoot_retarget.pairs
    saved, pairs["Hips"].target = [(pair.source, pair.target) for pair in pairs], ""
    ops.map_bones(preset="Our map")
    assert [(pair.source, pair.target) for pair in pairs] == saved


def test_a_batchs_report(folder):
    saved = json.loads((folder / "clean-report.json").read_text())["files"]
    rows = [Row.from_json(row) for row in saved]
    assert all(old.items() <= row.to_json().items() for old, row in zip(saved, rows, strict=True))
    assert "1 failed, 1 fine" in page("clean", rows)


@pytest.mark.parametrize(
    ("name", "job"), [("Cleaned", "clean_feet"), ("Layered", "clean_feet"), ("Rooted", "extract_root_motion")]
)
def test_after_a_rename_a_result_still_starts_from_its_source(folder, name, job):
    rig, frames = active(name), range(1, 15, 3)
    before, results = stage.evaluated_legs(rig, frames), sum(bool(it.surefoot.job) for it in bpy.data.actions)
    legs = [[f"rig:{bone}" for bone in leg] for leg in stage.LEG_BONES]
    for bone in list(rig.data.bones):
        bone.name = f"rig:{bone.name}"
    getattr(ops, job)()
    assert_allclose(stage.evaluated_legs(rig, frames, legs), before, atol=0.02)
    assert sum(bool(it.surefoot.job) for it in bpy.data.actions) == results
