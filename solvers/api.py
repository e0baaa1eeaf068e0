"""Each job as one call with defaults, for motion that comes as arrays. docs/python.md is its manual."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .animation import Inheritance, Motion, Skeleton, forward_kinematics
from .animation.up_axis import TO_FILE_AXES
from .character import Character
from .character.grafts import own_motion, with_legs_joined
from .character.humanoid import as_humanoid, find_character
from .character.legs import POSES_TO_FIND_LEGS, find_legs
from .character.roles import all_roles
from .contacts import Contacts, metrics
from .contacts.points import near_the_ground, usual_sites
from .contacts.skin import Skin
from .database.metric import Metric, choose_cloud
from .database.rig import RootSpaceRig
from .database.shots import SourceClip
from .errors import ClipError, MarkerError, RigError
from .jobs import capture, footskate
from .jobs.denoise import DenoiseSettings, denoise_clip
from .jobs.graph import (
    DesiredPath,
    FollowSettings,
    PlayableGraph,
    RandomWalkSettings,
    build_graph,
    follow_path,
    prune,
    random_walk,
)
from .jobs.markers import Hints, Take, built_in_sets, layout_for, motion_on, new_rig, solve_take
from .jobs.retarget import Request, target_character
from .jobs.retarget import retarget as retarget_motion
from .maths import rotations as quaternions
from .maths.vectors import Floats, length
from .progress import finish

UpAxis = Literal["Y", "Z"]
MIN_FRAMES = 3
NO_SKIN = Skin(np.zeros((0, 3)), lambda vertices, bones: np.zeros((len(vertices), len(bones))))


def make_motion(
    parents: Sequence[int],
    offsets: ArrayLike,
    rotations: ArrayLike,
    root_positions: ArrayLike,
    rate: float,
    names: Sequence[str] | None = None,
    up: UpAxis = "Y",
) -> Motion:
    """Builds a motion from a joint tree and local rotations, as BVH and SMPL give them.

    Each joint comes after its parent, and the root's is -1. `offsets` (joints, 3) are from each joint's
    parent at rest. `rotations` are quaternions (frames, joints, 4) in the order w, x, y, z, rotation
    vectors (frames, joints, 3) or matrices (frames, joints, 3, 3). `root_positions` are (frames, 3).
    """
    skeleton = _skeleton([int(it) for it in parents], _numbers(offsets, "offsets"), names)
    local, path = _quaternions(_numbers(rotations, "rotations")), _numbers(root_positions, "root positions")
    if local.shape[1] != len(skeleton) or path.shape != (len(local), 3) or not len(local):
        raise ClipError(
            f"The rotations and root positions do not fit {len(skeleton)} joints: check their shapes"
        )
    if not rate > 0:
        raise ClipError(f"A rate of {rate} Hz is impossible: give the frames to a second")
    locations = np.zeros((len(local), len(skeleton), 3))
    locations[:, 0] = path - skeleton.rest_heads[0]
    placement = np.broadcast_to(_placement(up), (len(local), 4, 4))
    rest = Motion.at_rest(skeleton, len(local), rate)
    return replace(rest, locations=locations, rotations=local, placement=placement)


def joint_positions(motion: Motion) -> Floats:
    """Returns (frames, joints, 3), in the axes and the unit that the motion was made with."""
    unplaced = replace(motion, placement=np.broadcast_to(np.eye(4), motion.placement.shape))
    return forward_kinematics(unplaced).heads


def detect_contacts(motion: Motion) -> Contacts:
    """Finds when each heel and ball, and any hand or knee that comes to the floor, is planted."""
    return footskate.find_contacts(_analysed(motion))


def clean_feet(motion: Motion, contacts: Contacts | None = None, level_floor: bool = False) -> Motion:
    """Holds planted feet still. Detected contacts are given up where they would do harm; given ones never."""
    analysis = _analysed(motion)
    trust = footskate.Trust.STATED if contacts else footskate.Trust.GUESSED
    contacts = footskate.find_contacts(analysis, contacts)
    settings = footskate.resolve_settings(analysis, contacts, footskate.LockSettings(is_level=level_floor))
    return own_motion(footskate.clean_clip(analysis, contacts, settings, trust).motion)


def measure(motion: Motion) -> metrics.Flaws:
    """Measures its `slide`, `hover` and `penetration`, in metres on a leg of 0.85 m."""
    analysis = _analysed(motion)
    return metrics.measure(analysis.motion, analysis.geometry)


def denoise(motion: Motion, strength: float = 1.0) -> Motion:
    """Removes jitter and spikes, and keeps planted feet planted."""
    body, character = _with_character(motion)
    settings = DenoiseSettings(strength, placement=False)
    return own_motion(denoise_clip(body, character, None, settings)[0].motion)


def repair_capture(motion: Motion) -> Motion:
    """Repairs a clip from one camera or a depth sensor. It comes back upright and trimmed."""
    body, character = _with_character(motion)
    frames, _, held = capture.find_performance(body, character)
    repair = capture.repair_capture(body[frames], character, NO_SKIN, is_rough=held > 0)
    return own_motion(finish(repair).motion)


def retarget(motion: Motion, onto: Motion) -> Motion:
    """Puts a humanoid's motion on the skeleton of `onto`, which needs only one frame, and locks its feet."""
    (source, performer), (target, character) = _with_character(motion), _with_character(onto, min_frames=1)
    roles = all_roles(as_humanoid(target.skeleton, character))
    prepared = target_character(_at_rest(target, 1), roles, None, (), lambda: target)
    result = finish(
        retarget_motion(Request(source, all_roles(as_humanoid(source.skeleton, performer)), prepared))
    )
    rest = replace(_at_rest(target, len(motion)), rate=motion.rate)
    return own_motion(rest.including(result.cleanup.motion))


