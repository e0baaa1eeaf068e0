"""The Result panel: the report, its stretches, Before and After, and the history."""

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import graph_stage, panels, stage
from support.performers import perform
from support.stage import action_of, assert_refused
from surefoot.operators.framework.measures import named_stretches, stretches
from surefoot.scene.fcurves.contact_curves import is_contact_curve
from surefoot.scene.fcurves.curves import every_curve
from surefoot.scene.results.results import stated_rate, with_sources

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot


def jobs_of(rig):
    return [action.surefoot.job for action in reversed(with_sources(action_of(rig)))]


def run(*jobs):
    """Returns a walk's armature, and its actions from the first source on."""
    rig, _ = stage.add_walk()
    actions = [action_of(rig)]
    for job in jobs:
        getattr(ops, job)(**{"retime_clip": {"speed": 2}}.get(job, {}))
        actions.append(action_of(rig))
    assert len(set(actions)) == len(actions)
    return rig, actions


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (stretches([range(2, 20), range(40, 41)], np.arange(-5.0, 99)), [(-3, 14), (35, 35)]),
        (
            stretches([range(n, n + 2) for n in range(0, 60, 5)], np.arange(99) / 2),
            [(0, 0.5), (2.5, 3), (5, 5.5)],
        ),
        ("frames 3 to 9 for a pop, frame 30 for more slide", [(3, 9), (30, 30)]),
        ('"frame 7" moved by up to 12 mm (frame 41), 3 mm', [(41, 41)]),
        ("3.0 s on frames 1 to 90, from 2 clips", []),
        ("Frames 5 to 9 of 1 to 20 kept; 180 frames -> 90", []),
    ],
)
def test_the_frames_of_a_report_are_read_back(report, expected):
    assert named_stretches(report) == expected


@pytest.mark.parametrize(
    "job",
    ["detect_contacts", "clean_feet", "mirror_clip", "retime_clip", "make_loop", "in_place", "reduce_keys"],
)
def test_it_gives_any_jobs_report_with_before_and_after(job):
    rig, (source, result) = run(job)
    after = stage.path_of(rig)
    layout = panels.drawn("result")
    assert result.surefoot.summary
    assert all(it.lower() in layout.text.lower() for it in result.surefoot.summary.split("; "))
    assert layout.button("After").is_down
    layout.button("Before").press()
    assert action_of(rig) == source and panels.drawn("result").button("Before").is_down
    assert panels.drawn("result").text == layout.text
    layout.button("After").press()
    assert action_of(rig) == result
    assert_allclose(stage.path_of(rig), after, atol=1e-6)


def test_it_is_hidden_until_there_is_a_result():
    stage.add_walk()
    assert "Result" not in panels.shown_panels()
    assert_refused("no history yet", ops.go_to_action)
    assert_refused("No action lies between", ops.tidy_history)


def test_it_gives_a_solves_report_for_the_armature_and_the_take(tmp_path):
    take = stage.import_take(perform(seconds=1, noise=0.001).take, tmp_path)
    ops.solve_markers()
    for obj in (bpy.context.object, take):
        stage.activate(obj)
        layout = panels.drawn("result")
        assert "markers solved" in layout.text and len(layout.buttons) == 1


def test_a_graphs_warnings_stay_with_the_action_that_they_are_about():
    rig = graph_stage.add_library()
    ops.random_walk(seconds=3)
    action_of(rig).surefoot_route.shortfalls = "The feet were left unlocked in frames 4 to 8"
    assert panels.drawn("result").button("4 to 8")
    assert_refused("no one action", ops.compare)
    ops.mirror_clip()
    assert "unlocked" not in panels.drawn("result").text


def test_a_plant_that_does_not_hold_is_a_click_away():
    _, (_, result) = run("clean_feet")
    assert "not held" not in panels.drawn("result").text
    plant = result.surefoot.plants[1]
    plant.holds = False
    layout = panels.drawn("result")
    assert "1 plant not held" in layout.text
    layout.button(f"{plant.first:g} to {plant.last:g}").press()
    assert bpy.context.scene.frame_current == round((plant.first + plant.last) / 2)


