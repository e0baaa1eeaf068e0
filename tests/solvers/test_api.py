"""The solvers from plain Python, on arrays as BVH and SMPL have them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import surefoot
from support import libraries, measures
from support.performers import perform
from surefoot import solvers
from surefoot.solvers.animation import forward_kinematics
from surefoot.solvers.sample_walk import Gait, sample_walk, with_skating

ROOT = Path(surefoot.__file__).parent
TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
WALK, CONTACTS = sample_walk(Gait(seconds=4, rate=30))
NAMES = WALK.skeleton.names


def arrays_of(motion, scale=1):
    """With Y up, and every joint in the world's axes at rest."""
    skeleton, pose = motion.skeleton, forward_kinematics(motion)
    parents, heads = np.array(skeleton.parents), scale * skeleton.rest_heads @ TO_Y_UP.T
    world = TO_Y_UP @ pose.axes @ skeleton.rest_axes.swapaxes(1, 2) @ TO_Y_UP.T
    local, offsets = world[:, parents].swapaxes(-1, -2) @ world, heads - heads[parents]
    local[:, 0], offsets[0] = world[:, 0], 0
    return {
        "parents": parents,
        "offsets": offsets,
        "rotations": local,
        "root": scale * pose.heads[:, 0] @ TO_Y_UP.T,
    }


def made(motion, names=NAMES, scale=1):
    return solvers.make_motion(*arrays_of(motion, scale).values(), motion.rate, names)


def ball_travel(motion, contacts=CONTACTS):
    """The farthest that a ball gets during one of its true plants."""
    positions = solvers.joint_positions(motion)[:, [NAMES.index(it + "ToeBase") for it in ("Left", "Right")]]
    plants = measures.true_plants(contacts)
    return max(np.ptp(positions[frames, side][1:-1, ::2], axis=0).max() for side, frames in plants)


@pytest.mark.parametrize("form", ["matrices", "vectors", "quaternions"])
def test_joints_are_where_the_arrays_put_them(form):
    parents, offsets, matrices, root = arrays_of(WALK).values()
    rotation = Rotation.from_matrix(matrices.reshape(-1, 3, 3))
    flat = {"vectors": rotation.as_rotvec(), "quaternions": 2 * np.roll(rotation.as_quat(), 1, axis=1)}
    given = flat[form].reshape(len(root), len(parents), -1) if form in flat else matrices
    motion = solvers.make_motion(parents, offsets, given, root, 30)
    assert_allclose(solvers.joint_positions(motion), forward_kinematics(WALK).heads @ TO_Y_UP.T, atol=1e-9)


@pytest.mark.parametrize(("names", "scale"), [(NAMES, 1), (None, 100)])
def test_feet_are_found_and_held_with_or_without_names_in_any_unit(names, scale):
    skating = made(with_skating(WALK), names, scale)
    clean = solvers.clean_feet(skating)
    assert ball_travel(clean) < 0.003 * scale < 0.03 * scale < ball_travel(skating)
    assert solvers.measure(clean).slide < 0.003 < 0.03 < solvers.measure(skating).slide
    found = solvers.detect_contacts(skating)
    assert (found.of("Left") == CONTACTS.of("Left")).mean() > 0.9


def test_denoise_brings_joints_nearer_to_the_truth():
    truth = sample_walk(Gait(seconds=3, rate=120))[0]
    parents, offsets, matrices, root = arrays_of(truth).values()
    noise = Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.01, (matrices[..., 0, 0].size, 3)))
    noisy = solvers.make_motion(
        parents, offsets, matrices @ noise.as_matrix().reshape(matrices.shape), root, 120
    )
    before, after = (
        measures.norm(solvers.joint_positions(it) - solvers.joint_positions(made(truth))).mean()
        for it in (noisy, solvers.denoise(noisy))
    )
    assert after < 0.6 * before


def test_retarget_scales_the_path_and_keeps_the_plants():
    result = solvers.retarget(made(WALK), made(WALK[:1], scale=150))
    travel = [np.ptp(solvers.joint_positions(it)[:, 0, 2]) for it in (made(WALK), result)]
    assert travel[1] == pytest.approx(150 * travel[0], rel=0.03) and ball_travel(result) < 0.45


def test_markers_are_solved_in_their_own_axes():
    take = perform(seconds=1, rate=30).take
    z_up = solvers.joint_positions(solvers.solve_markers(take.points, take.labels, 30))
    y_up = solvers.joint_positions(solvers.solve_markers(take.points @ TO_Y_UP.T, take.labels, 30, up="Y"))
    assert_allclose(y_up, z_up @ TO_Y_UP.T, atol=1e-3)
    assert np.nanmax(np.min(measures.norm(take.points[:, :, None] - z_up[:, None]), axis=2)) < 0.3


def test_a_graph_follows_a_path_and_wanders():
    graph = solvers.MotionGraph([made(libraries.clip(name)) for name in libraries.WALKS])
    path = libraries.bends(60) @ TO_Y_UP.T
    hips = solvers.joint_positions(graph.follow_path(path))[:, 0]
    assert measures.norm(hips[[0, -1], ::2] - path[[0, -1], ::2]).max() < 0.15
    walk = graph.random_walk(seconds=5)
    assert walk.seconds[-1] == pytest.approx(5, abs=0.1) and solvers.measure(walk).slide < 0.005


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parents": np.roll(WALK.skeleton.parents, 1)}, "no tree"),
        ({"offsets": np.zeros((3, 3))}, "do not fit"),
        ({"root": np.zeros((3, 3))}, "do not fit"),
        ({"rotations": np.zeros((len(WALK), len(NAMES), 4))}, "no quaternions"),
        ({"root": np.full((len(WALK), 3), np.nan)}, "NaN"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(change, message):
    with pytest.raises(solvers.SurefootError, match=message):
        solvers.make_motion(*(arrays_of(WALK) | change).values(), 30)


def test_the_readmes_example_runs_without_blender(tmp_path):
    (example,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL
    )
    np.savez(tmp_path / "walk.npz", **arrays_of(with_skating(WALK)))
    (tmp_path / "surefoot").symlink_to(ROOT)
    (tmp_path / "bpy.py").write_text("raise ImportError")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", example], cwd=tmp_path, env=environment, check=True)
    tree, clean = arrays_of(WALK), np.load(tmp_path / "clean.npz")
    again = solvers.make_motion(tree["parents"], tree["offsets"], clean["rotations"], clean["root"], 30)
    assert ball_travel(again) < 0.003
