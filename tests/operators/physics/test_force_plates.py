"""What markers alone give, with default settings, against force plates."""

import bpy
import numpy as np
import pytest

from support import plates, stage
from surefoot.scene.cases import read_case
from surefoot.scene.contact_curves import read_contacts
from surefoot.scene.stored import record_of
from surefoot.solvers.feet.detect import on_the_ground
from surefoot.solvers.feet.soles import track_feet

pytestmark = pytest.mark.usefixtures("blender")

TREADMILL, OVERGROUND = "trc/gait2354/subject01_walk1.trc", "trc/rajagopal/markers_walk.trc"
C3D_WALKS = ("c3dorg_gait_pig", "qualisys_walk", "opensim_walking2", "encodings/dec_int", "pig_stairs")


def solved(path):
    stage.new_scene(fps=24)  # Blender's default.
    bpy.ops.surefoot.import_markers(filepath=str(path))
    bpy.ops.surefoot.solve_markers()
    return bpy.context.object


@pytest.mark.parametrize("file", [TREADMILL, OVERGROUND, *(f"c3d/{name}.c3d" for name in C3D_WALKS)])
def test_feet_are_on_the_ground_while_the_plates_are_loaded(data, file):
    rig = solved(data / file)
    bpy.ops.surefoot.detect_contacts()
    clip, case = read_case(rig, record_of(stage.action_of(rig)).capture_rate)
    feet = track_feet(case.motion, case.soles)
    contacts = read_contacts(rig, stage.action_of(rig), clip.frames)
    middles = np.stack([foot.heel + foot.ball for foot in feet.each], axis=1) / 2
    forces = plates.under_each_foot(plates.read_plates(data / file, case.motion.seconds), middles)
    assert plates.f1_score(on_the_ground(feet, contacts), forces, feet.rate) >= 0.95
