"""Joint positions in NumPy's files."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from support import one_camera
from support.keypoints import estimated
from support.performers import distances
from support.repairing import aimed, push_ups, standing
from surefoot.formats.marker_files import read_markers
from surefoot.solvers.errors import FileError
from surefoot.solvers.jobs.markers.upright import upright_rotation
from surefoot.solvers.maths.vectors import dot, unit

_, TAKE = estimated("SMPL's body", seconds=1)
Y_UP = TAKE.points @ upright_rotation("Y")


def read(path, array=None, rate=30, **arrays):
    np.savez_compressed(path, **arrays) if arrays else np.save(path, array)
    return read_markers(path, rate=rate)


@pytest.mark.parametrize(
    "saved",
    [
        Y_UP,
        Y_UP.astype(">f4"),
        Y_UP[None],
        Y_UP.reshape(len(Y_UP), -1),
        Y_UP.transpose(1, 2, 0)[None],
        np.dstack([Y_UP, np.full(Y_UP.shape[:2], 0.8)]),
        (1000 * Y_UP).round().astype(np.int32),
        Y_UP.swapaxes(1, 2),
        {"positions_3d": {"S1": {"Walk": Y_UP}}},
        np.array([*(np.tile(it.T, (1 + count % 2, 1, 1)) for count, it in enumerate(Y_UP)), None], object)[
            :-1
        ],
        {"text": ["a person sways"], "motion": Y_UP.transpose(1, 2, 0)[None], "lengths": np.array([30])},
    ],
    ids=[
        "plain",
        "big-endian",
        "a batch",
        "flat",
        "frames last",
        "with confidences",
        "in millimetres",
        "keypoints last",
        "nested",
        "each frame's people",
        "MDM's",
    ],
)
def test_an_array_in_any_usual_shape_is_the_same_take(tmp_path, saved):
    (take,) = read(tmp_path / "a.npy", saved).takes.values()
    assert take.labels == TAKE.labels and take.rate == 30
    assert_allclose(take.points, TAKE.points, atol=6e-4)


@pytest.mark.parametrize("up", ["Y", "-Y", "X", "Z"])
def test_keypoints_about_the_hips_are_stood_up_by_their_posture(tmp_path, up):
    centred = TAKE.points - TAKE.points[:, 1:3].mean(axis=1, keepdims=True)
    assert read(tmp_path / "a.npy", centred @ upright_rotation(up)).up == up


def as_coco(motion, body):
    """(frames, 17, 3), about the hips, with no face."""
    limbs = np.random.default_rng(0).normal(one_camera.joints(motion, body), 0.01)
    limbs -= limbs[:, [0, 3]].mean(axis=1, keepdims=True)
    return np.hstack([np.full((len(motion), 5, 3), np.nan), limbs[:, [6, 9, 7, 10, 8, 11, 0, 3, 1, 4, 2, 5]]])


@pytest.mark.parametrize("up", ["Y", "-Y", "Z"])
def test_push_ups_about_the_hips_are_not_stood_up(tmp_path, up):
    assert read(tmp_path / "a.npy", as_coco(*push_ups()) @ upright_rotation(up)).up == up


def test_one_who_stands_with_both_arms_out_does_no_push_ups(tmp_path):
    still, body = standing(30)
    ahead = {pair: np.array([0, -1, 0]) for arm in body.arms for pair in pairwise(arm.bones[:3])}
    assert read(tmp_path / "a.npy", as_coco(aimed(still, ahead), body) @ upright_rotation("-Y")).up == "-Y"


def test_frames_in_which_the_estimator_lost_its_person_do_not_decide_what_is_up(tmp_path):
    centred = TAKE.points - TAKE.points[:, 1:3].mean(axis=1, keepdims=True)
    lost = centred @ upright_rotation("Z") * (0.5, 0.5, 1.2)
    assert read(tmp_path / "a.npy", np.vstack([lost, lost[:10], centred @ upright_rotation("-Y")])).up == "-Y"


def test_a_scale_that_is_no_unit_becomes_an_adult_s(tmp_path):
    file = read(tmp_path / "a.npy", 0.42 * Y_UP)
    thighs = distances(*file.takes[""].only(["LHip", "LKnee"]).points.swapaxes(0, 1))
    assert_allclose(thighs, 0.415, rtol=0.08)
    assert "no person's size" in file.warnings[0]


def test_a_root_that_moves_along_one_axis_is_a_keypoint(tmp_path):
    file = read(tmp_path / "a.npy", Y_UP - Y_UP[:, :1] * (1, 0, 1))
    assert file.takes[""].labels == TAKE.labels and not file.left_out


def test_smpl_s_rotations_are_sent_to_import_clips(tmp_path):
    poses = np.random.default_rng(0).normal(0, 0.05, (30, 24, 3))
    poses[:, [16, 17], 2] += -1.2, 1.2  # The arms hang.
    with pytest.raises(FileError, match="Import Clips"):
        read(tmp_path / "a.npy", poses.reshape(30, 72))


def test_a_file_s_own_rate_beats_the_given_one_and_a_guess_is_said(tmp_path):
    rotations = np.random.default_rng(0).normal(size=(30, 24, 3))
    assert read(tmp_path / "a.npz", rotations=rotations, x=Y_UP, fps=50).takes[""].rate == 50
    guessed = read(tmp_path / "a.npy", Y_UP, rate=0)
    assert guessed.takes[""].rate == 20 and "so 20 Hz was taken" in guessed.warnings[0]


def test_a_body_that_grows_as_it_nears_the_camera_gets_one_size(tmp_path):
    file = read(tmp_path / "a.npy", Y_UP * np.linspace(300, 600, len(Y_UP))[:, None, None])
    thighs = distances(*file.takes[""].only(["LHip", "LKnee"]).points.swapaxes(0, 1))
    assert_allclose(thighs, 0.415, rtol=0.08)
    assert thighs.std() < 0.004 and "the size of the body changes" in file.warnings[0]


def shape_errors(take, truth):
    """In metres, about the hips and at one size."""
    bodies = [
        it.points - it.only(["LHip", "RHip"]).points.mean(axis=1, keepdims=True) for it in (take, truth)
    ]
    return distances(bodies[0] * np.nanstd(bodies[1]) / np.nanstd(bodies[0]), bodies[1])


def facing(take, degrees):
    """The take, turned so that the performer faces so far from -Y."""
    x, y, _ = np.subtract(*take.only(["LHip", "RHip"]).points.mean(axis=0))
    return take.turned(Rotation.from_euler("z", np.radians(degrees) - np.arctan2(y, x)).as_matrix())


@pytest.mark.parametrize("stretch", [(9 / 16, 1, 2), (16 / 9, 1, 4)])
def test_mediapipes_shares_of_an_image_get_a_persons_proportions(tmp_path, stretch):
    truth = facing(estimated("MediaPipe")[1], 40)
    hips = truth.only(["LHip", "RHip"]).points.mean(axis=1, keepdims=True)
    shares = 0.4 * stretch[0] ** -0.5 * (truth.points - hips) @ upright_rotation("-Y") * stretch
    file = read(tmp_path / "a.npy", shares + np.array([0.5, 0.45, 0]))
    assert file.up == "-Y" and "an image's units" in file.warnings[0]
    assert np.nanmean(shape_errors(file.takes[""], truth.only(file.takes[""].labels))) < 0.03


@pytest.mark.parametrize("degrees", [90, -90, 0])
def test_2d_keypoints_get_the_depth_of_the_bodys_width(tmp_path, degrees):
    truth = facing(estimated("BODY_25")[1], degrees)
    pixels = 300 * truth.points @ upright_rotation("-Y") + (2000, 700, 0)
    pixels[..., 2] = np.random.default_rng(0).uniform(0.4, 1.05, pixels.shape[:2])
    pixels[10:20, truth.labels.index("REar")] = 0
    file = read(tmp_path / "a.npy", pixels)
    (take,) = file.takes.values()
    assert file.up == "-Y" and "depth is a guess" in file.warnings[-1]
    assert not take.only(["REar"]).seen[10:20].any()
    for joint in ("Hip", "Shoulder"):
        found, true = (
            np.subtract(*it.only(["L" + joint, "R" + joint]).points.swapaxes(0, 1)) for it in (take, truth)
        )
        assert np.median(dot(unit(found), unit(true))) > np.cos(np.radians(20))


def test_a_child_in_centimetres_is_no_adult_in_inches(tmp_path):
    assert [read(tmp_path / "a.npy", Y_UP * it).units for it in (60, 1 / 0.0254)] == ["cm", "in"]


def test_humanml3ds_vectors_give_its_joints(tmp_path):
    """The root starts over the origin, and its heading at zero."""
    headings = Rotation.from_rotvec(np.outer(np.linspace(0, 2, len(Y_UP)), (0, 1, 0))).as_matrix()
    joints = Y_UP - Y_UP[0, 0] * (1, 0, 1) + np.outer(np.linspace(0, 1, len(Y_UP)), (1, 0, 0.5))[:, None]
    below, features = joints[:, :1] * (1, 0, 1), np.zeros((len(joints), 263))
    features[:, 0], features[:, 3] = -1 / (len(joints) - 1), joints[:, 0, 1]
    features[:-1, 1:3] = (np.diff(below, axis=0) @ headings[1:])[:, 0, ::2]
    features[:, 4:67] = ((joints - below)[:, 1:] @ headings).reshape(len(joints), -1)
    points = read(tmp_path / "a.npy", features).takes[""].points
    assert_allclose(points @ upright_rotation("Y"), joints, atol=1e-9)


def test_each_clip_of_a_batch_is_a_take(tmp_path):
    takes = read(tmp_path / "a.npy", np.stack([Y_UP, Y_UP + np.array([2, 0, 0])])).takes
    assert_allclose(takes["2"].points - takes["1"].points, np.broadcast_to([2, 0, 0], Y_UP.shape), atol=1e-9)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"joints": Y_UP[:, :19]}, "No known layout has 19 keypoints"),
        ({"joints": Y_UP[:, ::-1]}, "no person in the order of"),
        ({"poses": np.zeros((5, 156)), "trans": np.zeros((5, 3))}, "Import Clips"),
        ({"features": np.zeros((5, 7))}, r"no joint positions.*\(5, 7\)"),
    ],
)
def test_what_is_no_person_is_refused_with_the_cause(tmp_path, arrays, cause):
    with pytest.raises(FileError, match=cause):
        read(tmp_path / "a.npz", **arrays)
