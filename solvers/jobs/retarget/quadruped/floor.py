"""Keeps a quadruped's skin out of the floor at Z = 0, each part by the joints that would move it."""

import numpy as np

from ....animation import Motion, forward_kinematics, posed
from ....contacts.skin import Hull
from ....maths import rotations, signals
from ....maths.vectors import LEVEL, TINY, UP, Flags, Floats, compose, cross, dot, length, scaled, unit
from .placing import Figure, Goals, translated
from .target import QuadrupedTarget

PASSES = 5
GIVE = 0.005  # Leg lengths by which flesh gives.
BODY_SECONDS, FOOT_SECONDS = 0.1, 0.03
NEAR_BASE = 0.3  # The share of a neck or a tail that rotating it cannot raise.


def on_the_floor(figure: Figure, goals: Goals, target: QuadrupedTarget, planted: Flags) -> Motion:
    """Poses the figure at its goals, and corrects those where skin is in the floor or lies above it.

    A girdle rises for its half of the trunk, and for the hocks and elbows of its `planted` (frames, 4) legs.
    Any other leg lifts its foot.
    """
    stance, skeleton, rate = target.stance, target.rest.skeleton, figure.trunk.rate
    animal, give = stance.animal, GIVE * stance.sizes.mean()
    outer = skeleton.subtrees([*animal.neck[:1], *animal.tail[:1], *(leg.segments[1] for leg in stance.legs)])
    inner = [bone for bone in range(len(skeleton)) if bone not in outer]
    body = target.surface_of(inner)
    shanks = [target.surface_of(leg.segments[1:]) for leg in stance.legs]
    legs = [target.surface_of(skeleton.subtrees(leg.segments[1:2])) for leg in stance.legs]
    halves = _halves(body, stance.motion)
    held = signals.envelope(planted.astype(float), FOOT_SECONDS * rate)

    motion = figure.placed(goals)
    if goals.lies.any():
        gaps = np.clip(_heights(halves, motion), 0, stance.sizes.mean()) * goals.lies
        goals = goals._replace(girdles=goals.girdles - scaled(UP, signals.smooth(gaps, BODY_SECONDS * rate)))
    lifts = np.zeros(planted.shape)
    for _ in range(PASSES):
        motion = figure.placed(goals)
        balls = figure.balls_for(motion, goals) + scaled(UP, lifts)
        motion = figure.reaching(motion, balls)
        bodies, joints, feet = (np.maximum(-_heights(it, motion) - give, 0) for it in (halves, shanks, legs))
        paws = np.maximum(
            -_heights([target.surface_of(skeleton.subtrees([leg.last])) for leg in stance.legs], motion)
            - give,
            0,
        )
        bodies = np.maximum(bodies, (np.maximum(joints - paws, 0) * held).reshape(-1, 2, 2).max(axis=2))
        feet = paws * held + feet * (1 - held)
        if max(bodies.max(), feet.max()) < give / 2:
            break
        rises = signals.envelope(bodies, BODY_SECONDS * rate)
        goals = goals._replace(girdles=goals.girdles + scaled(UP, rises))
        lifts += signals.envelope(
            np.maximum(feet - np.repeat(rises, 2, axis=1) * (1 - goals.steps), 0), FOOT_SECONDS * rate
        )
    return motion


def with_ends_raised(motion: Motion, target: QuadrupedTarget) -> Motion:
    """Swings the neck and the tail up about their bases, until they are out of the floor."""
    stance = target.stance
    for chain, sign in ((stance.animal.neck, 1), (stance.animal.tail, -1)):
        surface = target.surface_of(motion.skeleton.subtrees(chain[:1]))
        for _ in range(PASSES):
            if not (surface and (is_under := surface.lowest(motion) < -GIVE * stance.sizes.mean()).any()):
                break
            pose = forward_kinematics(motion)
            base, girdles = pose.heads[:, chain[0]], stance.girdles(pose)
            # One that hangs straight down swings away from the trunk.
            reach = unit(pose.heads[:, chain[-1]] - base) + sign * unit(girdles[:, 1] - girdles[:, 0])
            outward, angles = unit(reach * LEVEL), np.zeros(len(motion))
            angles[is_under] = _swing(
                _points(surface, motion[np.flatnonzero(is_under)]), base[is_under], outward[is_under]
            )
            swing = rotations.axis_angle_matrix(
                cross(outward, UP), signals.envelope(angles, BODY_SECONDS * motion.rate)
            )
            motion = posed(motion, axes={chain[0]: compose(swing, pose.axes[:, chain[0]])})
    return motion


def lifted(motion: Motion, target: QuadrupedTarget) -> Motion:
    """Raises the whole body by whatever is still in the floor."""
    depths = np.maximum(-target.hull.lowest(motion) - 2 * GIVE * target.stance.sizes.mean(), 0)
    rises = signals.envelope(depths, BODY_SECONDS * motion.rate)
    return translated(motion, target.stance.animal.trunk[0], scaled(UP, rises))


def _heights(surfaces: list[Hull | None], motion: Motion) -> Floats:
    """(frames, surfaces): the lowest vertex of each, which is infinitely high where there is none."""
    return np.transpose([it.lowest(motion) if it else np.full(len(motion), np.inf) for it in surfaces])


def _halves(body: Hull | None, stance: Motion) -> list[Hull | None]:
    """The surface behind the middle of the trunk, and that before it."""
    if not body:
        return [None, None]
    is_behind = _points(body, stance)[0, :, 1] > 0
    return [Hull(body.bones, body.blend[own]) if own.any() else None for own in (is_behind, ~is_behind)]


def _points(surface: Hull, motion: Motion) -> Floats:
    """(frames, vertices, 3) in the world."""
    pose, bones = forward_kinematics(motion), [motion.skeleton.index(name) for name in surface.bones]
    matrices = np.concatenate([pose.axes[:, bones], pose.heads[:, bones, :, None]], axis=3)
    return np.asarray(np.einsum("fbij,vbj->fvi", matrices, surface.blend, optimize=True))


def _swing(points: Floats, base: Floats, outward: Floats) -> Floats:
    """(frames,): the angle about `base`, from `outward` (frames, 3) up, that takes `points` out of the floor."""
    offsets = points - base[:, None]
    ahead = dot(offsets, outward[:, None])
    radii = np.hypot(ahead, offsets[..., 2])
    wanted = np.arcsin(np.clip(-base[:, 2:] / np.maximum(radii, TINY), -1, 0))
    counts = (points[..., 2] < 0) & (radii > NEAR_BASE * length(offsets).max(axis=1, keepdims=True))
    return np.asarray(((wanted - np.arctan2(offsets[..., 2], ahead)).clip(0, np.pi / 2) * counts).max(axis=1))