def test_a_layer_has_its_report_and_a_slider_in_place_of_before():
    stage.add_walk()
    ops.clean_feet(as_layer=True)
    layout = panels.drawn("result")
    assert "plants locked" in layout.text and "Before" not in [it.text for it in layout.buttons]
    assert_refused("plays as a layer", ops.compare)


def test_before_of_a_retimed_clip_shows_the_same_moment_at_its_own_rate():
    stage.new_scene(fps=30)
    rig, _ = stage.add_walk()
    action_of(rig).surefoot.capture_rate, scene = 60, bpy.context.scene
    ops.prepare_clip()
    action_of(rig).surefoot.summary = "a pop (frame 11)"
    scene.frame_set(31)
    ops.compare(before=True)
    assert (scene.frame_current, stated_rate(rig)) == (61, 60)
    panels.drawn("result").button("Frame 11").press()
    assert scene.frame_current_final == pytest.approx(21)
    ops.compare(before=False)
    assert (scene.frame_current, stated_rate(rig)) == (11, 30)


def test_the_history_goes_back_and_forth_and_a_new_job_starts_a_branch():
    rig, _ = stage.add_walk()
    source, path = action_of(rig), stage.path_of(rig)
    ops.extract_root_motion()
    ops.reduce_keys()
    names = [it.name for it in reversed(with_sources(action_of(rig)))]
    bpy.context.scene.frame_set(100)
    panels.drawn("history").button(source.name).press()
    assert_allclose(stage.path_of(rig), path, atol=1e-6)
    assert [it.text for it in panels.drawn("history").buttons] == [*names, "Tidy History"]
    assert_refused("go to the latest", ops.tidy_history)
    assert_refused("not in the history", ops.go_to_action, action="Other")
    ops.go_to_action(action=names[-1])
    assert action_of(rig).name == names[-1]
    ops.go_to_action(action=source.name)
    ops.clean_feet()
    assert len(panels.drawn("history").buttons) == 3 and all(it in bpy.data.actions for it in names)


def test_tidying_keeps_the_ends_and_the_work_of_the_steps_between():
    rig, (source, *_, latest) = run("retime_clip", "detect_contacts", "clean_feet")
    keys = stage.keys(source), stage.keys(latest)
    ops.tidy_history()
    assert set(bpy.data.actions) == {source, latest} and latest.surefoot.source == source
    assert (stage.keys(source), stage.keys(latest)) == keys
    bpy.context.scene.frame_set(11)
    ops.compare(before=True)
    assert bpy.context.scene.frame_current == 21
    ops.compare(before=False)
    ops.clean_feet()
    assert len(stage.key_frames(rig)) < 100 and stage.keys(latest) == keys[1]


@pytest.mark.parametrize("use", ["pose", "contacts", "strip", "asset"])
def test_tidying_keeps_what_was_edited_or_is_in_use(use):
    rig, (_, middle) = run("clean_feet")
    if use in ("pose", "contacts"):
        curve = next(it for it in every_curve(middle) if is_contact_curve(it) == (use == "contacts"))
        curve.keyframe_points[0].co.y += 1
    ops.reduce_keys()
    if use == "strip":
        stage.add_empty().animation_data_create().nla_tracks.new().strips.new("Walk", 1, middle)
    elif use == "asset":
        middle.asset_mark()
    ops.tidy_history()
    assert jobs_of(rig) == ["", "clean_feet", "reduce_keys"]


def test_tidying_keeps_both_sides_of_a_mirror_and_root_motion():
    rig, _ = run("detect_contacts", "clean_feet", "mirror_clip", "extract_root_motion", "reduce_keys")
    ops.tidy_history()
    assert jobs_of(rig) == ["", "clean_feet", "mirror_clip", "extract_root_motion", "reduce_keys"]