def solve_markers(points: ArrayLike, labels: Sequence[str], rate: float, up: UpAxis = "Z") -> Motion:
    """Labels markers, calibrates a skeleton to them, repairs them, and tracks them.

    `points` (frames, markers, 3) are in metres, and NaN where unseen. The result is in their axes.
    """
    positions = np.array(points, float)
    if positions.shape[1:] != (len(labels), 3) or len(set(labels)) < len(labels):
        raise MarkerError(
            f"Points of shape {positions.shape} do not fit the labels: give one label to each marker"
        )
    take, placement = Take(tuple(labels), positions @ TO_FILE_AXES[up], rate), _placement(up)
    solution = finish(solve_take(take, Hints(layout_for(take, built_in_sets()))))
    solved = finish(motion_on(new_rig(solution.body, hands=solution.hands), solution, np.eye(4)))
    old, to_file = solved.skeleton, TO_FILE_AXES[up]
    skeleton = replace(old, rest_heads=old.rest_heads @ to_file.T, rest_axes=to_file @ old.rest_axes)
    return replace(solved, skeleton=skeleton, placement=solved.placement @ placement)


class MotionGraph:
    """A motion graph of clips on one skeleton, which makes new motion at the first clip's rate."""

    def __init__(self, motions: Sequence[Motion], mirror: bool = False) -> None:
        if not motions:
            raise ClipError("A graph needs clips: give at least one")
        first, character = _with_character(motions[0])
        rig = RootSpaceRig.of(_at_rest(first, 1), character)
        clips = [with_legs_joined(motion, character.legs) for motion in motions]
        if any(clip.skeleton.names != first.skeleton.names for clip in clips):
            raise RigError("The clips have different joints: retarget them onto one skeleton")
        recordings = [SourceClip(clip, None, clip.rate, mirror) for clip in clips]
        names, metric = [f"clip {index}" for index in range(len(motions))], Metric()
        graph, _ = finish(build_graph(choose_cloud(rig, metric), recordings, names, metric))
        pruned = prune(graph, [()] * len(motions), np.zeros(0, int))
        self._graph, self._rate = PlayableGraph(rig, pruned, clips.__getitem__), first.rate

    def follow_path(self, points: ArrayLike, seed: int = 0) -> Motion:
        """Walks along a polyline (points, 3) on the floor, in the clips' axes and unit."""
        path = DesiredPath(_numbers(points, "points") @ self._graph.rig.pose.placement[0, :3, :3].T)
        return own_motion(finish(follow_path(self._graph, path, FollowSettings(seed), self._rate)).motion)

    def random_walk(self, seconds: float = 10, seed: int = 0) -> Motion:
        """Wanders from the origin for about this long."""
        steps = random_walk(self._graph, RandomWalkSettings(seconds, seed), self._rate)
        return own_motion(finish(steps).motion)


