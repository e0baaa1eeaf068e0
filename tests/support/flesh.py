"""Bodies of capsules, whose gaps are known exactly, and poses in which they touch things."""

from dataclasses import replace

import bpy
import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from support.acting import proportioned
from support.figures import body
from surefoot.solvers.animation import Limb, Motion, forward_kinematics, moved
from surefoot.solvers.contacts.skin import Skin
from surefoot.solvers.ik.two_bone import EndEffector, solve_two_bone_ik

RATE, FRAMES = 30, 60
SIDES = {"Left": 1, "Right": -1}
PERFORMER = body()
BROAD = proportioned(body(), Arm=1.7, ForeArm=1.1, Hand=1.1, Leg=0.8, Foot=0.8, Head=1.3)
# The bone at a capsule's end, or the way there, and its radius.
CAPSULES = {
    "Hips": ((0, 0, 0.05), 0.135),
    "Spine1": ((0, 0, 0.1), 0.12),
    "Spine2": ((0, 0, 0.08), 0.125),
    "Head": ((0, 0, 0.08), 0.09),
    "*Arm": ("*ForeArm", 0.042),
    "*ForeArm": ("*Hand", 0.034),
    "*Hand": ((0.12, 0, 0), 0.025),
    "*UpLeg": ("*Leg", 0.065),
    "*Leg": ("*Foot", 0.042),
    "*Foot": ("*ToeBase", 0.02),
}
TRUNK = ("Hips", "Spine1", "Spine2")


