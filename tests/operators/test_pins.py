"""Pins through the operators, measured on the pose that Blender evaluates."""

import bpy
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support import characters, hard_clips, measures, rigify, stage
from support.acting import acting
from support.creatures import CREATURES, walking
from support.measures import norm
from support.stage import path_of
from surefoot.solvers.sample_walk import Gait, sample_walk

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
RATE = 30
STROLL = Gait(seconds=4, rate=RATE, stride=0.7)
ASIDE = np.array([0.3, 0, 0.15])


def add_stroller():
    bpy.context.scene.render.fps = RATE
    return characters.add_lean("Stroller", acting(STROLL)[0], "XYZ")


def whole_body(rig):
    return stage.evaluated(rig, [bone.name for bone in rig.pose.bones])[..., :3, 3]


def pin_aside(rig, bone="LeftHand", frame=60, by=ASIDE, **settings):
    place = path_of(rig, bone, [frame])[0] + by
    ops.add_pin(bone=bone, frame_start=frame, location=place, **settings)
    return place


def assert_steps_hold(after, before, gait=STROLL):
    for side, span in measures.true_plants(sample_walk(gait)[1]):
        assert np.abs(after - before)[span, side, 3].max() < 0.001


def test_a_reach_in_passing_is_met_with_no_slide_or_pop_and_the_source_is_kept():
    rig = add_stroller()
    source, legs, body = stage.action_of(rig), stage.evaluated_legs(rig), whole_body(rig)
    keys, place = stage.keys(source), pin_aside(rig)
    assert ops.solve_pins() == {"FINISHED"}
    after = whole_body(rig)
    assert norm(path_of(rig, "LeftHand", [60]) - place) < 0.001
    assert_steps_hold(stage.evaluated_legs(rig), legs)
    assert measures.added_jerk(after, body, RATE) < 0.012
    assert np.abs(after - body)[np.r_[:25, 95:120]].max() < 1e-5
    assert norm(after - body)[59, 0] > 0.005, "the hips help"
    assert stage.keys(source) == keys
    assert stage.action_of(rig).surefoot.summary.startswith("1 pin met to 0.")


def test_a_hand_slides_along_a_rail_while_the_head_ducks():
    rig = add_stroller()
    legs, hand, head = stage.evaluated_legs(rig), path_of(rig, "LeftHand"), path_of(rig, "Head")
    rail, beam = (hand[:, 0].mean(), 0, 1.0), head[59, 2] - 0.25
    ops.add_pin(bone="LeftHand", frame_start=30, frame_end=90, location=rail, axes=(True, False, True))
    ops.add_pin(bone="Head", frame_start=57, frame_end=63, location=(0, 0, beam), axes=(False, False, True))
    ops.solve_pins()
    held = path_of(rig, "LeftHand")[29:90]
    assert np.abs(held - rail)[:, ::2].max() < 0.001 and np.ptp(held[:, 1]) > 1
    assert np.abs(path_of(rig, "Head")[56:63, 2] - beam).max() < 0.001
    assert_steps_hold(stage.evaluated_legs(rig), legs)


def test_a_hand_keeps_its_place_and_turn_on_a_moving_object():
    rig, cart = add_stroller(), stage.add_empty("Cart")
    for frame, turn in ((40, 0), (80, 0.5)):
        cart.location, cart.rotation_euler.z = path_of(rig, "Hips", [frame])[0] + (0.3, -0.35, 0.2), turn
        cart.keyframe_insert("location", frame=frame)
        cart.keyframe_insert("rotation_euler", frame=frame)
    stage.activate(rig)
    ops.add_pin(bone="LeftHand", target="Cart", frame_start=45, frame_end=75, use_rotation=True)
    ops.solve_pins()
    frames = np.arange(45, 76)
    carried = np.linalg.inv(characters.shown_object(cart, frames).reshape(-1, 4, 4))
    on_cart = carried @ stage.evaluated(rig, ["LeftHand"], frames)[:, 0]
    turns = Rotation.from_matrix(on_cart[:, :3, :3])
    assert norm(on_cart[:, :3, 3]).max() < 0.001
    assert np.degrees((turns * turns[0].inv()).magnitude()).max() < 0.2


def test_a_pin_out_of_reach_gets_near_on_planted_feet_and_says_how_far_off_it_is():
    rig = add_stroller()
    legs, place = stage.evaluated_legs(rig), pin_aside(rig, by=(2, 0, 0))
    ops.solve_pins()
    pin, miss = rig.surefoot_pins.pins[0], norm(path_of(rig, "LeftHand", [60])[0] - place)
    assert 0.5 < miss < 1.6 and not pin.is_met and pin.miss == pytest.approx(miss, rel=0.01)
    assert '"LeftHand" misses by' in stage.action_of(rig).surefoot.summary
    assert_steps_hold(stage.evaluated_legs(rig), legs)
    assert measures.stretch(stage.evaluated_legs(rig)) < 1e-4


def test_pins_survive_renaming_and_saving_and_each_solve_starts_from_the_source(tmp_path):
    rig = add_stroller()
    other = path_of(rig, "RightHand")
    pin_aside(rig, "RightHand", 30, -ASIDE)
    rig.data.bones.active = rig.data.bones["LeftHand"]
    bpy.context.scene.frame_set(100)
    ops.add_pin()
    rig.data.bones["LeftHand"].name = name = 'Hand "L"'
    ops.solve_pins()
    rig = stage.save_and_reopen(tmp_path)
    ops.remove_pin(index=0)
    (pin,) = rig.surefoot_pins.pins
    pin.target.location.z += 0.1
    place = np.array(pin.target.location)
    stage.activate(pin.target)
    ops.solve_pins()
    assert pin.bone == name and norm(path_of(rig, name, [100]) - place) < 0.001
    assert np.abs(path_of(rig, "RightHand") - other)[:60].max() < 1e-5 and len(bpy.data.actions) == 2
    stage.activate(rig)
    ops.remove_pin()
    assert list(bpy.data.objects) == [rig]