def _numbers(values: ArrayLike, name: str) -> Floats:
    array = np.array(values, float)
    if not np.isfinite(array).all():
        raise ClipError(f"The {name} hold NaN or infinity: fill those in")
    return array


def _quaternions(rotations: Floats) -> Floats:
    if rotations.shape[2:] == (3, 3):
        return quaternions.from_matrix(rotations)
    if rotations.shape[2:] == (3,):
        return quaternions.from_rotation_vector(rotations)
    if rotations.shape[2:] == (4,) and length(rotations).all():
        return np.asarray(rotations / length(rotations)[..., None])
    raise ClipError(
        "The rotations are no quaternions, vectors or matrices for each frame and joint: check them"
    )


def _skeleton(parents: list[int], offsets: Floats, names: Sequence[str] | None) -> Skeleton:
    """Every joint has the armature's axes, so that a `Motion`'s rotations are the caller's own."""
    count = len(parents)
    names = [f"Joint {joint}" for joint in range(count)] if names is None else names
    if parents[:1] != [-1] or not all(0 <= parent < joint for joint, parent in enumerate(parents) if joint):
        raise RigError(
            "The joints are no tree: put the root first, with parent -1, and each after its parent"
        )
    if offsets.shape != (count, 3) or len(set(names)) != count or len(names) != count:
        raise RigError(
            f"The offsets or names do not fit {count} joints: give each one offset and its own name"
        )
    heads, lengths = offsets.copy(), np.zeros(count)
    for joint, parent in enumerate(parents[1:], 1):
        heads[joint] += heads[parent]
        lengths[parent] = max(lengths[parent], length(offsets[joint]))
    # A leaf that is as long as its parent is known to have no real tip.
    lengths = np.where(lengths > 0, lengths, lengths[parents])
    axes = np.tile(np.eye(3), (count, 1, 1))
    return Skeleton(tuple(names), tuple(parents), heads, axes, lengths, (Inheritance(),) * count)


def _placement(up: UpAxis) -> Floats:
    if up not in TO_FILE_AXES:
        raise ClipError(f'"{up}" is no up axis: give "Y" or "Z"')
    placement = np.eye(4)
    placement[:3, :3] = TO_FILE_AXES[up].T
    return placement


def _at_rest(motion: Motion, frames: int) -> Motion:
    placement = np.broadcast_to(motion.placement[0], (frames, 4, 4))
    return replace(Motion.at_rest(motion.skeleton, frames, motion.rate), placement=placement)


def _with_character(motion: Motion, min_frames: int = MIN_FRAMES) -> tuple[Motion, Character]:
    """Returns the motion with each leg as one chain, and what its joints are."""
    if len(motion) < min_frames:
        raise ClipError(f"The motion is too short: give {min_frames} frames or more")
    some_poses = motion[:: max(1, len(motion) // POSES_TO_FIND_LEGS)]
    legs = find_legs(motion.skeleton, lambda: some_poses, motion.placement[0, 2, :3])
    body = with_legs_joined(motion, legs)
    return body, find_character(body.skeleton, legs)


def _analysed(motion: Motion) -> footskate.ClipAnalysis:
    body, character = _with_character(motion)
    sites = near_the_ground(body, character.legs, usual_sites(character))
    return footskate.analyse_clip(body, character.legs, sites, NO_SKIN, has_path_constraint=False)
