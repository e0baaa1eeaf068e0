import bpy
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support import stage
from support.characters import add_lean
from support.figures import swaying_idle
from support.hard_clips import on_all_fours
from surefoot import cli
from surefoot.scene.files.opening import open_file
from surefoot.solvers.animation import forward_kinematics, moved, posed
from surefoot.solvers.sample_walk import Gait, sample_walk

pytestmark = pytest.mark.usefixtures("blender")


def pitched(motion, degrees, lowest, travel=0.0):
    """Tipped forward about its hips, with its lowest joint at that height, and going `travel` metres."""
    turns = Rotation.from_rotvec(np.outer(degrees + np.zeros(len(motion)), (1, 0, 0)), degrees=True)
    tipped = posed(motion, axes={0: turns.as_matrix() @ forward_kinematics(motion).axes[:, 0]})
    rise = lowest - forward_kinematics(tipped).heads[..., 2].min(axis=1)
    return moved(tipped, 0, np.stack([0 * rise, -np.linspace(0, travel, len(rise)), rise], axis=1))


IDLE = swaying_idle(1, sway=0.03)
CLIPS = {
    "walk": lambda: sample_walk(Gait(seconds=1, rate=30))[0],
    "idle with its hips at the origin": lambda: pitched(IDLE, 0, -0.9),
    "on its face": lambda: pitched(IDLE, 90, 0.05),
    "on its back": lambda: pitched(IDLE, -90, 0.05),
    "swim": lambda: pitched(IDLE, 85, -0.3, travel=1.5),
    "death": lambda: pitched(IDLE, np.minimum(np.arange(30) * 10, 90), 0.05),
    "crawl": lambda: on_all_fours(30),
}


@pytest.mark.parametrize("up", ["Y", "Z"])
@pytest.mark.parametrize("kind", CLIPS)
def test_a_bvh_opens_the_way_up_that_it_was_written(tmp_path, kind, up):
    before = stage.evaluated_legs(add_lean("Clip", CLIPS[kind]()), [1, 30])
    bpy.ops.surefoot.export(filepath=str(tmp_path / "clip.bvh"), up_axis=up)
    opened = open_file(tmp_path / "clip.bvh")
    assert opened.up == up
    assert stage.evaluated_legs(opened.armature, [1, 30]) == pytest.approx(before, abs=1e-3)


def test_a_stated_up_axis_beats_the_guess(tmp_path):
    add_lean("Clip", CLIPS["walk"]())
    source, result = tmp_path / "in.bvh", tmp_path / "out.glb"
    bpy.ops.surefoot.export(filepath=str(source), up_axis="Y")
    assert cli.run(["clean", str(source), "-o", str(result), "--bvh-up", "z"]) == 0
    assert np.ptp(stage.evaluated_legs(open_file(result).armature, [1])[0, 0, :, 2]) < 0.5
