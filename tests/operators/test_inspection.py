"""What the sidebar and the overlay are given to draw."""

import bpy
import pytest

from support import stage
from surefoot.operators.feet.overlay import footprint_lines
from surefoot.operators.framework import inspection
from surefoot.solvers.sample_walk import Gait

pytestmark = pytest.mark.usefixtures("blender")


def test_legs_and_rate_are_shown_before_any_job_and_nothing_is_stored():
    bpy.context.scene.render.fps = 24
    rig, _ = stage.add_walk(gait=Gait(seconds=3, rate=120))
    before = stage.snapshot()
    found = inspection.inspect(rig, may_step=False)
    assert ([leg.bones for leg in found.legs], found.rate, found.played_rate) == (stage.LEG_BONES, 120, 24)
    assert stage.snapshot() == before
    assert inspection.latest(rig) is found
    stage.action_of(rig).surefoot.capture_rate = 100
    assert inspection.latest(rig) is None


def test_footprints_slide_before_and_hold_after():
    rig, _ = stage.add_walk()
    bpy.ops.surefoot.clean_feet()
    after = inspection.inspect(rig, may_step=False).footprints
    bpy.ops.surefoot.compare(before=True)
    before = inspection.inspect(rig, may_step=False).footprints
    assert max(footprint.slide for footprint in after) < 0.001 < 0.05 < before[1].slide
    assert len(footprint_lines(before[1])) > len(footprint_lines(after[1]))  # The trail.


def test_the_scene_is_stepped_only_on_request():
    rig, _ = stage.add_walk()
    rig.constraints.new("COPY_LOCATION").target = stage.add_empty()
    found = inspection.inspect(rig, may_step=False)
    assert found.needs_refresh and not found.legs
    bpy.ops.surefoot.refresh()
    assert inspection.latest(rig).legs


def test_a_problem_becomes_a_note():
    rig, _ = stage.add_walk()
    rig.scale.x = 0
    assert "scale of zero" in inspection.inspect(rig, may_step=False).problem
