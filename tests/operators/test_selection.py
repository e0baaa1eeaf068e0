"""Importing many clips, and running jobs on all that are selected."""

import bpy
import pytest

from support import measures, stage
from support.performers import perform
from surefoot.scene.context import select_only
from surefoot.scene.fcurves.curves import assigned_action
from surefoot.solvers.sample_walk import Gait

pytestmark = pytest.mark.usefixtures("blender")


def job_of(rig):
    return assigned_action(rig).surefoot.job


def test_each_selected_armature_gets_its_result_and_a_bad_one_is_named(capfd):
    (first, plants), (second, _), (unselected, _), (empty, _) = (stage.add_walk() for _ in range(4))
    empty.animation_data_clear()
    select_only([first, second, empty, stage.add_empty()])
    assert bpy.ops.surefoot.clean_feet(all_selected=True) == {"FINISHED"}
    assert [job_of(rig) for rig in (first, second, unselected)] == ["clean_feet", "clean_feet", ""]
    assert measures.worst_slide(stage.evaluated_legs(second), plants) < 0.001
    report = capfd.readouterr().out
    assert f'"{empty.name}" was left out' in report and "ran on 2 of 3 armatures" in report
    assert f"{second.name}: " in report and bpy.context.object == first


def test_a_script_that_does_not_ask_works_on_the_active_one_whatever_the_sidebar_says():
    select_only(rigs := [stage.add_walk()[0] for _ in range(2)])
    bpy.context.window_manager.surefoot.all_selected = True
    bpy.ops.surefoot.clean_feet()
    assert [job_of(rig) for rig in rigs] == ["clean_feet", ""]


def test_what_one_armature_settles_on_does_not_pass_to_the_next():
    layered, plain = stage.add_walk()[0], stage.add_walk()[0]
    select_only([layered])
    bpy.ops.surefoot.clean_feet(as_layer=True)
    select_only([plain, layered])
    bpy.ops.surefoot.clean_feet(all_selected=True)
    assert assigned_action(layered) is None and job_of(plain) == "clean_feet"


@pytest.mark.parametrize("job", ["reduce_keys", "prepare_clip", "make_loop", "extract_root_motion"])
def test_other_jobs(job):
    select_only(rigs := [stage.add_walk()[0] for _ in range(2)])
    for rig in rigs:
        stage.action_of(rig).surefoot.capture_rate = 50
    getattr(bpy.ops.surefoot, job)(all_selected=True)
    assert [job_of(rig) for rig in rigs] == [job, job]
    assert stage.keys(stage.action_of(rigs[0])) == stage.keys(stage.action_of(rigs[1]))


def test_it_fails_only_if_all_do():
    select_only([stage.add_walk()[0] for _ in range(2)])
    stage.assert_refused("holds nothing of the clip", frame_start=900, all_selected=True)


def test_solving_all_takes_selects_their_armatures(tmp_path):
    takes = [
        stage.import_take(perform(seconds=0.5, motion_seed=it).take, tmp_path, f"t{it}") for it in (1, 2)
    ]
    select_only(takes)
    bpy.ops.surefoot.solve_markers(all_selected=True)
    assert {obj.name for obj in bpy.context.selected_objects} == {"t1 skeleton", "t2 skeleton"}
    assert bpy.context.object.name == "t1 skeleton"
    for take in takes:
        take.surefoot_take.summary = ""
    bpy.ops.surefoot.solve_markers(all_selected=True)
    assert all(take.surefoot_take.summary for take in takes)


def test_import_clips_keeps_a_bvh_files_rate_and_goes_on_after_a_bad_one(tmp_path, capfd):
    stage.new_scene(100)
    stage.add_walk(gait=Gait(seconds=2, rate=100))
    bpy.ops.surefoot.export(filepath=str(tmp_path / "a.bvh"))
    bpy.ops.surefoot.export(filepath=str(tmp_path / "c.glb"))
    (tmp_path / "b.bvh").write_text("nothing")
    stage.new_scene(24)
    stage.assert_refused("damaged", bpy.ops.surefoot.import_clips, filepath=str(tmp_path / "b.bvh"))
    (tmp_path / "cut.bvh").write_text("\n".join((tmp_path / "a.bvh").read_text().splitlines()[:-30]))
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 5, 300
    stage.assert_refused("170 of its 200", bpy.ops.surefoot.import_clips, filepath=str(tmp_path / "cut.bvh"))
    files = [{"name": name} for name in ("a.bvh", "b.bvh", "c.glb")]
    assert bpy.ops.surefoot.import_clips(directory=str(tmp_path), files=files) == {"FINISHED"}
    assert "2 files imported" in capfd.readouterr().out and len(bpy.context.selected_objects) == 2
    assert stage.action_of(bpy.data.objects["a"]).surefoot.capture_rate == 100
    assert bpy.context.scene.render.fps == 24 and len(stage.key_frames(bpy.data.objects["a"])) == 200
