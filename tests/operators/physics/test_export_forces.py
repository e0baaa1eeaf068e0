import csv
from dataclasses import replace

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import stage
from support.acting import STROLL, acting
from support.creatures import CREATURES, walking
from support.figures import jump_heights, on_the_spot
from support.force_tables import exported_forces, vectors
from support.hard_clips import add_cycle
from support.rigify import generated_rig
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.solvers.animation import Motion, concatenate, moved

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
WALK = acting(replace(STROLL, rate=60, seconds=2))[0]


def test_writes_a_row_for_each_frame_in_si_units_and_changes_nothing(tmp_path):
    rig = add_animated_armature("Walk", WALK)
    rig.surefoot_physics.mass, before = 50, stage.snapshot()
    table = exported_forces(tmp_path)
    assert stage.snapshot() == before and [it.name for it in tmp_path.iterdir()] == ["forces.csv"]
    assert_allclose(table["Frame"], stage.key_frames(rig))
    assert_allclose(table["Time (s)"], WALK.seconds, atol=1e-6)
    assert table["Ground force Z (N)"].mean() == pytest.approx(50 * 9.81, rel=0.05)
    feet = sum(vectors(table, f"Ground force * at {side} (N)") for side in ("Left", "Right"))
    assert_allclose(feet, vectors(table, "Ground force * (N)"), atol=0.01)

    rig.scale = (100,) * 3
    giant = exported_forces(tmp_path, mass=100)
    assert_allclose(giant["Centre of mass Z (m)"], table["Centre of mass Z (m)"], atol=1e-4)
    knee = "Torque local X at LeftLeg (N m)"
    assert_allclose(giant[knee], 2 * table[knee], atol=0.01 * np.ptp(giant[knee]))


def test_joint_axes_are_the_bones_or_the_worlds(tmp_path):
    rig = add_animated_armature("Walk", WALK)
    own = vectors(exported_forces(tmp_path), "Torque local * at LeftLeg (N m)")
    world = vectors(exported_forces(tmp_path, joint_axes="WORLD"), "Torque * at LeftLeg (N m)")
    turned = np.einsum("fij,fj->fi", stage.evaluated(rig, ["LeftLeg"])[:, 0, :3, :3], own)
    assert np.abs(turned - world).max() < 0.05 * np.abs(world).max() < np.abs(own - world).max()


def test_a_body_that_floats_has_what_holds_it_up_as_the_residual(tmp_path):
    stage.new_scene(fps=120)
    heights = jump_heights(flight=0.8) / 2  # It falls at half of gravity.
    jump = moved(on_the_spot(0 * heights), 0, np.outer(heights, (0, 0, 1)))
    stage.action_of(add_animated_armature("Jump", jump)).surefoot.capture_rate = 120
    table, aloft = exported_forces(tmp_path, mass=60), heights > 0.2
    assert not vectors(table, "Ground force * (N)")[aloft].any()
    assert_allclose(table["Residual force Z (N)"][aloft], 60 * 9.81 / 2, rtol=0.01)


def test_a_leading_t_pose_is_left_out_and_jolts_nothing(tmp_path):
    add_animated_armature("Walk", WALK)
    plain = exported_forces(tmp_path)
    add_animated_armature("Posed", concatenate([Motion.at_rest(WALK.skeleton, 1, WALK.rate), WALK]))
    posed = exported_forces(tmp_path)
    assert_allclose(posed["Frame"], plain["Frame"] + 1)
    assert_allclose(posed["Ground force Z (N)"], plain["Ground force Z (N)"], atol=5)


def test_a_cycle_is_written_once_and_ends_as_it_starts(tmp_path):
    add_cycle()
    table = exported_forces(tmp_path)
    assert_allclose(table["Frame"], stage.key_frames(bpy.context.object))
    knee = table["Torque local X at LeftLeg (N m)"]
    assert abs(knee[-1] - knee[0]) < 0.02 * np.ptp(knee)


def test_an_animal_stands_on_all_of_its_legs(tmp_path):
    add_animated_armature("Dog", walking(CREATURES["hound"]).motion)
    table = exported_forces(tmp_path, mass=30)
    loads = [values.mean() for name, values in table.items() if name.startswith("Ground force Z at")]
    assert len(loads) == 4 and min(loads) > 30 and sum(loads) == pytest.approx(30 * 9.81, rel=0.05)


def test_a_control_rig_has_the_torques_of_its_body(tmp_path):
    add_animated_armature("Walk", WALK)
    generated_rig()
    ops.retarget(source="Walk")
    table = exported_forces(tmp_path)
    assert table["Ground force Z (N)"].mean() == pytest.approx(70 * 9.81, rel=0.05)
    shins = [
        values for name, values in table.items() if name.startswith("Joint force local Y") and "shin" in name
    ]
    assert len(shins) == 2 and min(it.max() for it in shins) > 500


def test_any_bone_name_stays_text_in_one_cell(tmp_path):
    rig = add_animated_armature("Walk", WALK)
    names = {"LeftLeg": '=1+1,"x"', "RightLeg": "膝;@A1\n-2"}
    for old, new in names.items():
        rig.data.bones[old].name = new
    table = exported_forces(tmp_path)
    assert {'Torque local X at =1+1,"x" (N m)', "Torque local X at 膝_@A1_-2 (N m)"} < set(table)
    with (tmp_path / "forces.csv").open(encoding="utf-8-sig", newline="") as file:
        assert all(heading[0].isalpha() for heading in next(csv.reader(file)))


def test_bad_input_is_refused_and_leaves_an_old_file_whole(tmp_path, monkeypatch):
    add_animated_armature("Walk", WALK)
    old = tmp_path / "old.csv"
    old.write_text("kept")
    (tmp_path / "folder.csv").mkdir()
    for message, path in (
        ("No file", ""),
        ("No file", f"{tmp_path}/"),
        ("cannot be written", tmp_path / "missing" / "forces.csv"),
        ("cannot be written", tmp_path / "folder.csv"),
    ):
        stage.assert_refused(message, ops.export_forces, filepath=str(path))
    stage.assert_refused("Mass", ops.export_forces, filepath=str(old), mass=0)

    def fill_the_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savetxt", fill_the_disk)
    stage.assert_refused("No space", ops.export_forces, filepath=str(old))
    add_animated_armature("Short", WALK[:4])
    stage.assert_refused("too short", ops.export_forces, filepath=str(old))
    assert old.read_text() == "kept" and len(list(tmp_path.iterdir())) == 2
