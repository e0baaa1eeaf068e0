import bpy
import numpy as np
import pytest

from support import jumps, stage
from support.characters import add_lean
from surefoot.operators.physics import overlay
from surefoot.operators.physics.check import current_findings

pytestmark = pytest.mark.usefixtures("blender")
JUMP, FLIGHT = jumps.jump()


def checked(motion):
    rig = add_lean("Jumper", motion)
    before = stage.snapshot()
    assert bpy.ops.surefoot.check_physics() == {"FINISHED"} and stage.snapshot() == before
    return rig, bpy.context.window_manager.surefoot_physics


def test_a_click_on_a_fault_goes_to_its_frames():
    rig, state = checked(jumps.swerved(JUMP, FLIGHT))
    assert state.summary == "1 fault and 1 flight, at 60 Hz, with legs of 0.85 m"
    (fault,) = state.faults
    assert (
        fault.kind == "FLIGHT" and abs(fault.first - FLIGHT.start) <= 3 and abs(fault.last - FLIGHT.stop) <= 3
    )
    state.active_fault = 0
    assert fault.first < bpy.context.scene.frame_current < fault.last and current_findings(rig)


@pytest.mark.parametrize("edit", ["keys", "object", "action"])
def test_findings_last_until_the_clip_changes(edit):
    rig, _ = checked(jumps.swerved(JUMP, FLIGHT))
    stage.add_empty().location.x = 1
    bpy.context.view_layer.update()
    assert current_findings(rig)
    if edit == "keys":
        rig.pose.bones["Head"].keyframe_insert("scale", frame=3)
    elif edit == "object":
        rig.location.x = 1
    else:
        bpy.ops.surefoot.fix_flight()
    bpy.context.view_layer.update()
    assert not current_findings(rig)


def test_the_overlay_shows_the_ground_only_while_it_bears():
    check = current_findings(checked(jumps.swerved(JUMP, FLIGHT))[0]).check
    (standing, on_ground), (_, in_air) = (overlay.frame_lines(check, now) for now in (5, len(JUMP) // 2))
    assert {*map(tuple, in_air)} == {overlay.MASS}
    assert {*map(tuple, on_ground)} == {overlay.MASS, overlay.SUPPORT, overlay.PRESSURE, overlay.FORCE}
    outline = standing[(on_ground == overlay.SUPPORT).all(axis=1)]
    assert np.ptp(outline, axis=0) == pytest.approx([0.26, 0.24, 0], abs=0.05)
    assert {*map(tuple, overlay.path_lines(check, 0)[1])} == {overlay.MASS, overlay.FAULT}


def test_the_settings_are_saved_and_those_of_a_later_version_are_refused(tmp_path):
    add_lean("Jumper", JUMP).surefoot_physics.mass = 55
    record = stage.save_and_reopen(tmp_path).surefoot_physics
    assert (record.mass, record.version) == (55, 1)
    record.version = 2
    stage.assert_refused("newer Surefoot", bpy.ops.surefoot.check_physics)


@pytest.mark.parametrize(("name", "flights"), [("16_05", 1), ("16_17", 0), ("16_35", 3)])
def test_an_untouched_recording_has_no_faults(data, name, flights):
    stage.import_file(data / "bvh" / "cmu_16" / f"{name}.bvh")
    bpy.ops.surefoot.check_physics()
    assert bpy.context.window_manager.surefoot_physics.summary.startswith(f"0 faults and {flights} flight")
