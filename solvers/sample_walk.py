"""A procedural walk with no foot sliding, for trying Surefoot out and as ground truth for tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .animation import Inheritance, Limb, Motion, Skeleton, forward_kinematics, moved, posed
from .contacts import SOLE, ContactPoint, Contacts
from .maths import rotations, signals
from .maths.vectors import LEVEL, UP, Floats, cross, dot, join, length, reject, scaled, unit

LEGS = tuple(
    Limb(side, *(side + bone for bone in ("UpLeg", "Leg", "Foot", "ToeBase"))) for side in ("Left", "Right")
)
SEGMENT, HALF_WIDTH = 0.425, 0.09
ANKLE, BALL = np.array([0, 0, 0.07]), np.array([0, -0.14, 0])  # From the heel. The figure faces -Y.
X, FORWARD = np.array([1.0, 0, 0]), np.array([0, -1.0, 0])


@dataclass(frozen=True)
class Gait:
    """Gait parameters, in metres and seconds. `stance` is the duty factor: under a half is a run."""

    seconds: float = 6.0
    rate: float = 60.0
    stride: float = 1.2
    period: float = 1.1
    stance: float = 0.62
    turn: float = 0.0  # Yaw per stride, in radians to the left.
    stair: float = 0.0  # The rise of each step.


def sample_walk(gait: Gait | None = None) -> tuple[Motion, Contacts]:
    """Generates a walk, on a 0.85 m leg with HumanIK names, and its ground-truth contacts."""
    gait = gait or Gait()
    skeleton = _skeleton()
    rest = Motion.at_rest(skeleton, round(gait.seconds * gait.rate), gait.rate)
    strides = rest.seconds / gait.period
    centre, facing = _path(strides, gait)
    feet = [_foot(strides, gait, side) for side in (1, -1)]
    hips = [centre + rotations.rotate(facing, side * HALF_WIDTH * X) for side in (1, -1)]
    highest = [
        ankle[:, 2] + np.sqrt((1.96 * SEGMENT) ** 2 - length((hip - ankle) * LEVEL) ** 2)
        for hip, (ankle, *_) in zip(hips, feet, strict=True)
    ]
    climb = 2 * gait.stair * strides
    height = scaled(UP, climb - signals.envelope(climb - np.min(highest, axis=0), 0.1 * gait.rate))

    by_name = {"Hips": facing}
    for leg, side, hip, (ankle, foot, toe, _) in zip(LEGS, (1, -1), hips, feet, strict=True):
        thigh, shin = _leg(hip + height, ankle, facing)
        arm = rotations.multiply(
            facing, rotations.from_axis_angle(X, 0.35 * side * np.cos(2 * np.pi * strides + 2))
        )
        by_name |= dict(zip((*leg.bones, f"{leg.name}Arm"), (thigh, shin, foot, toe, arm), strict=True))
    bones = {skeleton.index(name): rotation for name, rotation in by_name.items()}
    axes = {
        bone: rotations.to_matrix(rotation) @ skeleton.rest_axes[bone] for bone, rotation in bones.items()
    }
    points = tuple(ContactPoint(leg.name, part) for leg in LEGS for part in SOLE)
    planted = np.hstack([foot[3] for foot in feet]) > 0
    return posed(rest, {0: centre + height}, axes), Contacts(points, planted)


def with_skating(motion: Motion, overshoot: float = 0.15, wobble: float = 0.01) -> Motion:
    """Adds footskate: the root travels too far, as after a retarget, and wobbles, as from video."""
    root = forward_kinematics(motion).heads[:, 0]
    shaking = wobble * np.sin(np.outer(motion.seconds, (6.3, 8.1, 4.9)))
    return moved(motion, 0, overshoot * (root - root[0]) * LEVEL + shaking)


def _skeleton() -> Skeleton:
    """A standing figure with its soles on Z = 0, and its knees perfectly straight."""
    top = ANKLE[2] + 2 * SEGMENT
    bones: dict[str, tuple[str, Sequence[float], Sequence[float]]] = {
        "Hips": ("", (0, 0, top), (0, 0, top + 0.1)),
        "Spine": ("Hips", (0, 0, top + 0.1), (0, 0, top + 0.52)),
        "Head": ("Spine", (0, 0, top + 0.52), (0, 0, top + 0.76)),
    }
    for leg, x in zip(LEGS, (HALF_WIDTH, -HALF_WIDTH), strict=True):
        down = [(x, 0, top), (x, 0, top - SEGMENT), (x, 0, ANKLE[2]), (x, BALL[1], 0), (x, BALL[1] - 0.06, 0)]
        arm = [
            (2.1 * x, 0, top + 0.47),
            (2.3 * x, 0, top + 0.19),
            (2.3 * x, -0.1, top - 0.04),
            (2.3 * x, -0.14, top - 0.14),
        ]
        for root, names, joints in (
            ("Hips", leg.bones, down),
            ("Spine", tuple(leg.name + bone for bone in ("Arm", "ForeArm", "Hand")), arm),
        ):
            bones |= dict(zip(names, zip((root, *names), joints, joints[1:], strict=False), strict=True))
    names = tuple(bones)
    heads, tails = (np.array([bone[end] for bone in bones.values()], float) for end in (1, 2))
    along = unit(tails - heads)
    across = unit(reject(X, along))
    return Skeleton(
        names,
        parents=tuple(names.index(parent) if parent else -1 for parent, _, _ in bones.values()),
        rest_heads=heads,
        rest_axes=join([across, along, cross(across, along)]),
        lengths=length(tails - heads),
        inheritance=(Inheritance(),) * len(names),
    )


def _path(strides: Floats, gait: Gait) -> tuple[Floats, Floats]:
    """Ground positions (frames, 3) along an arc, and the rotations (frames, 4) that face along it."""
    angle = gait.turn * strides
    chord = gait.stride * strides * np.sinc(angle / (2 * np.pi))
    positions = rotations.rotate(rotations.from_axis_angle(UP, angle / 2), FORWARD) * chord[:, None]
    return positions, rotations.from_axis_angle(UP, angle)


def _foot(strides: Floats, gait: Gait, side: int) -> tuple[Floats, Floats, Floats, Floats]:
    """The ankle's path, the rotations of foot and toe, and when heel and ball (frames, 2) are planted."""
    lead = 0.25 * side
    count, phase = np.divmod(strides + lead, 1)
    stance, swing = phase / gait.stance, np.clip((phase - gait.stance) / (1 - gait.stance), 0, 1)
    steps = count - lead + gait.stance / 2 + signals.ease(swing, 0, 1)
    centre, facing = _path(steps, gait)
    lift = 0.06 * np.sin(np.pi * swing) ** 2 + 2 * gait.stair * (count - lead + signals.ease(swing, 0, 0.7))

    heel_up = 0.6 * signals.ease(stance, 0.6, 1.15) * (1 - signals.ease(swing, 0.2, 0.7))
    from_landing = (phase + 0.25) % 1 - 0.25
    toes_up = (
        0.25
        * signals.ease(from_landing, -0.2, -0.03)
        * (1 - signals.ease(from_landing / gait.stance, 0, 0.15))
    )
    on_ball, on_heel = rotations.from_axis_angle(X, heel_up), rotations.from_axis_angle(X, -toes_up)
    ankle = rotations.rotate(on_heel, BALL + rotations.rotate(on_ball, ANKLE - BALL))
    ankle = (
        centre + rotations.rotate(facing, ankle + side * HALF_WIDTH * X - 0.05 * FORWARD) + scaled(UP, lift)
    )
    toe = rotations.multiply(facing, on_heel)
    planted = np.stack([stance < 0.6, (stance >= 0.15) & (stance <= 1)], axis=1).astype(float)
    return ankle, rotations.multiply(toe, on_ball), toe, planted


def _leg(hip: Floats, ankle: Floats, facing: Floats) -> tuple[Floats, Floats]:
    """Two-bone IK: the rotations of thigh and shin from hanging straight, with the knee forward."""
    half = (ankle - hip) / 2
    bulge = (
        unit(reject(rotations.rotate(facing, FORWARD), unit(half)))
        * np.sqrt(SEGMENT**2 - dot(half, half))[:, None]
    )
    thigh = rotations.multiply(rotations.between(-UP, half + bulge), facing)
    return thigh, rotations.multiply(rotations.between(half + bulge, half - bulge), thigh)
