from dataclasses import replace

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector
from numpy.testing import assert_allclose

from support import filming, stage
from support.filming import bumped, performer, ring, shoot, swap_sides, write_openpose
from support.keypoints import LIMB_JOINTS
from support.performers import distances, perform
from surefoot import cli
from surefoot.formats.trc_reading import read_trc
from surefoot.operators.framework.base import warnings_to
from surefoot.scene.files.opening import open_file
from surefoot.scene.jobs.markers.stored import take_record
from surefoot.scene.jobs.markers.takes import is_take, read_take
from surefoot.solvers.character.anatomy import NAMES

pytestmark = pytest.mark.usefixtures("blender")
TRUTH, CAMERAS = performer()[:45], ring(4)


def import_cameras(calibration, folder, **settings):
    """Returns its warnings."""
    with warnings_to((warnings := []).append):
        bpy.ops.surefoot.import_cameras(filepath=str(calibration), directory=str(folder), **settings)
    return warnings


def test_each_person_gets_a_take_and_the_main_one_solves(tmp_path, capfd):
    shots = shoot(CAMERAS, TRUTH, performer(1, size=0.8)[:45] + np.array([0, 1.2, 0]), wild=0.005)
    assert not import_cameras(
        *write_openpose(tmp_path / "Dance", CAMERAS, shots), rate=30, set_scene_rate=True
    )
    assert [it.name for it in bpy.data.objects if is_take(it)] == ["Dance", "Dance 2"]
    assert bpy.context.object.name == "Dance" and take_record(bpy.context.object).marker_set == "Keypoints"
    bpy.ops.surefoot.solve_markers()
    joints = np.stack([stage.path_of(bpy.context.object, NAMES[it]) for it in LIMB_JOINTS], axis=1)
    truth = perform(rate=30).joints[:45, LIMB_JOINTS] - (1, -2, 0)
    assert distances(joints, truth).mean() < 0.012


@pytest.mark.parametrize("applied", [False, True])
def test_a_wrist_that_one_camera_sees_counts_wherever_the_take_is_put(tmp_path, applied):
    truth, wrist = performer(), filming.HALPE.index("LWrist")
    shots = shoot(CAMERAS, truth)
    shots[1:, 35:85, :, wrist] = 0
    import_cameras(*write_openpose(tmp_path, CAMERAS, shots), rate=30, set_scene_rate=True)
    take, misses = bpy.context.object, []
    take.location, take.rotation_euler.z = (2, 1, 0), np.pi
    if applied:
        bpy.ops.object.transform_apply()
    for in_images in (True, False):
        stage.activate(take)
        bpy.ops.surefoot.solve_markers(in_images=in_images)
        path = (stage.path_of(bpy.context.object, "LeftHand") - (2, 1, 0)) * (-1, -1, 1)
        misses.append(distances(path, truth[:, wrist])[35:85].mean())
    assert misses[0] < 0.03 < 0.06 < misses[1]


def test_the_faults_of_each_camera_are_named(tmp_path):
    shots = shoot(CAMERAS, TRUTH)
    swap_sides(shots, 0, slice(10, 20))
    shots[1], shots[3] = np.roll(shots[1], 2, axis=0), shoot(CAMERAS, TRUTH, wild=0.1)[3]
    warnings = import_cameras(*write_openpose(tmp_path, bumped(CAMERAS, 2, (1, 0, 0)), shots), rate=30)
    wanted = "mixed up in frames 11-20", "2 frames later", "off in the calibration", "wild detections"
    for warning, camera, words in zip(warnings, CAMERAS, wanted, strict=True):
        assert warning.startswith(camera.name) and words in warning


def test_cameras_out_of_order_are_named(tmp_path):
    shots = shoot(CAMERAS, performer()[:30])[[0, 2, 1, 3]]
    assert import_cameras(*write_openpose(tmp_path, CAMERAS, shots), rate=30) == [
        f"{camera} was out of order, and got the points that were paired with {other}"
        for camera, other in (("cam02", "cam03"), ("cam03", "cam02"))
    ]


