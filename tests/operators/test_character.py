"""One stored character serves every job, and a guess from one clip serves no other."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import stage
from support.acting import acting
from support.characters import add_bone
from support.creatures import CREATURES, walking
from support.figures import FINGERS, body
from support.stage import action_of, activate, assert_refused
from surefoot.scene.clip.analysis import sites_of
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.curves import assign, every_curve
from surefoot.scene.jobs.graph.sources import read_rig
from surefoot.scene.rig.armature import create_armature
from surefoot.scene.rig.bone_roles import editing_maps
from surefoot.scene.rig.character import read_rigged
from surefoot.solvers.animation import Motion, forward_kinematics, posed
from surefoot.solvers.sample_walk import with_skating

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
ACT, _ = acting()
ROLL_UP = np.array([[1, 0, 0], [0, 0.5, 0.75**0.5], [0, -(0.75**0.5), 0.5]])


@pytest.fixture
def clip(blender):
    bpy.context.scene.render.fps = 30
    return add_animated_armature("Clip", ACT)


def keyed_bones(rig, channel="rotation"):
    moving = (it for it in every_curve(action_of(rig)) if len(it.keyframe_points) > 1)
    return {it.data_path.split('"')[1] for it in moving if channel in it.data_path}


def test_the_first_job_stores_every_role_and_renaming_does_no_harm(clip, tmp_path):
    ops.detect_contacts()
    found = read_rigged(clip)[2].roles
    assert (found["Chest"], found["Left Little 2"]) == ("Spine2", "LeftPinky2")
    names = {bone.name: f'{number} "x"' for number, bone in enumerate(clip.data.bones)}
    for old, new in names.items():
        clip.data.bones[old].name = new
    clip = stage.save_and_reopen(tmp_path)
    assert read_rigged(clip)[2].roles == {role: names[bone] for role, bone in found.items()}
    assert clip.surefoot.roles["Head"].bone == names["Head"]


def test_a_corrected_hand_serves_contacts_the_graph_and_retarget(clip):
    ops.edit_character()
    clip.surefoot.roles["Left Hand"].bone = "LeftForeArmRoll"
    assert next(it.bone for it in sites_of(clip) if it.name == "Left Hand") == "LeftForeArmRoll"
    assert read_rig(clip).character.arms[0].end == "LeftForeArmRoll"
    hero = create_armature("Hero", body(FINGERS))
    ops.map_bones(source="Clip")
    assert hero.surefoot_retarget.pairs["Left Hand"].source == "LeftForeArmRoll"
    # The map follows a later correction, and holds when the bone is renamed.
    hero.surefoot.roles["Head"].bone = "Neck"
    hero.data.bones["Neck"].name = "Throat"
    ops.retarget()
    assert "Throat" in keyed_bones(hero) and "Head" not in keyed_bones(hero)


def test_a_corrected_pelvis_is_the_bone_that_jobs_move():
    skeleton = body({"Basin": (None, (0, 0, 0.6)), "Hips": ("Basin", (0, 0, 0.93))})
    pose, names = forward_kinematics(skating := with_skating(ACT)), ACT.skeleton.names
    turns = {bone: pose.axes[:, names.index(it)] for bone, it in enumerate(skeleton.names) if it in names}
    still = Motion.at_rest(skeleton, len(skating), skating.rate)
    rig = add_animated_armature("Rig", posed(still, {skeleton.index("Hips"): pose.heads[:, 0]}, turns))
    source = action_of(rig)

    def moved():
        assign(rig, source)
        ops.clean_feet()
        before, after = stage.keys(source), stage.keys(action_of(rig))
        return {
            path.split('"')[1]
            for (path, at), it in after.items()
            if before.get((path, at)) != it and "location" in path
        }

    assert moved() == {"Hips"}
    rig.surefoot.roles["Hips"].bone = "Basin"
    assert moved() == {"Basin"} and read_rig(rig).pelvis == 0


def test_a_wrong_correction_is_named_and_finding_again_drops_it(clip):
    ops.edit_character()
    clip.surefoot.roles["Hips"].bone = "Spine1"
    assert_refused(r'does not hang from "Spine1" \(Hips\): correct that under Character')
    ops.find_legs()
    assert clip.surefoot.roles["Hips"].bone == "Hips" and ops.clean_feet() == {"FINISHED"}


def test_an_edited_map_corrects_both_characters_once_it_is_whole(clip):
    hero = create_armature("Hero", body(FINGERS))
    ops.map_bones(source="Clip")
    pairs = hero.surefoot_retarget.pairs
    pairs["Left Toe"].source = ""
    pairs["Left Hand"].target = "RightHand"
    assert read_rigged(hero)[2].arms[0].end == "LeftHand"
    pairs["Left Hand"].target = "LeftForeArmRoll"
    assert read_rigged(hero)[2].arms[0].end == "LeftForeArmRoll" and not clip.surefoot.legs["Left"].digit


def test_a_map_of_the_first_release_is_both_characters(clip):
    hero = create_armature("Hero", body(FINGERS))
    ops.map_bones(source="Clip")
    for rig in (hero, clip):  # That release stored no roles, and no legs for a map.
        rig.surefoot.roles.clear()
        rig.surefoot.legs.clear()
        for bone in rig.pose.bones:
            bone.surefoot_role = ""
    with editing_maps():
        hero.surefoot_retarget.pairs["Right Hand"].target = "RightForeArmRoll"
        hero.surefoot_retarget.pairs["Right Toe"].source = ""
    assert read_rigged(hero)[2].arms[1].end == "RightForeArmRoll"
    assert read_rigged(clip)[2].legs[1].digit is None


def test_a_role_that_was_only_found_gives_way_when_the_rig_changes(clip):
    ops.detect_contacts()
    add_bone(clip, "Loose", None)
    bpy.ops.object.mode_set(mode="EDIT")
    clip.data.edit_bones["Head"].parent = clip.data.edit_bones["Loose"]
    bpy.ops.object.mode_set(mode="OBJECT")
    assert read_rigged(clip)[2].head is None


def collapsed(motion):
    """The same poses from a rest pose in which all bones lie along one axis, as some captures have."""
    old, pose = motion.skeleton, forward_kinematics(motion)
    heads = np.zeros((len(old), 3))
    for bone, parent in enumerate(old.parents[1:], 1):
        heads[bone] = heads[parent] + old.rest_inverses[parent] @ (
            old.rest_heads[bone] - old.rest_heads[parent]
        )
    flat = replace(old, rest_heads=np.add(heads, (0, 0, 5)), rest_axes=np.tile(np.eye(3), (len(old), 1, 1)))
    still = Motion.at_rest(flat, len(motion), motion.rate)
    return posed(still, {0: pose.heads[:, 0]}, dict(enumerate(pose.axes.swapaxes(0, 1))))


def test_a_guess_from_one_clip_never_decides_another():
    truth = walking(CREATURES["hound"], seconds=1.9, skate=0.15)
    legs = (truth.motion.skeleton.index(bones[-1]) for bones in truth.bones.values())
    walk = collapsed(truth.motion.only(legs))
    rearing = posed(walk, axes={0: ROLL_UP @ forward_kinematics(walk).axes[:, 0]})
    earlier = action_of(add_animated_armature("Rearing", rearing))
    results = []
    for actions in ([], [earlier]):
        rig = add_animated_armature("Hound", walk)
        for action in (*actions, action_of(rig)):
            assign(rig, action)
            ops.find_legs()
            ops.clean_feet()
            assert rig.surefoot.is_guess and len(rig.surefoot.legs) == (2 if action == earlier else 4)
        results.append(stage.evaluated(rig, walk.skeleton.names, [10, 40, 70]))
    assert_allclose(*results, atol=1e-6)

    assign(rig, earlier)
    assert len(read_rigged(rig)[2].legs) == 2
    ops.confirm_character()
    assert not rig.surefoot.is_guess and len(read_rigged(rig)[2].legs) == 4


@pytest.mark.parametrize("name", ["horse", "spider"])
def test_a_game_animals_legs_are_the_same_in_every_clip(data, name):
    rig = activate(stage.import_file(data / f"other/game/{name}.glb"))
    found = set()
    for action in bpy.data.actions:
        assign(rig, action)
        ops.find_legs()
        found.add(tuple(leg.upper for leg in rig.surefoot.legs))
    (uppers,) = found
    assert len(uppers) == {"horse": 4, "spider": 8}[name] and all("leg" in it for it in uppers)
