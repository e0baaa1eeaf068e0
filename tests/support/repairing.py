"""The generated motions that Repair Capture is tested on, and what is measured of its results."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from support import jumps, measures, one_camera
from support.acting import acting
from support.one_camera import joints
from surefoot.solvers import api
from surefoot.solvers.animation import forward_kinematics, moved
from surefoot.solvers.character.humanoid import find_character
from surefoot.solvers.jobs.capture import RepairSettings, repair_capture
from surefoot.solvers.progress import finish
from surefoot.solvers.sample_walk import LEGS, Gait

WALK, CONTACTS = acting(Gait(seconds=4, rate=30, turn=0.4))
RUN = acting(Gait(seconds=4, rate=240, stride=2.6, period=0.7, stance=0.25))[0]
BODY = find_character(WALK.skeleton, LEGS)


def repaired(motion, body=BODY, **options):
    return finish(repair_capture(motion, body, api.NO_SKIN, None, RepairSettings(**options)))


def standing(frames):
    still = jumps.standing(frames, 30)
    return still, find_character(still.skeleton, LEGS)


def run_at(speeds, rate=60):
    """A run that is played at these shares (frames,) of its speed."""
    played = np.rint(240 * np.cumsum(speeds) / rate).astype(int)
    return replace(RUN[played], rate=rate)


def degrees_off(motion, truth, names):
    bones = [motion.skeleton.index(name) for name in names]
    first, second = (
        Rotation.from_matrix(forward_kinematics(it).axes[:, bones].reshape(-1, 3, 3))
        for it in (motion, truth)
    )
    return np.degrees((first * second.inv()).magnitude()).max()


def roughness(motion):
    return measures.norm(np.diff(joints(motion, BODY), n=2, axis=0)).mean(axis=0)


def legs_of(motion):
    return forward_kinematics(motion).heads[
        :, [[motion.skeleton.index(it) for it in leg.bones] for leg in LEGS]
    ]


def aimed(motion, directions):
    """With each bone pointing along its direction (frames, 3) to the next joint. Parents come first."""
    for (start, end), wanted in directions.items():
        old, new = one_camera.direction(motion, start, end), wanted / measures.norm(wanted)[..., None]
        axis = np.cross(old, new)
        angles = np.arctan2(measures.norm(axis), (old * new).sum(axis=-1)) / (measures.norm(axis) + 1e-12)
        motion = one_camera.turned(motion, {start: axis * angles[:, None]})
    return motion


def push_ups():
    """Three, with the head toward -Y, from hands and ankles that stay where they are."""
    still, body = standing(120)
    motion = one_camera.tilted(still, (70, 0, 0))
    ankles, shoulders = joints(motion, body)[:, 2], joints(motion, body)[:, [6, 9]]
    wrists = [np.c_[it[:, :2], ankles[:, 2] - 0.1] for it in shoulders.swapaxes(0, 1)]
    motion = one_camera.turned(
        motion, {body.pelvis: np.outer(0.2 * np.sin(2.4 * still.seconds) ** 2, (1, 0, 0))}
    )
    motion = moved(motion, 0, ankles - joints(motion, body)[:, 2])
    for arm, wrist, side in zip(body.arms, wrists, (0, 1), strict=True):
        shoulder, elbow, hand = joints(motion, body)[:, 6 + 3 * side : 9 + 3 * side].swapaxes(0, 1)
        half = (measures.norm(elbow - shoulder) + measures.norm(hand - elbow)) / 2
        bulge = np.sqrt(np.maximum(half**2 - measures.norm(wrist - shoulder) ** 2 / 4, 1e-4))
        elbow = (shoulder + wrist) / 2 + np.outer(bulge, (0.7 - 1.4 * side, 0.7, 0))
        motion = aimed(
            motion, {(arm.upper, arm.lower): elbow - shoulder, (arm.lower, arm.end): wrist - elbow}
        )
    return motion, body
