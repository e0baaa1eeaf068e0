"""Legs that are no chain of thigh, shin and foot, measured on the pose that Blender evaluates."""

from dataclasses import astuple, replace

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import measures, stage, unsupported
from support.acting import acting, degrees_between
from support.characters import add_bone, add_skin
from support.creatures import CREATURES, FORE, HIND, walking
from support.figures import FINGERS, body, legs_of
from support.game_rigs import with_loose_feet, without_feet
from support.measures import norm
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.rig.armature import create_armature
from surefoot.solvers.animation import Skeleton
from surefoot.solvers.character.grafts import grafted, on_skeleton
from surefoot.solvers.sample_walk import Gait, sample_walk, with_skating

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
FEET = ["LeftFoot", "RightFoot"]
WALK, CONTACTS = sample_walk(Gait(seconds=3))
PLANTS = measures.true_plants(CONTACTS)


def widest_gap(rig, feet=FEET):
    """Between a foot and the end of its shin."""
    shins = [name.replace("Foot", "Leg") for name in feet]
    matrices, bones = stage.evaluated(rig, [*shins, *feet], stage.key_frames(rig)[::3]), rig.data.bones
    ends = [
        matrices[:, side] @ (*bones[shin].matrix_local.inverted() @ bones[foot].head_local, 1)
        for side, (shin, foot) in enumerate(zip(shins, feet, strict=True))
    ]
    return norm(np.stack(ends, axis=1) - matrices[:, len(feet) :, :, 3]).max()


@pytest.mark.parametrize(("end_bones", "parent"), [(False, "Root"), (True, "Root"), (False, "ik_foot_root")])
def test_loose_feet_are_held_and_stay_on_their_shins(end_bones, parent):
    rig = add_animated_armature("Walk", with_loose_feet(with_skating(WALK), FEET, end_bones, parent))
    before = stage.evaluated_legs(rig)
    ops.clean_feet()
    assert [leg.end for leg in rig.surefoot.legs] == FEET and not rig.surefoot.is_guess
    after = stage.evaluated_legs(rig)
    assert measures.worst_slide(after, PLANTS) < 0.001 < 0.05 < measures.worst_slide(before, PLANTS)
    assert widest_gap(rig) < 1e-4


@pytest.mark.parametrize("make", [with_loose_feet, without_feet])
def test_a_skinned_game_rig_can_lie_down(make):
    rig = add_animated_armature("Fall", make(with_skating(unsupported.falling(), 0, 0.02), FEET))
    add_skin(rig, ("Hips", "Spine", "Head"))
    ops.clean_feet()
    plants = stage.action_of(rig).surefoot.plants
    assert {plant.name for plant in plants if plant.holds and plant.slide_before > 0.01} == {"Left", "Right"}
    assert make is without_feet or widest_gap(rig) < 1e-4


@pytest.mark.parametrize("jobs", ["make_loop", "in_place", "extract_root_motion", "build_graph random_walk"])
def test_other_jobs_take_loose_feet_along(jobs):
    rig = add_animated_armature("Walk", with_loose_feet(WALK, FEET))
    source = stage.action_of(rig)
    for job in jobs.split():
        getattr(ops, job)()
    assert stage.action_of(rig) != source and widest_gap(rig) < 1e-4
    # The ankles still bend as far as in the walk.
    _, knee, ankle, ball = np.moveaxis(stage.evaluated_legs(rig), 2, 0)
    _, *wanted = np.moveaxis(legs_of(WALK), 2, 0)
    bends = (
        degrees_between(knee - ankle, ball - ankle),
        degrees_between(wanted[0] - wanted[1], wanted[2] - wanted[1]),
    )
    assert np.percentile(bends[0], (5, 95)) == pytest.approx(np.percentile(bends[1], (5, 95)), abs=4)


def test_retargeting_from_and_onto_loose_feet():
    bpy.context.scene.render.fps = 30
    act, contacts = acting()
    add_animated_armature("Clip", with_loose_feet(act, FEET))
    plain = create_armature("Plain", act.skeleton)
    ops.retarget(source="Clip")
    loose = create_armature("Loose", with_loose_feet(act, FEET).skeleton)
    stage.lengthen_neck(loose)
    ops.retarget(source="Clip")
    legs = stage.evaluated_legs(loose)
    assert measures.worst_slide(legs, measures.true_plants(contacts)) < 0.001 and widest_gap(loose) < 1e-4
    assert_allclose(legs, stage.evaluated_legs(plain), atol=1e-3)


@pytest.mark.parametrize("is_named", [True, False])
def test_hips_and_a_tail_that_were_extruded_from_the_first_bone_go_along_with_it(is_named):
    bpy.context.scene.render.fps = 30
    act, contacts = acting()
    add_animated_armature("Clip", act)
    root = None, (0, 0, 0.93)
    loose = {"*Hip": root, "*UpLeg": ("*Hip", (0.09, 0, 0.92)), "Tail": root}
    skeleton = body(loose)
    names = {name: name if is_named else f"Bone.{number:03}" for number, name in enumerate(skeleton.names)}
    rig = create_armature("Extruded", replace(skeleton, names=tuple(names.values())))
    ops.retarget(source="Clip")
    frames, leg_bones = stage.key_frames(rig), [[names[it] for it in leg] for leg in stage.LEG_BONES]
    for job in (lambda: None, ops.clean_feet):
        job()
        roots = stage.evaluated(rig, [names[it] for it in ("Hips", "LeftHip", "RightHip", "Tail")], frames)
        assert np.ptp(roots[..., :3, 3], axis=1).max() < 1e-4 < 1 < np.ptp(roots[..., :3, 3], axis=0).max()
        legs = stage.evaluated_legs(rig, frames, leg_bones)
        assert measures.worst_slide(legs, measures.true_plants(contacts)) < 0.001


