"""Saves, from generated motion, what this version stores: save_format.py NEW_FOLDER.

Run it with the oldest supported Blender when the format version goes up. Earlier folders never change.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy

import surefoot
from support import graph_stage, grounds, stage
from support.acting import proportioned
from support.figures import body
from support.performers import perform
from support.stored_data import stored_data
from surefoot import cli
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.rig.armature import create_armature
from surefoot.solvers.sample_walk import Gait, sample_walk, with_skating

RATE = 30
ops = bpy.ops.surefoot


def add_walk(name, seconds=2.0):
    return add_animated_armature(name, with_skating(sample_walk(Gait(seconds=seconds, rate=RATE))[0]))


def add_take(scratch):
    take = stage.import_take(perform(seconds=0.5, rate=RATE).take, scratch, "Take")
    take.surefoot_take.markers[0].weight = 2
    ops.edit_markers(change="OFF", marker=take.surefoot_take.markers[1].name, frame_start=3, frame_end=5)
    ops.solve_markers()
    ops.save_marker_set(name="Our lab")


def add_cleaned():
    rig = add_walk("Cleaned")
    stage.action_of(rig).surefoot.capture_rate = RATE
    grounds.add_ground(lambda x, y: 0.1 * x, stage.evaluated_legs(rig)[[0, -1]])
    ops.add_contact_point(bone="LeftHand", name="Fingertip")
    ops.clean_feet(ground="Ground")
    ops.release(leg="Left", frame_start=1, frame_end=2)
    ops.show_footprints()
    add_walk("Layered")
    ops.clean_feet(as_layer=True)


def add_hero():
    hero = create_armature("Hero", proportioned(body(), Leg=0.8))
    hero.surefoot_retarget.source = add_walk("Source")
    stage.activate(hero)
    ops.map_bones()
    ops.save_bone_map(name="Our map")
    ops.retarget()
    hero.surefoot_physics.mass, hero.surefoot_pins.ease = 55, 0.4
    ops.add_pin(bone="LeftHand", frame_start=30)
    hero.surefoot_pins.pins[0].handle.location.z += 0.1
    ops.solve_pins()


def add_game_clips():
    add_walk("Rooted")
    ops.extract_root_motion()
    add_walk("Treadmill")
    ops.in_place()


def add_graph():
    rig = add_walk("Walker", seconds=3.5)
    ops.add_clips(clips="SEQUENCE")
    ops.build_graph()
    rig.surefoot_graph.clips[0].tags = "walk, calm"
    ops.ban_transition(index=0)
    graph_stage.add_curve([(0, 0, 0), (0, -2.5, 0)]).surefoot_speed = 1
    ops.follow_path(curve="Path", seed=3)


def batch_report(scratch):
    """With its paths relative to the scratch folder."""
    (clips := scratch / "in").mkdir()
    (clips / "damaged.bvh").write_text("nothing")
    cli.run(["sample", "-o", str(clips / "walk.bvh")])
    cli.run(["clean", str(clips), "-o", str(scratch / "out")])
    return (scratch / "out" / "clean-report.json").read_text().replace(f"{scratch.resolve()}/", "")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    with TemporaryDirectory() as name:
        os.environ["BLENDER_USER_SCRIPTS"], scratch = name, Path(name)
        os.environ["HOME"] = "/"  # The file keeps it, as the folder of its file browser.
        surefoot.register()
        stage.new_scene(RATE)
        add_take(scratch)
        for add in (add_cleaned, add_hero, add_game_clips, add_graph):
            add()
        bpy.ops.wm.save_as_mainfile(filepath=str(scratch / "scene.blend"), compress=True)
        shutil.copy(scratch / "scene.blend", folder)
        shutil.copytree(scratch / "presets", folder / "presets")
        (folder / "scene.json").write_text(json.dumps(stored_data(), indent=0) + "\n")
        (folder / "clean-report.json").write_text(batch_report(scratch) + "\n")
    os._exit(0)  # The bpy module can crash or hang on a normal exit.
