"""What jobs report, and what they leave alone, on the pose and the skin that Blender shows."""

import re
from dataclasses import replace

import bpy
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings

from support import measures, stage, unsupported
from support.characters import add_lean, add_skin, shown_vertices
from support.figures import GAITS
from support.hard_clips import add_boots
from support.spoilt import spoilt_clips
from support.stage import action_of
from surefoot.commands.command import Outcome
from surefoot.commands.measuring import measure_clip
from surefoot.operators.framework import inspection
from surefoot.scene.clip.analysis import read_analysed_clip
from surefoot.scene.fcurves.curves import assign
from surefoot.solvers.animation import moved
from surefoot.solvers.contacts.comparison import compare
from surefoot.solvers.maths.signals import ease
from surefoot.solvers.sample_walk import Gait, sample_walk, with_skating

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot


def add(motion):
    bpy.context.scene.render.fps = round(motion.rate)
    rig = add_lean("Clip", motion)
    action_of(rig).surefoot.capture_rate = motion.rate
    return rig


def reported(rig, pattern):
    return [float(it) for it in re.search(pattern, action_of(rig).surefoot.summary).groups()]


def retarget_onto_a_near_copy():
    source = bpy.context.object
    copy = source.copy()
    copy.animation_data_clear()
    bpy.context.collection.objects.link(copy)
    stage.activate(copy)
    stage.lengthen_neck(copy)
    ops.retarget(source=source.name)


JOBS = {
    "clean_feet": lambda: ops.clean_feet(),
    "denoise": lambda: ops.denoise(),
    "fix_flight": lambda: ops.fix_flight(),
    "extract_root_motion": lambda: ops.extract_root_motion(),
    "in_place and back": lambda: (ops.in_place(), ops.restore_travel()),
    "retarget": retarget_onto_a_near_copy,
}


@pytest.mark.parametrize("job", JOBS)
@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(spoilt_clips())
def test_no_job_makes_a_generated_clip_worse(job, motion):
    assert not harms_of(job, motion)


def test_retarget_keeps_a_source_whose_height_drifts_fast_out_of_the_floor():
    walk = with_skating(sample_walk(replace(GAITS["slow walk"], seconds=3, rate=24))[0], 0.02, 0.04)
    assert not harms_of("retarget", moved(walk, 0, np.outer(walk.seconds, (-0.092, -0.061, 0.089))))


def harms_of(job, motion):
    stage.new_scene()
    before, analysis = read_analysed_clip(add(motion), motion.rate, as_shown=True)
    JOBS[job]()
    after = read_analysed_clip(bpy.context.object, motion.rate, as_shown=True)[0]
    return compare(before.motion, after.motion, analysis.geometry).harms


def test_the_report_the_list_the_overlay_and_the_batch_give_one_slide():
    rig, _ = stage.add_walk()
    before = measure_clip(Outcome(), rig, None).figures["slide"]
    ops.clean_feet(strength=0.5)
    after = measure_clip(Outcome(), rig, None).figures["slide"]
    assert before > 1.5 * after > 30
    assert reported(rig, r"worst slide (\S+) mm -> (\S+) mm") == pytest.approx([before, after], abs=1)
    assert 1000 * action_of(rig).surefoot.plants[0].slide_after == pytest.approx(after, abs=1)
    assert 1000 * max(it.slide for it in inspection.inspect(rig, True).footprints) == pytest.approx(
        after, abs=1
    )


def test_a_foot_that_was_released_still_counts_and_the_cost_is_told(capfd):
    rig, plants = stage.add_walk()
    before = stage.evaluated_legs(rig)
    ops.detect_contacts()
    ops.release(leg="Left", frame_start=1, frame_end=180)
    ops.clean_feet(correct_root=False)
    after = stage.evaluated_legs(rig)
    left = 1000 * measures.worst_slide(after, [plant for plant in plants if plant[0] == 0])
    assert reported(rig, r"worst slide \S+ mm -> (\S+) mm") == pytest.approx([left], rel=0.15)
    assert reported(rig, r'" moved by up to (\S+) mm') == pytest.approx(
        [1000 * measures.norm(after - before).max()], abs=1
    )
    assert re.search("Warning: .*slide is left in frames", capfd.readouterr().out)


def test_a_body_that_lies_down_is_not_pushed_into_the_floor_for_the_sake_of_its_feet():
    rig = add(unsupported.falling())
    skin, boots = add_skin(rig, ("Hips", "Spine", "Head")), add_boots(rig, 0)
    frames = stage.key_frames(rig)
    before = shown_vertices(skin, frames[70:])[..., 2].min(axis=1)
    ops.clean_feet()
    assert np.abs(shown_vertices(boots, frames[:20])[..., 2].min(axis=1)).max() < 0.005
    assert (shown_vertices(skin, frames[70:])[..., 2].min(axis=1) > np.minimum(before, 0) - 0.002).all()


def test_the_measured_skin_is_the_one_that_blender_shows(data):
    bpy.context.scene.render.fps = 24
    rig = stage.import_file(data / "other/game/AnimationLibrary_Godot_Standard.gltf")
    assign(rig, next(it for it in bpy.data.actions if it.name.startswith("Death01")))
    (skin,) = (child for child in rig.children if child.type == "MESH" and child.vertex_groups)
    clip, analysis = read_analysed_clip(rig, 24)
    shown = shown_vertices(skin, clip.frames[::8])[..., 2].min(axis=1)
    assert analysis.hull.lowest(clip.motion)[::8] == pytest.approx(shown, abs=0.006)


def test_a_swimmer_is_left_alone():
    rig = add(unsupported.dangling(0.85, 20, 2))
    before = stage.snapshot()
    assert ops.clean_feet() == ops.add_travel() == {"FINISHED"}
    assert stage.snapshot() == before and action_of(rig).surefoot.job == ""


def test_a_result_that_mends_nothing_is_an_error():
    rig = add(with_skating(sample_walk(Gait(seconds=3, rate=30))[0], 0.3))
    ops.detect_contacts()
    before = stage.snapshot()
    with pytest.raises(RuntimeError, match=r"slide by up to .* mm"):
        ops.clean_feet(correct_root=False, floor="HEIGHT", floor_height=-3)
    assert stage.snapshot() == before and action_of(rig).surefoot.job == "detect_contacts"


@pytest.mark.parametrize("is_level", [False, True])
def test_a_step_stays_unless_the_floor_is_level(is_level):
    run, contacts = sample_walk(Gait(seconds=3, rate=30, stride=2.1, period=0.72, stance=0.34))
    rig = add(moved(run, 0, np.outer(0.15 * ease(run.seconds, 1.5, 1.6), (0, 0, 1))))
    ops.clean_feet(level_floor=is_level)
    middles = [(side, slice(it.start + 1, it.stop - 1)) for side, it in measures.true_plants(contacts)[1:-1]]
    heights = measures.plant_heights(stage.evaluated_legs(rig), middles)
    assert np.ptp(heights) == pytest.approx(0 if is_level else 0.15, abs=0.015)