@pytest.mark.parametrize(
    "add", [characters.add_from_fbx, characters.add_on_keyed_object, characters.add_hung]
)
def test_it_does_not_matter_how_the_armature_is_placed(add):
    bpy.context.scene.render.fps = RATE
    rig = add()
    legs, place = stage.evaluated_legs(rig), pin_aside(rig, frame=33, by=(0.1, -0.1, 0.2))
    ops.solve_pins()
    assert norm(path_of(rig, "LeftHand", [33]) - place) < 0.001
    assert_steps_hold(stage.evaluated_legs(rig), legs, characters.BEND)


def test_a_rigify_rig_is_pinned_by_its_controls():
    bpy.context.scene.render.fps = RATE
    rig = characters.add_on_rigify()
    legs = stage.evaluated_legs(rig, bones=rigify.LEGS)
    place = path_of(rig, "DEF-hand.L", [33])[0] + ASIDE
    ops.add_pin(bone="hand_ik.L", frame_start=33, location=place)
    ops.solve_pins()
    assert norm(path_of(rig, "DEF-hand.L", [33]) - place) < 0.001
    assert_steps_hold(stage.evaluated_legs(rig, bones=rigify.LEGS), legs, characters.BEND)


def test_a_pinned_cycle_still_loops():
    rig, _ = hard_clips.add_cycle(wobble=0)
    place, period = pin_aside(rig, frame=3, by=(0.1, 0, 0.1)), hard_clips.FRAMES
    frames = np.arange(1, 2 * period + 1)
    before = path_of(rig, "LeftHand", frames)
    ops.solve_pins()
    hand = path_of(rig, "LeftHand", frames)
    assert np.abs(hand[period:] - hand[:period]).max() < 1e-5
    assert norm(hand[[2, 2 + period]] - place).max() < 0.001
    assert measures.added_jerk(hand[:, None], before[:, None], RATE) < 0.003


def test_an_animal_lowers_its_body_on_planted_feet():
    truth = walking(CREATURES["beetle"], seconds=2)
    rig, body = characters.add_lean("Beetle", truth.motion), truth.motion.skeleton.names[0]
    ends = [bones[-1] for bones in truth.bones.values()]
    tip = (0, rig.data.bones[ends[0]].length, 0, 1)
    before, place = stage.evaluated(rig, ends) @ tip, pin_aside(rig, body, by=(0, 0, -0.08))
    ops.solve_pins()
    moves = norm(stage.evaluated(rig, ends) @ tip - before)
    assert norm(path_of(rig, body, [60]) - place) < 0.001
    assert moves[np.transpose(list(truth.planted.values()))].max() < 0.001


def test_bad_input_is_refused_and_changes_nothing():
    rig = add_stroller()
    stage.assert_refused("no pins", ops.solve_pins)
    stage.assert_refused('no bone "Tail"', ops.add_pin, bone="Tail")
    stage.assert_refused("end before it starts", ops.add_pin, bone="Head", frame_start=9, frame_end=3)
    characters.add_bone(rig, "Prop", "LeftHand")
    ops.add_pin(bone="Prop", frame_start=500)
    (pin,) = rig.surefoot_pins.pins
    stage.assert_refused("outside the clip.*1 to 120", ops.solve_pins)
    pin.frame_start = pin.frame_end = 50
    bpy.data.objects.remove(pin.target)
    stage.assert_refused('target of the pin "Prop" is gone', ops.solve_pins)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.remove(rig.data.edit_bones["Prop"])
    bpy.ops.object.mode_set(mode="OBJECT")
    stage.assert_refused('bone "Prop" .* is gone', ops.solve_pins)

    ops.remove_pin()
    pin_aside(rig)
    ops.detect_contacts()
    for leg in ("Left", "Right"):
        ops.release(leg=leg, frame_start=1, frame_end=120)
    stage.assert_refused("Nothing is planted", ops.solve_pins)


def test_a_recorded_walk_reaches_for_a_handle(data):
    rig = stage.import_file(data / "bvh" / "cmu_16" / "16_15.bvh")
    frames = stage.key_frames(rig)[1:]
    before = stage.evaluated_legs(rig, frames)
    to_human = measures.at_human_size(before)[0, 0, 0, 2] / before[0, 0, 0, 2]
    place = pin_aside(rig, frame=240, by=ASIDE / to_human)
    ops.solve_pins()
    before, after = to_human * before, to_human * stage.evaluated_legs(rig, frames)
    assert to_human * norm(path_of(rig, "LeftHand", [240]) - place) < 0.001
    assert measures.worst_slide(after - before, measures.evident_plants(before, 120)) < 0.001
    assert measures.added_jerk(after, before, 120) < 0.003


def test_a_recorded_walk_with_an_upright_back_ducks_forward(data):
    rig = stage.import_file(data / "bvh" / "cmu_16" / "16_15.bvh")
    (start, hips), head = path_of(rig, "Hips", [200, 240]), path_of(rig, "Head", [240])[0]
    trunk = norm(head - hips)
    pin_aside(rig, "Head", 240, (0, 0, -trunk), axes=(False, False, True))
    ops.solve_pins()
    lean = path_of(rig, "Head", [240])[0] - path_of(rig, "Hips", [240])[0]
    assert lean @ (hips - start) / norm(hips - start) > 0.5 * trunk