@pytest.mark.parametrize("fingers", [None, FINGERS], ids=["nothing", "fingers"])
def test_a_forearm_that_bears_no_hand_points_as_the_sources_does(fingers):
    bpy.context.scene.render.fps = 30
    source = add_animated_armature("Clip", acting()[0])
    skeleton = body(fingers, drop=["*ForeArmRoll", "*Hand"])
    rig = create_armature("Handless", skeleton)
    bpy.ops.object.mode_set(mode="EDIT")
    for side, sign in (("Left", 1), ("Right", -1)):
        rig.data.edit_bones[f"{side}ForeArm"].tail = (0.8 * sign, 0, 1.43)
    bpy.ops.object.mode_set(mode="OBJECT")
    ops.retarget(source="Clip")
    frames = stage.key_frames(source)[::5]
    elbows, wrists = stage.evaluated(source, ["LeftForeArm", "LeftHand"], frames)[..., :3, 3].swapaxes(0, 1)
    along = stage.evaluated(rig, ["LeftForeArm"], frames)[:, 0, :3, 1]
    assert degrees_between(along, wrists - elbows).max() < 0.5


def test_an_ik_control_on_a_whole_leg_is_no_foot():
    create_armature("Rig", body({"Root": (None, (0, 0, 0)), "*Foot IK": ("Root", (0.09, 0, 0.08))}))
    ops.find_legs()
    assert [leg.end for leg in bpy.context.object.surefoot.legs] == FEET


@pytest.mark.parametrize("pairs", [1, 2])
def test_legs_of_two_bones_are_held_by_their_tips(pairs):
    # With next to no third segment, the shin's tail is what stands on the ground.
    stilts = [replace(it, segments=(0.36, 0.34, 1e-3), toe=0) for it in (HIND, FORE)[:pairs]]
    truth = walking(replace(CREATURES["hound"], pairs=tuple(stilts), stride=0.5), 1.9, skate=0.15)
    shins, feet = ([bones[it] for bones in truth.bones.values()] for it in (1, 2))
    rig = add_animated_armature("Stilts", without_feet(truth.motion, feet))
    add_skin(rig, shins)

    def worst_slide():
        tails = np.array([(0, rig.data.bones[name].length, 0, 1) for name in shins])
        tips = np.einsum("flij,lj->lfi", stage.evaluated(rig, shins), tails)[..., :2]
        stays = zip(tips, truth.planted.values(), strict=True)
        return max(
            norm(np.ptp(tip[stay][2:-2], axis=0))
            for tip, planted in stays
            for stay in measures.runs(planted)
            if stay.stop - stay.start > 8
        )

    before = worst_slide()
    for _ in range(2):  # The second time, the legs are the stored ones.
        ops.clean_feet()
        assert worst_slide() < 0.003 < before / 10
    assert [(leg.lower, leg.end) for leg in rig.surefoot.legs] == [(shin, "") for shin in shins]


@pytest.mark.parametrize(
    "jobs", ["denoise reduce_keys check_physics", "make_loop in_place", "build_graph random_walk"]
)
def test_other_jobs_key_only_the_bones_that_legs_of_two_bones_have(jobs):
    rig = add_animated_armature("Stilts", without_feet(WALK, FEET))
    for job in jobs.split():
        assert getattr(ops, job)() == {"FINISHED"}
    keyed = {path.split('"')[1] for path, _ in stage.keys(stage.action_of(rig)) if path.startswith("pose")}
    assert "LeftLeg" in keyed and keyed <= set(rig.data.bones.keys())


def test_legs_of_one_bone_are_refused_for_what_they_lack():
    skeleton = body(drop=["*Leg", "*Foot", "*ToeBase"])
    add_animated_armature("Pegs", WALK.at_rest(skeleton, 30, 30))
    stage.assert_refused('No legs with a knee.*"LeftUpLeg"')
    assert ops.denoise() == {"FINISHED"}


def test_legs_stay_under_a_trunk_that_has_a_root_of_its_own():
    walk = with_skating(sample_walk(stage.SHORT_WALK)[0])
    loose = grafted(walk.skeleton, {"Spine": ""})
    parted = replace(on_skeleton(walk, loose), skeleton=Skeleton(*astuple(loose)[:5], loose.inheritance))
    rig = add_animated_armature("Parted", parted)
    before = stage.evaluated(rig, ["Hips", "Spine"])
    bpy.ops.surefoot.clean_feet()
    assert stage.action_of(rig).surefoot.plants
    assert np.abs(stage.evaluated(rig, ["Hips", "Spine"]) - before).max() < 1e-5
    stage.assert_refused("both the legs and the trunk", bpy.ops.surefoot.add_travel)


def test_legs_whose_skin_is_on_other_bones_are_refused():
    rig, _ = stage.add_walk()
    add_bone(rig, "leg_stretch", "Hips", rig.data.bones["LeftLeg"].head_local.copy())
    skin = add_skin(rig, ["Hips", "leg_stretch", "LeftFoot"])
    stage.assert_refused('is on "leg_stretch"')
    skin.vertex_groups["leg_stretch"].name = "LeftLeg"
    assert ops.clean_feet() == {"FINISHED"}
