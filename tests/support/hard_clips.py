"""Cycles, treadmills, crawls and boots with known contacts, and how well their feet hold."""

import bpy
import numpy as np
from mathutils import Vector
from scipy.spatial.transform import Rotation

from support import measures, stage
from support.characters import add_lean
from surefoot.scene.fcurves.contact_curves import read_contacts
from surefoot.scene.fcurves.curves import Curves
from surefoot.scene.fcurves.cycles import make_repeat
from surefoot.solvers.animation import Motion, moved, posed
from surefoot.solvers.sample_walk import Gait, sample_walk

STRIDE, PERIOD, RATE = 1.2, 1.1, 30
FRAMES = round(PERIOD * RATE)
TREADMILL = np.array([0, STRIDE / PERIOD, 0])


def one_cycle(in_place, wobble=0.02, closed=True):
    """A stride whose root lurches, and its true contacts. The left foot is down across the seam."""
    motion, contacts = sample_walk(Gait(seconds=3 * PERIOD, rate=RATE, stride=STRIDE, period=PERIOD))
    middle = slice(FRAMES, 2 * FRAMES + closed)
    motion = motion[middle]
    phase = 2 * np.pi * motion.seconds / PERIOD
    lurch = wobble * np.column_stack([np.sin(phase), np.sin(2 * phase + 1), 0 * phase])
    return moved(motion, 0, lurch + np.outer(PERIOD + in_place * motion.seconds, TREADMILL)), contacts[middle]


def add_cycle(in_place=True, repeating=True, rotation_mode="QUATERNION", **settings):
    bpy.context.scene.render.fps = RATE
    motion, contacts = one_cycle(in_place, **settings)
    rig = add_lean("Cycle", motion, rotation_mode)
    for curve in Curves(rig) if repeating else ():
        make_repeat(curve, goes_on=not in_place and curve.data_path.endswith("location"))
    stage.action_of(rig).update_tag()
    return rig, contacts


def plants_of(contacts, frames):
    """The true ones of a cycle that plays for so many frames, without their doubtful first and last."""
    spans = measures.true_plants(contacts[np.arange(frames) % FRAMES])
    return [(side, slice(it.start + 1, it.stop - 1)) for side, it in spans if it.stop - it.start > 3]


def stored_plants(rig, frames, legs=("Left", "Right")):
    contacts = read_contacts(rig, stage.action_of(rig), frames)
    return [(side, span) for side, leg in enumerate(legs) for span in measures.runs(contacts.of(leg, "Ball"))]


def over_the_treadmill(legs, plants):
    """The legs as seen from the one even treadmill that suits the plants best, and its step a frame."""
    step = np.median(np.concatenate([np.diff(legs[span, side, 3], axis=0) for side, span in plants]), axis=0)
    return legs - np.outer(np.arange(len(legs)), step * (1, 1, 0))[:, None, None], step


def assert_holds(after, before, plants, rate):
    assert measures.worst_slide(after, plants) < 0.003
    assert measures.added_jerk(after, before, rate) < 0.003 * max(1, 120 / rate)


def winding_way(frames, speed, climb=0):
    """Places (frames, 3) and headings along an S with bends of 1.5 m, starting toward -Y."""
    headings = speed * frames / RATE / 1.5 / (2 * np.pi) * np.sin(np.linspace(0, 2 * np.pi, frames))
    steps = np.column_stack([np.sin(headings), -np.cos(headings), np.full(frames, climb)]) * speed / RATE
    return np.cumsum(steps, axis=0), headings


def carry_by_parent(rig, frames, speed):
    rig.parent = stage.add_empty()
    for frame, (place, heading) in enumerate(zip(*winding_way(frames, speed), strict=True), start=1):
        rig.parent.location, rig.parent.rotation_euler.z = place, heading
        rig.parent.keyframe_insert("location", frame=frame)
        rig.parent.keyframe_insert("rotation_euler", frame=frame)


def carry_by_constraint(rig, frames, speed, climb=0):
    curve = bpy.data.curves.new("Way", "CURVE")
    curve.dimensions, curve.use_path, curve.twist_mode = "3D", True, "Z_UP"
    spline = curve.splines.new("POLY")
    spline.points.add(frames - 1)
    spline.points.foreach_set("co", np.insert(winding_way(frames, speed, climb)[0], 3, 1, axis=1).ravel())
    follow = rig.constraints.new("FOLLOW_PATH")
    follow.target = bpy.data.objects.new("Way", curve)
    follow.use_curve_follow, follow.forward_axis = True, "TRACK_NEGATIVE_Y"
    bpy.context.scene.collection.objects.link(follow.target)
    bpy.ops.constraint.followpath_path_animate(constraint=follow.name, frame_start=1, length=frames - 1)


def on_all_fours(frames=60, elbows=False):
    """On toes, knees and hands, or elbows too, with a body that rocks and so drags them about."""
    skeleton = sample_walk(Gait(seconds=1))[0].skeleton
    rest = Motion.at_rest(skeleton, frames, RATE)
    bends = {"UpLeg": -10, "Leg": 100, "Foot": 60, "ToeBase": 0}
    bends |= {"Arm": 0, "ForeArm": -66, "Hand": -66} if elbows else {"Arm": 20, "ForeArm": 0, "Hand": -66}
    pitches = {side + part: pitch for side in ("Left", "Right") for part, pitch in bends.items()}
    sway = 2 * np.sin(5 * rest.seconds)
    axes = {
        skeleton.index(name): Rotation.from_rotvec(
            np.outer(pitch + sway * (-1) ** len(name), (1, 0, 0)), True
        ).as_matrix()
        @ skeleton.rest_axes[skeleton.index(name)]
        for name, pitch in (pitches | {"Hips": 106 if elbows else 82}).items()
    }
    hips = np.column_stack(
        [0.02 * np.sin(3 * rest.seconds), 0.015 * np.cos(4 * rest.seconds), 0.47 + 0 * sway]
    )
    return posed(rest, {0: hips}, axes)


def add_boots(rig, thickness=0.04):
    """A block under each foot and toe, with its sole `thickness` below the ball of the sample walk."""
    corners, groups = [], {}
    for side, x in (("Left", 0.09), ("Right", -0.09)):
        for bone, ends in (("Foot", (0.07, -0.13)), ("ToeBase", (-0.145, -0.22))):
            groups[side + bone] = list(range(len(corners), len(corners) + 8))
            corners += [
                Vector((x + out, y, z)) for out in (-0.04, 0.04) for y in ends for z in (-thickness, 0.02)
            ]
    mesh = bpy.data.meshes.new("Boots")
    mesh.from_pydata(corners, [], [])
    boots = bpy.data.objects.new("Boots", mesh)
    bpy.context.scene.collection.objects.link(boots)
    for name, vertices in groups.items():
        boots.vertex_groups.new(name=name).add(vertices, 1, "REPLACE")
    boots.modifiers.new("Armature", "ARMATURE").object, boots.parent = rig, rig
    return boots
