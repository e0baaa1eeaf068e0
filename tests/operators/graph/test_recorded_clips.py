import bpy
import numpy as np
import pytest

from support import measures, stage
from support.graph_stage import add_curve, ops, played, whole_frames
from support.libraries import bends, check_follows, check_looks_walked
from surefoot.scene.context import select_only

pytestmark = pytest.mark.usefixtures("blender")
UNITS = 1 / 0.056444  # To a metre.


@pytest.mark.parametrize("trials", [(15, 17, 20, 23, 33), (35, 37, 39, 41, 43, 53)])
def test_walks_and_runs_with_the_importers_defaults(data, trials):
    stage.new_scene(24)
    for path in [*(f"cmu_16/16_{trial}" for trial in trials), "cmu_misc/02_01"]:
        bpy.ops.import_anim.bvh(filepath=str(data / "bvh" / f"{path}.bvh"))
    rig, *others = rigs = sorted(bpy.data.objects, key=lambda obj: obj.name, reverse=True)
    select_only(rigs)
    ops.build_graph()
    stranger, *clips = rig.surefoot_graph.clips
    assert "another skeleton" in stranger.note and {clip.rate for clip in clips} == {120}
    for other in others:
        bpy.data.objects.remove(other)
    points = UNITS * bends(90, -90, bend=1.2)
    add_curve(points)
    ops.follow_path(curve="Path")
    legs, contacts = played(rig)
    check_follows(legs, points, size=2 * UNITS)
    check_looks_walked(legs, contacts, 24, jerk=0.04)
    assert not stage.action_of(rig).surefoot_route.shortfalls


@pytest.mark.parametrize(
    "name", ["cmu_16/16_33", "skeletons/accad_Male1_B3_Walk", "skeletons/cmu_max_metres_131_01"]
)
def test_a_recorded_loop_takes_steps_and_has_no_seam(data, name):
    stage.new_scene(24)
    rig = stage.import_file(data / "bvh" / f"{name}.bvh")
    ops.make_loop()
    period = len(whole_frames(rig)) - 1
    bones = [(leg.upper, leg.lower, leg.end, leg.digit) for leg in rig.surefoot.legs]
    legs = measures.at_human_size(stage.evaluated_legs(rig, np.arange(1, 3 * period), bones))
    jerks = measures.norm(np.diff(legs, n=2, axis=0)).max(axis=(1, 2))
    assert measures.norm(legs[period, 0, 0] - legs[0, 0, 0]) > 0.7
    assert jerks[period - 2 : period + 1].max() <= jerks[3 : period - 4].max()
    assert (
        measures.worst_slide(legs, measures.evident_plants(legs, stage.action_of(rig).surefoot.capture_rate))
        < 0.01
    )
