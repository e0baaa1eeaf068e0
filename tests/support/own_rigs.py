"""Control rigs as riggers build them by hand. Each has the deforming bones of `support.figures.BODY`."""

import bpy
import numpy as np
from mathutils import Vector

from support import stage
from support.figures import BODY

SIDES = {"Left": 1, "Right": -1}
LEG, ARM = ("UpLeg", "Leg", "Foot", "ToeBase"), ("Arm", "ForeArm", "Hand")
LEGS, ARMS = ([[side + part for part in limb] for side in SIDES] for limb in (LEG, ARM))
TRUNK = ["Hips", "Spine", "Spine1", "Spine2", "Neck", "Head"]
BONES = [*TRUNK, *(side + part for side in SIDES for part in ("Shoulder", *ARM, *LEG))]
TIPS = {"Head": (0, 0, 0.2), "Hand": (0.1, 0, 0), "ToeBase": (0, -0.07, 0)}


class Builder:
    """Adds an armature with a root and the deforming bones. Knees and elbows rest `bend` metres out."""

    def __init__(self, bend=0.02, roll=0.0):
        self.obj = bpy.data.objects.new("Hero", bpy.data.armatures.new("Hero"))
        bpy.context.scene.collection.objects.link(self.obj)
        stage.activate(self.obj)
        bpy.ops.object.mode_set(mode="EDIT")
        self.bones, self.later = self.obj.data.edit_bones, []
        self.add("root", (0, 0, 0), (0, 0.3, 0))
        for name in BONES:
            side = next((it for it in SIDES if name.startswith(it)), "")
            part, mirror = name.removeprefix(side), Vector((SIDES.get(side, 1), 1, 1))
            parent, head = BODY["*" * bool(side) + part]
            head = Vector(head) * mirror + Vector((0, {"Leg": -bend, "ForeArm": bend}.get(part, 0), 0))
            parent = (parent or "root").replace("*", side).removesuffix("Roll")
            bone = self.add(name, head, head + Vector(TIPS.get(part, (0, 0, 0.1))) * mirror, parent)
            bone.use_deform = True
            if part not in ("Hips", "Shoulder", "UpLeg"):
                bone.parent.tail = head
        for bone in (self.bones[name] for name in BONES):
            is_arm = bone.name.endswith(ARM)
            bone.align_roll((0, 0, 1) if bone.name.endswith(("Foot", "ToeBase")) else (0, -1 + 2 * is_arm, 0))
            bone.roll += roll

    def add(self, name, head, tail=None, parent=None):
        bone = self.bones.new(name)
        bone.head, bone.tail = head, Vector(head) + Vector((0, 0.1, 0)) if tail is None else tail
        bone.parent, bone.use_deform = parent and self.bones[parent], False
        return bone

    def twin(self, name, of, parent):
        bone = self.add(name, self.bones[of].head, self.bones[of].tail, parent)
        bone.roll = self.bones[of].roll
        return name

    def chain(self, prefix, names, parent):
        for name in names:
            parent = self.twin(prefix + name, name, parent)
        return [prefix + name for name in names]

    def constrain(self, owner, kind, target=None, switch=None, **settings):
        """`switch` names a property of the root that drives the influence."""
        self.later.append((owner, kind, target, switch, settings))

    def ik(self, upper, lower, target, pole_parent=False, **settings):
        """Two-bone IK, with a pole unless `pole_parent` is False. Its angle keeps the rest pose."""
        if pole_parent is not False:
            out = Vector((0, 0.5 if upper.endswith("Arm") else -0.5, 0))
            self.add(f"pole_{lower}", self.bones[lower].head + out, parent=pole_parent)
            angle = np.arctan2(out.dot(self.bones[upper].z_axis), out.dot(self.bones[upper].x_axis))
            settings |= {"pole_target": self.obj, "pole_subtarget": f"pole_{lower}", "pole_angle": angle}
        self.constrain(lower, "IK", target, chain_count=2, **settings)

    def done(self):
        bpy.ops.object.mode_set(mode="OBJECT")
        bones = self.obj.pose.bones
        for owner, kind, target, switch, settings in self.later:
            constraint = bones[owner].constraints.new(kind)
            if isinstance(target, str):
                constraint.target, constraint.subtarget = self.obj, target
            elif target:
                constraint.target = target
            for name, value in settings.items():
                setattr(constraint, name, value)
            if kind == "CHILD_OF":
                constraint.inverse_matrix = bones[target].bone.matrix_local.inverted()
            if switch:
                bones["root"][switch] = 1.0
                driver = constraint.driver_add("influence").driver
                driver.type, source = "SUM", driver.variables.new().targets[0]
                source.id, source.data_path = self.obj, f'pose.bones["root"]["{switch}"]'
        bpy.context.view_layer.update()
        return self.obj


