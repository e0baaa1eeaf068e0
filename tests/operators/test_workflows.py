"""Jobs in a row, as the README has them. Contacts, true time and the ground last through each."""

import bpy
import numpy as np
import pytest

from support import graph_stage, grounds, measures, noise, rigify, stage
from support.acting import proportioned
from support.figures import body
from support.marker_files import write_c3d
from support.performers import perform
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.contact_curves import read_contacts
from surefoot.scene.files.opening import open_file
from surefoot.scene.rig.armature import create_armature
from surefoot.solvers.sample_walk import Gait, sample_walk, with_skating

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot


def planted(rig):
    contacts = read_contacts(rig, stage.action_of(rig), stage.key_frames(rig))
    return {point: tuple(column) for point, column in zip(contacts.points, contacts.planted.T, strict=True)}


def seconds_in(path):
    rig, render = open_file(path).armature, bpy.context.scene.render
    return np.ptp(stage.key_frames(rig)) * render.fps_base / render.fps, rig


def test_from_markers_to_a_characters_fbx(tmp_path):
    stage.new_scene(24)
    ops.import_markers(filepath=str(write_c3d(tmp_path / "take.c3d", perform(seconds=1.5, rate=100).take)))
    ops.solve_markers()
    solved = bpy.context.object
    ops.detect_contacts()
    ops.plant(leg="Left", frame_start=5, frame_end=8)
    contacts = planted(solved)
    ops.clean_feet()
    hero = create_armature("Hero", proportioned(body(), Leg=0.8))
    ops.retarget(source=solved.name)
    assert planted(hero) == contacts and stage.action_of(hero).surefoot.capture_rate == pytest.approx(100)
    ops.export(filepath=str(tmp_path / "hero.fbx"))
    assert seconds_in(tmp_path / "hero.fbx")[0] == pytest.approx(1.49, abs=0.001)


def test_from_a_noisy_clip_to_a_loop_in_gltf(tmp_path):
    stage.new_scene(24)
    gait = Gait(seconds=4, rate=120)
    rig = add_animated_armature("Walk", noise.jittered(with_skating(sample_walk(gait)[0]), 0.5))
    for job in (ops.denoise, ops.clean_feet, ops.make_loop):
        job()
    contacts, frames = planted(rig), stage.key_frames(rig)
    plants = grounds.ball_plants(rig, frames)
    ops.extract_root_motion()
    assert planted(rig) == contacts
    ops.export(filepath=str(tmp_path / "loop.glb"), true_time=True)
    seconds, again = seconds_in(tmp_path / "loop.glb")
    assert seconds == pytest.approx((len(frames) - 1) / 120, abs=0.001)
    assert measures.worst_slide(stage.evaluated_legs(again), plants) < 0.001


def hills(places):
    return 0.3 + 0.15 * np.sin(places[..., 0]) + 0.2 * np.sin(0.9 * places[..., 1])


def walk_over_hills():
    stage.new_scene(30)
    walker = graph_stage.add_library()
    grid = np.stack([*np.meshgrid(*2 * [np.linspace(-9, 9, 120)], indexing="ij"), np.zeros((120, 120))], -1)
    grounds.add_mesh("Hills", grid + hills(grid)[..., None] * (0, 0, 1))
    graph_stage.add_curve([(2, 2, 0), (2.3, 0, 0), (2.3, -2.5, 0)], "BEZIER")
    ops.follow_path(curve="Path", ground="Hills")
    return walker, graph_stage.whole_frames(walker)


def test_from_a_graph_over_uneven_ground_to_an_edited_step_on_rigify():
    walker, frames = walk_over_hills()
    rig = rigify.generated_rig()

    def check():
        legs, plants = stage.evaluated_legs(rig, frames, rigify.LEGS), grounds.ball_plants(rig, frames)
        above = [(legs[span, side, 3, 2] - hills(legs[span, side, 3])).min() for side, span in plants]
        assert measures.worst_slide(legs, plants) < 0.003 and np.ptp(above) < 0.012 and 0 < min(above) < 0.03
        assert planted(rig) == planted(walker) and stage.action_of(rig).surefoot.capture_rate == 30
        return legs

    ops.retarget(source=walker.name, keep_ground=True)
    way = check()[:, :, 0].mean(axis=1) - stage.evaluated_legs(walker, frames)[:, :, 0].mean(axis=1)
    assert measures.norm(way[:, :2]).max() < 0.08
    ops.show_footprints()
    bpy.data.collections[f"{rig.name} Footprints"].objects[3].location.x += 0.12
    ops.apply_footprints()
    ops.clean_feet()
    check()


def test_a_character_of_another_size_leaves_the_ground_and_says_so():
    walker, frames = walk_over_hills()
    for scale, settings in ((0.5, {"keep_ground": True}), (1, {})):
        hero = create_armature("Hero", body())
        hero.scale = (scale,) * 3
        ops.retarget(source=walker.name, **settings)
        record = stage.action_of(hero).surefoot
        assert ("its ground is left" in record.summary) == (scale != 1) and not record.ground
        assert abs(stage.evaluated_legs(hero, frames)[:, :, 3, 2].min()) < 0.03


WAYS_OFF = {
    "in place": lambda rig: ops.in_place(),
    "loop": lambda rig: ops.make_loop(),
    "moved aside": lambda rig: setattr(rig, "location", (9, 0, 0)),
    "raised": lambda rig: setattr(rig, "location", (0, 0, 2)),
    "ground disabled": lambda rig: setattr(bpy.data.objects["Ground"], "hide_viewport", True),
    "floor given": lambda rig: {"floor": "HEIGHT"},
}


@pytest.mark.parametrize("way", WAYS_OFF)
def test_a_clip_that_is_taken_off_its_ground_is_cleaned_without_it(way):
    rig, _ = stage.add_walk()
    grounds.add_ground(lambda x, y: 0 * x + 0.2, stage.evaluated_legs(rig))
    ops.clean_feet(ground="Ground")
    ops.prepare_clip(capture_rate=50)
    settings = WAYS_OFF[way](rig)
    ops.clean_feet(**settings if isinstance(settings, dict) else {})
    assert "ground mesh" not in stage.action_of(rig).surefoot.summary
