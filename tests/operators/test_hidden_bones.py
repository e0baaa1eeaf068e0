"""A bone that is hidden by a scale of zero stops no job, and stays hidden."""

import bpy
import numpy as np
import pytest

from support import measures, stage
from surefoot.solvers.sample_walk import Gait

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
JOBS = (
    "clean_feet",
    "denoise",
    "prepare_clip",
    "fix_flight",
    "check_physics",
    "extract_root_motion",
    "in_place",
    "reduce_keys",
    "make_loop",
    "build_graph random_walk",
)


def hide(rig, bone, frames=None):
    """Throughout, or on these frames alone."""
    path = rig.pose.bones[bone].path_from_id("scale")
    stage.remove_curves(rig, lambda other: other == path)
    for frame in () if frames is None else (frames[0] - 1, frames[0], frames[-1], frames[-1] + 1):
        rig.pose.bones[bone].scale = [float(frame not in frames)] * 3
        rig.pose.bones[bone].keyframe_insert("scale", frame=frame)
    rig.pose.bones[bone].scale = (0, 0, 0)


def sizes(rig, bone, frames):
    return np.linalg.norm(stage.evaluated(rig, [bone], frames)[:, 0, :3, 1], axis=1)


@pytest.mark.parametrize("jobs", JOBS)
def test_every_job_leaves_an_arm_hidden(jobs):
    rig, _ = stage.add_walk(gait=Gait(seconds=4, rate=30))
    stage.action_of(rig).surefoot.capture_rate = 30
    hide(rig, "LeftArm")
    for job in jobs.split():
        assert getattr(ops, job)() == {"FINISHED"}
    frames = stage.key_frames(rig)[::20]
    assert not sizes(rig, "LeftArm", frames).any() and np.isfinite(stage.evaluated_legs(rig, frames)).all()


@pytest.mark.parametrize("is_stepped", [False, True])
def test_a_body_that_blinks_out_is_cleaned_and_still_blinks(is_stepped):
    rig, plants = stage.add_walk()
    hide(rig, "Hips", range(10, 13))
    if is_stepped:
        rig.constraints.new("LIMIT_LOCATION")
        rig.pose.bones["Head"].constraints.new("LIMIT_ROTATION")
        ops.check_physics()
    ops.clean_feet()
    assert sizes(rig, "Hips", [9, 10, 12, 13]) == pytest.approx([1, 0, 0, 1], abs=1e-5)
    assert measures.worst_slide(stage.evaluated_legs(rig), [it for it in plants if it[1].start > 13]) < 0.002


def test_retargeting_from_and_onto_hidden_bones():
    source, plants = stage.add_walk()
    hide(source, "LeftLeg")
    target = source.copy()
    target.animation_data_clear()
    bpy.context.collection.objects.link(target)
    target.pose.bones["LeftLeg"].scale, target.pose.bones["Head"].scale = (1, 1, 1), (0, 0, 0)
    stage.activate(target)
    stage.lengthen_neck(target)
    ops.retarget(source=source.name)
    assert not sizes(target, "Head", [1, 50]).any()
    assert measures.worst_slide(stage.evaluated_legs(target), plants) < 0.002