def set_switch(rig, value):
    rig.pose.bones["root"]["ik"] = float(value)
    rig.update_tag()


def _limbs(limbs=(*LEGS, *ARMS)):
    return [limb[:3] for limb in limbs]


def bare_ik(bend=0.0):
    """Straight legs with IK and no pole. The feet are children of the shins."""
    rig = Builder(bend)
    for upper, lower, end in _limbs(LEGS):
        rig.ik(upper, lower, rig.add(f"ik_{end}", rig.bones[end].head).name)
    return rig.done()


def poles(roll=0.7):
    """IK with poles on all limbs, whose ends copy the targets' rotations. A foot's pole is its child."""
    rig = Builder(roll=roll)
    for upper, lower, end in _limbs():
        target = rig.twin(f"ik_{end}", end, "root")
        rig.ik(upper, lower, target, target if end.endswith("Foot") else "Spine2")
        rig.constrain(end, "COPY_ROTATION", target)
    return rig.done()


def local_feet():
    """IK targets that ride on the hips, and whose rotation the feet copy in local space."""
    rig = Builder()
    for upper, lower, foot in _limbs(LEGS):
        rig.ik(upper, lower, rig.add(f"ik_{foot}", rig.bones[foot].head, parent="Hips").name, "root")
        rig.constrain(foot, "COPY_ROTATION", f"ik_{foot}", owner_space="LOCAL", target_space="LOCAL")
    return rig.done()


def loose_feet():
    """The feet are the IK targets themselves, or their children."""
    rig = Builder()
    rig.bones["LeftFoot"].parent = rig.bones["root"]
    rig.bones["RightFoot"].parent = rig.add("ik", rig.bones["RightFoot"].head, parent="root")
    rig.ik("LeftUpLeg", "LeftLeg", "LeftFoot", "root")
    rig.ik("RightUpLeg", "RightLeg", "ik", "root")
    return rig.done()


def reverse_feet():
    """A foot control at the heel, with pivots at the toe and the ball. Foot and toe only track targets."""
    rig = Builder()
    for upper, lower, foot, toe in LEGS:
        ankle, ball, tip = rig.bones[foot].head, rig.bones[toe].head, rig.bones[toe].tail
        parent = rig.add(f"ik_{foot}", (ankle.x, 0.05, 0), parent="root").name
        for name, head, tail in (("tip", tip, ball), ("ball", ball, ankle), ("ankle", ankle, None)):
            parent = rig.add(f"{name}_{foot}", head, tail, parent).name
        rig.ik(upper, lower, parent, "root")
        rig.constrain(foot, "DAMPED_TRACK", f"ball_{foot}")
        rig.constrain(toe, "DAMPED_TRACK", f"tip_{foot}")
    return rig.done()


def empties():
    """The IK targets and poles are empties, one of them a child of the armature."""
    rig = Builder()
    for _, lower, foot in _limbs(LEGS):
        target, pole = stage.add_empty(f"ik_{foot}"), stage.add_empty(f"pole_{foot}")
        target.matrix_world, pole.location = (
            rig.bones[foot].matrix,
            rig.bones[lower].head - Vector((0, 0.5, 0)),
        )
        rig.constrain(lower, "IK", target, chain_count=2, pole_target=pole, pole_angle=np.pi / 2)
        rig.constrain(foot, "COPY_ROTATION", target)
    target.parent = rig.obj
    return rig.done()


def _controlled_trunk(rig, kind="COPY_TRANSFORMS", **spaces):
    rig.add("torso", (0, 0, 1), parent="root")
    rig.chain("fk_", TRUNK, "torso")
    for name in [*TRUNK, *(side + "Shoulder" for side in SIDES)]:
        if name not in TRUNK:
            rig.twin(f"fk_{name}", name, "fk_Spine2")
        rig.constrain(
            name,
            "COPY_TRANSFORMS" if name == "Hips" else kind,
            f"fk_{name}",
            **({} if name == "Hips" else spaces),
        )