@pytest.mark.parametrize(("size", "unit"), [((1920, 1080), 1), ((1500, 1900), 0.01)])
def test_the_scenes_cameras_see_what_the_calibrated_ones_did(tmp_path, size, unit):
    scene, stretch = bpy.context.scene, np.array([[1], [1.02], [1]])
    scene.unit_settings.scale_length = unit
    cameras = [replace(it, size=size, distortion=np.zeros(4), matrix=it.matrix * stretch) for it in CAMERAS]
    import_cameras(
        *write_openpose(tmp_path, cameras, shoot(cameras, TRUTH[:5], noise=0)), set_scene_size=True
    )
    bpy.context.view_layer.update()
    for camera in cameras:
        shown = [
            world_to_camera_view(scene, scene.objects[camera.name], Vector(it / unit)) for it in TRUTH[0]
        ]
        pixels = np.array([(it.x, 1 - it.y) for it in shown]) * size - 0.5
        assert_allclose(pixels, camera.project(TRUTH[0]), atol=0.05)


def test_blobs_become_a_raw_take(tmp_path):
    for camera, own in zip(CAMERAS, filming.blobs_of(CAMERAS, TRUTH[:20], hidden=0), strict=True):
        (tmp_path / f"{camera.name}.csv").write_text(filming.blobs_text(own))
    (tmp_path / "calibration.toml").write_text(filming.toml_text(CAMERAS))
    import_cameras(tmp_path / "calibration.toml", tmp_path, rate=30)
    take = read_take(bpy.context.object)
    assert take.labels[:2] == ("*0", "*1") and take.seen.sum() == pytest.approx(TRUTH[:20].size / 3, rel=0.05)


def test_a_refusal_changes_nothing(tmp_path):
    calibration, folder = write_openpose(tmp_path, CAMERAS, shoot(ring(4, seed=7), TRUTH[:9]))
    operator, paths = (
        bpy.ops.surefoot.import_cameras,
        {"filepath": str(calibration), "directory": str(folder)},
    )
    stage.assert_refused("calibration is theirs", operator, **paths, rate=30, set_scene_rate=True)
    stage.assert_refused("No calibration", operator)
    stage.assert_refused(
        "does not exist", operator, filepath=str(calibration), directory=str(tmp_path / "none")
    )
    assert not bpy.data.cameras


def test_the_command_line_solves_the_chosen_person(tmp_path):
    shots = shoot(CAMERAS, TRUTH[:20], performer(1, size=0.8)[:20] + np.array([0, 1.2, 0]))
    calibration, folder = write_openpose(tmp_path, CAMERAS, shots)
    words = ["solve", calibration, "--points", folder, "--rate", 30, "--actor", 2, "-o", tmp_path / "out.bvh"]
    assert cli.run(list(map(str, words))) == 0
    knee = stage.path_of(open_file(tmp_path / "out.bvh").armature, "LeftLeg")
    assert (
        distances(knee, performer(1, size=0.8)[:20, filming.HALPE.index("LKnee")] + (0, 1.2, 0)).mean() < 0.02
    )


def test_pose2sims_two_performers_are_near_its_own_points(data):
    folder = data / "cameras" / "pose2sim"
    import_cameras(folder / "Calib.qca.txt", folder / "two_people", rate=60)
    for name, path in zip(
        ("two_people 2", "two_people"), sorted(folder.glob("two_people/pose-3d/*.trc")), strict=True
    ):
        theirs, take = read_trc(path, "utf-8"), read_take(bpy.data.objects[name])
        labels = [it for it in theirs.labels if it in take.labels]
        wanted = theirs.points[:, [*map(theirs.labels.index, labels)]][..., [2, 0, 1]]
        assert np.nanmedian(distances(take.only(labels).points, wanted)) < 0.03


def test_caliscopes_seated_performer_is_stood_upright(data):
    import_cameras(data / "cameras/caliscope/config.toml", data / "cameras/caliscope")
    take = read_take(bpy.context.object)
    nose, shoulder, hip, heel = np.nanmedian(take.only(["Nose", "LShoulder", "LHip", "LHeel"]).points, axis=0)
    assert take.rate == 30 and "RIndexTip" in take.labels and nose[1] < shoulder[1]
    assert (shoulder - hip)[2] > 0.95 * np.linalg.norm(shoulder - hip) and abs(heel[2]) < 0.08
