"""Generated libraries of clips, paths for them, and measures of what is made of them."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from support import figures, measures
from surefoot.solvers.animation import Motion, moved
from surefoot.solvers.character.humanoid import find_character
from surefoot.solvers.contacts.sole_fitting import fit_soles
from surefoot.solvers.contacts.soles import track_feet
from surefoot.solvers.database.metric import Metric, choose_cloud
from surefoot.solvers.database.rig import RootSpaceRig
from surefoot.solvers.database.shots import SourceClip
from surefoot.solvers.ik.two_bone import EndEffector
from surefoot.solvers.ik.two_bone import solve_two_bone_ik as reach_goals
from surefoot.solvers.jobs.graph import PlayableGraph
from surefoot.solvers.jobs.graph.graph import build_graph
from surefoot.solvers.jobs.graph.pruning import prune
from surefoot.solvers.progress import finish
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk

RATE = 60
GAITS = {
    "straight": Gait(seconds=4),
    "brisk": Gait(seconds=4, stride=1.3, period=1.0),
    "left": Gait(seconds=4, stride=1.1, turn=0.9),
    "right": Gait(seconds=4, stride=1.1, turn=-0.9),
    "run": Gait(seconds=3, stride=2.1, period=0.72, stance=0.34),
}
WALKS = ("straight", "brisk", "left", "right")


@cache
def clip(name):
    """Each is at a place and heading of its own. "start" and "stop" stand on both feet at one end."""
    if name in ("start", "stop"):
        walk = sample_walk(Gait(seconds=6))[0]
        pace = np.clip(np.arange(4 * RATE) / (0.7 * RATE) - 1, 0, 1)
        both_down = 0.31 * 1.1 * RATE
        places = both_down + np.cumsum(pace)
        motion = walk.at(places if name == "start" else 2 * both_down + 4 * 1.1 * RATE - places[::-1], RATE)
    elif name == "idle":
        motion = swaying()
    else:
        motion = sample_walk(GAITS[name])[0]
    random = np.random.default_rng(list(name.encode()))
    turned = figures.placed(motion, Rotation.from_euler("z", random.uniform(-3, 3)).as_matrix())
    return turned.carried(np.tile([*random.uniform(-20, 20, 2), 0], (len(motion), 1)))


def swaying(seconds=6, reach=0.05):
    """Standing on both feet, which hold, with hips that go round and round by so many metres."""
    standing = sample_walk(Gait(stride=0.2))[0][np.full(round(seconds * RATE) + 1, round(0.31 * 1.1 * RATE))]
    angles = np.pi * standing.seconds
    hips = np.column_stack([reach * np.cos(angles), reach * np.sin(angles), np.full(len(angles), -0.02)])
    feet = track_feet(standing, fit_soles(standing, LEGS)).each
    return reach_goals(moved(standing, 0, hips), {it.leg: EndEffector(it.ankle, it.axes) for it in feet})


def in_place(gait):
    """One cycle with its closing frame, as a game has it."""
    period = round(gait.period * gait.rate)
    cycle = sample_walk(replace(gait, period=period / gait.rate, seconds=4))[0][period : 2 * period + 1]
    return cycle.carried(np.outer(np.arange(period + 1) / period, (0, gait.stride, 0)))


def rig_of(motion):
    return RootSpaceRig.of(Motion.at_rest(motion.skeleton, 1, RATE), find_character(motion.skeleton, LEGS))


class Built(NamedTuple):
    rig: RootSpaceRig
    pruned: object
    clips: object
    library: object

    @property
    def playable(self):
        return PlayableGraph(self.rig, self.pruned, self.clips)


def build(recordings, tags=None, metric=None, rig=None):
    rig, metric = rig or rig_of(clip("straight")), metric or Metric()
    names = [f"clip {index}" for index in range(len(recordings))]
    graph, library = finish(build_graph(choose_cloud(rig, metric), recordings, names, metric))
    pruned = prune(graph, tags or [()] * len(recordings), np.zeros(0, int))
    return Built(rig, pruned, lambda index: recordings[index].motion, library)


@cache
def built(*names, mirror=False):
    return build([SourceClip(clip(name), mirror=mirror) for name in names])


def bends(*degrees, straight=4.0, bend=2.0):
    """(n, 3): straights joined by even turns, away from the origin."""
    metres = np.cumsum([0, straight, *(bend, straight) * len(degrees)])
    along = np.arange(0, metres[-1], 0.02)
    heading = 0.7 + np.interp(along, metres, np.radians(np.repeat(np.cumsum([0, *degrees]), 2)))
    places = 30 - 12j + 0.02 * np.cumsum(np.exp(1j * heading))
    return np.column_stack([places.real, places.imag, 0 * along])


def check_looks_walked(legs, contacts, rate, jerk=0.02):
    """Planted balls hold still, on one floor, and no joint jumps. `legs` are (frames, 2, 4, 3)."""
    legs, plants = measures.at_human_size(legs), measures.true_plants(contacts)
    assert measures.worst_slide(legs, plants) < 0.002
    assert contacts.planted.any(axis=1).mean() > 0.5
    whole = [(side, span) for side, span in plants if span.start > 0 and span.stop < len(legs)]
    assert np.ptp(measures.plant_heights(legs, whole)) < 0.005
    assert measures.norm(np.diff(legs, n=2, axis=0)).max() < jerk * (RATE / rate) ** 2
    assert measures.stretch(legs) < 1e-4


def check_follows(legs, points, size=1.0):
    hips = legs[:, :, 0, :2].mean(axis=1)
    assert KDTree(points[:, :2]).query(hips)[0].max() < 0.06 * size
    assert measures.norm(hips[[0, -1]] - points[[0, -1], :2]).max() < 0.1 * size
    across, travel = (
        legs[:, 0, 0, :2] - legs[:, 1, 0, :2],
        np.gradient(ndimage.gaussian_filter1d(hips, 3, axis=0), axis=0),
    )
    off_facing = np.angle((across @ (1, 1j)) * np.conj(1j * travel @ (1, 1j)))
    assert np.abs(off_facing[measures.norm(travel) > 0.3 * measures.norm(travel).mean()]).mean() < np.radians(
        8
    )


def with_t_pose(motion):
    first = Motion.at_rest(motion.skeleton, 1, motion.rate)
    parts = ("locations", "rotations", "scales", "placement")
    return replace(motion, **{it: np.concatenate([getattr(first, it), getattr(motion, it)]) for it in parts})