def _socket(limb):
    return "fk_Hips" if limb in LEGS else f"fk_{limb[0].removesuffix('Arm')}Shoulder"


def switched(flat=False):
    """FK, IK and deforming chains, with a driven switch. If `flat`, the deforming bones have no parents."""
    rig = Builder()
    _controlled_trunk(rig)
    for limb in (*LEGS, *ARMS):
        fks, iks = rig.chain("fk_", limb, _socket(limb)), rig.chain("MCH-ik_", limb[:2], _socket(limb))
        iks += rig.chain("ik_", limb[2:], "root")
        rig.ik(*iks[:3], "root")
        for name, fk, ik in zip(limb, fks, iks, strict=True):
            rig.constrain(name, "COPY_TRANSFORMS", fk)
            rig.constrain(name, "COPY_TRANSFORMS", ik, switch="ik")
    for name in BONES if flat else ():
        rig.bones[name].parent = None
    return rig.done()


def local_copies():
    """FK controls that are copied in local space. Knees and elbows are hinges, by locks and by limits."""
    rig, spaces = Builder(roll=0.1), {"owner_space": "LOCAL", "target_space": "LOCAL"}
    _controlled_trunk(rig, "COPY_ROTATION", **spaces)
    for limb in (*LEGS, *ARMS):
        for name, fk in zip(limb, rig.chain("fk_", limb, _socket(limb)), strict=True):
            rig.constrain(name, "COPY_ROTATION", fk, **spaces)
    limits = {f"use_limit_{axis}": True for axis in "xyz"}
    rig.constrain("fk_LeftLeg", "LIMIT_ROTATION", owner_space="LOCAL", min_x=-2.8, max_x=0.1, **limits)
    obj = rig.done()
    obj.pose.bones["fk_Spine"].rotation_mode, obj.pose.bones["fk_Hips"].rotation_mode = "AXIS_ANGLE", "ZXY"
    for name in ("fk_RightLeg", "fk_LeftForeArm"):
        obj.pose.bones[name].rotation_mode, obj.pose.bones[name].lock_rotation = "XYZ", (False, True, True)
    return obj


def stretchy():
    """Limbs that stretch between tweaks, IK targets held by Child Of, and a head that tracks a target."""
    rig = Builder()
    _controlled_trunk(rig)
    for limb in (*LEGS, *ARMS):
        chain = rig.chain("MCH-", limb[:2], _socket(limb)) + rig.chain("ik_", limb[2:], None)
        rig.constrain(chain[2], "CHILD_OF", "root" if limb in LEGS else "fk_Spine2")
        rig.ik(*chain[:3], "torso")
        tweaks = [rig.twin(f"tweak_{name}", name, link) for name, link in zip(limb, chain, strict=True)]
        for name, tweak, following in zip(limb, tweaks, [*tweaks[1:3], None, None], strict=False):
            rig.constrain(name, "COPY_TRANSFORMS", tweak)
            if following:
                rig.constrain(name, "STRETCH_TO", following, rest_length=rig.bones[name].length)
    rig.constrain(
        "Head", "DAMPED_TRACK", rig.add("gaze", (0, -1, 1.59), parent="root").name, track_axis="TRACK_Z"
    )
    return rig.done()


def long_chains():
    """IK from the hand up, with the target's rotation, and hinged knees under IK that is switched."""
    rig = Builder()
    for upper, lower, foot in _limbs(LEGS):
        rig.ik(upper, lower, rig.twin(f"ik_{foot}", foot, "root"), switch="ik")
        rig.constrain(foot, "COPY_ROTATION", f"ik_{foot}", switch="ik")
    for *_, hand in ARMS:
        tail = rig.bones[hand].tail
        rig.add(f"ik_{hand}", tail, tail + rig.bones[hand].vector, "root").roll = rig.bones[hand].roll
        rig.constrain(hand, "IK", f"ik_{hand}", chain_count=3, use_rotation=True)
    obj = rig.done()
    for _, knee, *_ in LEGS:
        obj.pose.bones[knee].lock_ik_y = obj.pose.bones[knee].lock_ik_z = True
    return obj


RIGS = [
    bare_ik,
    poles,
    local_feet,
    loose_feet,
    reverse_feet,
    empties,
    switched,
    local_copies,
    stretchy,
    long_chains,
]