class Flesh:
    """The capsules of a skeleton that rests in the T-pose.

    `girth` scales those of the trunk and the head, and `legs` the shins'.
    """

    def __init__(self, skeleton, girth=1.0, legs=1.0):
        self.skeleton, self.capsules = skeleton, {}
        heads = dict(zip(skeleton.names, skeleton.rest_heads, strict=True))
        for name, (end, radius) in CAPSULES.items():
            for side, sign in SIDES.items():
                bone = name.replace("*", side)
                way = (
                    heads[end.replace("*", side)] - heads[bone]
                    if "*" in end
                    else np.multiply(end, (sign, 1, 1))
                )
                self.capsules[bone] = way, radius * {"*Leg": legs}.get(name, 1 if "*" in name else girth)
        around = np.random.default_rng(0).normal(size=(60, 3))
        around = np.vstack([np.eye(3), -np.eye(3), around / np.linalg.norm(around, axis=1, keepdims=True)])
        points = {
            bone: (heads[bone] + np.linspace(0, way, 4)[:, None] + radius * around).reshape(-1, 3)
            for bone, (way, radius) in self.capsules.items()
        }
        self.points = np.concatenate([*points.values()])
        self.owners = np.repeat([*points], len(self.points) // len(points))

    @property
    def skin(self):
        def weights(vertices, bones):
            def nearest(name):
                above = (
                    self.skeleton.names[it] for it in self.skeleton.ancestry(self.skeleton.index(name))[::-1]
                )
                return next((it for it in above if it in bones), "")

            owners = {name: nearest(name) for name in self.capsules}
            return np.equal.outer([owners[it] for it in self.owners[vertices]], list(bones)).astype(float)

        return Skin(self.points, weights, tuple(self.capsules))

    def add_to(self, rig):
        mesh = bpy.data.meshes.new("Flesh")
        mesh.from_pydata(self.points, [], [])
        skin = bpy.data.objects.new("Flesh", mesh)
        bpy.context.scene.collection.objects.link(skin)
        for bone in self.capsules:
            skin.vertex_groups.new(name=bone).add(np.flatnonzero(self.owners == bone).tolist(), 1, "REPLACE")
        skin.modifiers.new("Armature", "ARMATURE").object, skin.parent = rig, rig
        return skin

    def axis(self, motion, bone):
        """(frames, 12, 3): points along a capsule."""
        pose, index = forward_kinematics(motion), motion.skeleton.index(bone)
        way = pose.axes[:, index] @ self.capsules[bone][0]
        return pose.heads[:, index, None] + np.linspace(0, 1, 12)[:, None] * way[:, None]

    def gap(self, motion, bone, others, partner=None):
        """(frames,): from one capsule to the nearest of some others, perhaps a (flesh, motion) partner's."""
        flesh, theirs = partner or (self, motion)
        gaps = [
            [
                cdist(a, b).min() - flesh.capsules[it][1]
                for a, b in zip(self.axis(motion, bone), flesh.axis(theirs, it), strict=True)
            ]
            for it in others
        ]
        return np.min(gaps, axis=0) - self.capsules[bone][1]

    def lowest(self, motion, bones=None):
        heights = [
            self.axis(motion, it)[..., 2].min(axis=1) - self.capsules[it][1] for it in bones or self.capsules
        ]
        return np.min(heights, axis=0)


def holding(bends, skeleton=PERFORMER):
    """A still clip. `bends` are rotation vectors in degrees by bone, and a star stands for each side."""
    quaternions = np.tile([1.0, 0, 0, 0], (FRAMES, len(skeleton), 1))
    for name, vector in ({"*Arm": (0, 72, 0), "*ForeArm": (0, 0, -15)} | bends).items():
        for side, sign in SIDES.items():
            mirror = (1, sign, sign) if "*" in name else 1
            rotation = Rotation.from_rotvec(np.radians(vector) * mirror)
            quaternions[:, skeleton.index(name.replace("*", side))] = np.roll(rotation.as_quat(), 1, axis=-1)
    return replace(Motion.at_rest(skeleton, FRAMES, RATE), rotations=quaternions)


def reaching(motion, **wrists):
    """With each side's wrist on a path (frames, 3) or at a place, and the hand pointing a way (3,)."""
    goals = {}
    for side, (path, way) in wrists.items():
        rotation = Rotation.align_vectors([way], [(SIDES[side], 0, 0)])[0].as_matrix()
        arm = Limb(side, f"{side}Arm", f"{side}ForeArm", f"{side}Hand")
        goals[arm] = EndEffector(np.broadcast_to(path, (FRAMES, 3)), np.tile(rotation, (FRAMES, 1, 1)))
    return solve_two_bone_ik(solve_two_bone_ik(motion, goals), goals)


BENT_ARMS = {"*Arm": (0, 60, -30), "*ForeArm": (0, 0, -90)}
AHEAD, UPWARD = (0, -1, 0), (0, 0, 1)
WAVE = np.sin(np.linspace(0, 2 * np.pi, FRAMES))[:, None]


def two_handed(middle, apart):
    across = np.multiply(apart, (0.5, 0, 0))
    return reaching(holding(BENT_ARMS), Left=(middle + across, AHEAD), Right=(middle - across, AHEAD))


def clapping():
    """The hands meet in frames 15 and 45 alone."""
    apart = 0.05 + 0.35 * np.abs(np.cos(np.arange(FRAMES) * np.pi / 30))
    return two_handed(np.array([0, -0.3, 1.25]), apart[:, None])


def lifting():
    """The wrists are 0.35 m apart, as on a box that goes up, down and aside."""
    return two_handed((0, -0.3, 1.25) + WAVE * (0.1, 0, 0.15), 0.35)


def hand_on(part):
    """The left hand."""
    wrist = {"Head": ((0.115, 0, 1.56), UPWARD), "Hips": ((0.165, 0.05, 1.01), AHEAD)}[part]
    return reaching(
        holding({"LeftArm": (0, 20, 0), "LeftForeArm": (0, 0, -110), "RightHand": WAVE * (20, 0, 0)}),
        Left=wrist,
    )


def lowered(motion, height):
    """With its lowest capsule at this height."""
    return moved(motion, 0, np.outer(height - Flesh(motion.skeleton).lowest(motion), (0, 0, 1)))


def lying():
    return lowered(holding({"Hips": (-90, 0, 0), "*UpLeg": (8, 0, 0), "*Arm": (0, 60, 15)}), 0)


def pushing_up(cycles=2):
    """The hands stay where they are while the chest goes down and up, and the clip ends as it began."""
    pitches = 75 + 7 * np.sin(np.linspace(0, cycles * np.pi, FRAMES))[:, None] ** 2
    plank = holding({"Hips": pitches * (1, 0, 0), "*Arm": (0, 20, -60), "*ForeArm": (0, 0, -50)})
    toes = forward_kinematics(plank).heads[:, PERFORMER.index("LeftToeBase")]
    plank = moved(plank, 0, (0.09, 0.6, 0.02) - toes)
    return reaching(plank, **{side: ((0.27 * sign, -0.7, 0.025), AHEAD) for side, sign in SIDES.items()})


def sitting():
    return lowered(holding({"*UpLeg": (-90, 0, 0), "*Leg": (90, 0, 0), "*Arm": (0, 50, 0)}), 0)


def leaning():
    """The left hand stays on a wall while the trunk sways."""
    sway = holding(
        BENT_ARMS
        | {"Spine": np.multiply(WAVE, (0, 0, 20)), "RightArm": (0, -72, 0), "RightForeArm": (0, 0, 15)}
    )
    return reaching(sway, Left=((0.3, -0.35, 1.35), UPWARD))
