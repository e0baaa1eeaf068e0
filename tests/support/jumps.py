"""A whole body that jumps as physics says, ways to spoil that, and mechanics that share no code with ours."""

import numpy as np
from scipy.spatial.transform import Rotation

from support.acting import WALKERS_LEGS
from support.figures import body
from surefoot.solvers.animation import Motion, forward_kinematics, moved, posed
from surefoot.solvers.character.humanoid import find_character
from surefoot.solvers.contacts.points import usual_sites
from surefoot.solvers.contacts.skin import Skin
from surefoot.solvers.ik.two_bone import EndEffector, solve_two_bone_ik
from surefoot.solvers.jobs.footskate import analyse_clip, find_contacts
from surefoot.solvers.jobs.physics.body_fitting import fit_body
from surefoot.solvers.jobs.physics.subject import subject_of
from surefoot.solvers.sample_walk import LEGS

RATE, STANDING, PUSH = 60, 0.8, 0.4  # Hz and seconds


def standing(frames, rate=RATE):
    """Still, with bent knees and flat feet side by side."""
    rest = Motion.at_rest(body(WALKERS_LEGS), frames, rate)
    return on_its_feet(rest, np.tile([0, -0.04, -0.06], (frames, 1)), np.zeros((frames, 3)))


def on_its_feet(motion, hips, feet):
    """With the hips and the ankles displaced by (frames, 3) each."""
    pose, ends = forward_kinematics(motion), {leg: motion.skeleton.index(leg.end) for leg in LEGS}
    goals = {leg: EndEffector(pose.heads[:, end] + feet, pose.axes[:, end]) for leg, end in ends.items()}
    return solve_two_bone_ik(moved(motion, 0, hips), goals)


def jump(seconds=0.5, way=(0, -0.3, 0), gravity=9.81, rate=RATE, loops=False):
    """The motion and its flight, in which the body is rigid. It lands `way` from its start."""
    first, steps = round(STANDING * rate), round(seconds * rate)
    times = (np.arange(2 * first + steps + 1) - first)[:, None] / rate
    fall, aloft = np.array([0, 0, -gravity]), np.clip(times, 0, steps / rate)
    speed = np.divide(way, steps / rate) - fall * steps / rate / 2
    feet, beyond = speed * aloft + fall * aloft**2 / 2, times - aloft
    crouch = (speed + fall * aloft) * beyond * np.clip(1 - np.abs(beyond) / PUSH, 0, 1) ** 3
    motion = on_its_feet(standing(len(times), rate), feet + crouch, feet)
    wave = np.clip(beyond - PUSH, 0, None) ** 2 * (0, 0, -5) * (not loops)
    return turned(motion, ["LeftForeArm"], wave), slice(first, first + steps + 1)


def bump(motion, flight):
    """(frames,): from 0 to 1 and back within a flight."""
    values = np.zeros(len(motion))
    values[flight] = np.sin(np.linspace(0, np.pi, flight.stop - flight.start)) ** 2
    return values


def swerved(motion, flight, by=(0.12, 0, 0.1)):
    return moved(motion, 0, np.outer(bump(motion, flight), by))


def turned(motion, bones, vectors):
    """With these bones turned in the world by rotation vectors (frames, 3)."""
    axes, turns = forward_kinematics(motion).axes, Rotation.from_rotvec(vectors).as_matrix()
    return posed(motion, axes={bone: turns @ axes[:, bone] for bone in map(motion.skeleton.index, bones)})


def tucked(motion, flight):
    """The thighs come up in the air, and the trunk does not answer."""
    return turned(motion, [leg.upper for leg in LEGS], np.outer(bump(motion, flight), (-1.2, 0, 0)))


def subject(motion, legs=LEGS, mass=70.0, contacts=None):
    character = find_character(motion.skeleton, legs)
    analysis = analyse_clip(
        motion, legs, usual_sites(character), Skin(np.zeros((0, 3)), None), has_path_constraint=False
    )
    weights = fit_body(motion, analysis.soles, character, mass, metres=1)
    return subject_of(analysis, find_contacts(analysis, contacts), weights, character)


def mechanics(motion, body):
    """The centre of mass (frames, 3), and the angular momentum (frames - 1, 3) as a sum of I w + r x m v."""
    pose, bones = forward_kinematics(motion), [motion.skeleton.index(name) for name in body.bones]
    axes = pose.axes[:, bones]
    centres = pose.heads[:, bones] + np.einsum("fsij,sj->fsi", axes, body.centres)
    centre = np.average(centres, axis=1, weights=body.masses)
    arms = centres - centre[:, None]
    spin = np.cross((arms[1:] + arms[:-1]) / 2, np.diff(arms, axis=0))
    steps = axes[1:] @ np.linalg.inv(axes[:-1])
    omegas = Rotation.from_matrix(steps.reshape(-1, 3, 3)).as_rotvec().reshape(spin.shape)
    spreads = (axes[1:] + axes[:-1]) / 2 @ body.spreads
    second = spreads @ spreads.swapaxes(-1, -2)
    spin += np.einsum("fsii,fsj->fsj", second, omegas) - np.einsum("fsij,fsj->fsi", second, omegas)
    return centre, np.einsum("s,fsi->fi", body.masses, spin) * motion.rate


def off_parabola(centre, rate, gravity=9.81):
    """The farthest that a path (frames, 3) is from the nearest free fall."""
    seconds = np.arange(len(centre)) / rate
    unbent = centre + np.outer(seconds**2, (0, 0, gravity / 2))
    slope, start = np.polyfit(seconds, unbent, 1)
    return np.linalg.norm(unbent - np.outer(seconds, slope) - start, axis=1).max()
