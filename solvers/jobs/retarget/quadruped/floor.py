"""Keeps a quadruped's skin out of the floor at Z = 0, each part by the joints that would move it."""

import numpy as np

from ....animation import Motion, forward_kinematics, posed
from ....contacts.lock.goals import blend_width
from ....contacts.skin import Hull
from ....maths import rotations, signals
from ....maths.vectors import LEVEL, TINY, UP, Floats, compose, cross, dot, length, scaled, unit
from .placing import Figure, Goals, translated
from .target import QuadrupedTarget

PASSES = 5
GIVE, CLEAR = 0.005, 0.4  # Leg lengths: by which flesh gives, and at which a part is well off the floor.
PAW_HEIGHT = 0.22  # leg lengths
BODY_SECONDS, FOOT_SECONDS = 0.1, 0.03
NEAR_BASE = 0.3  # The share of a neck or a tail that rotating it cannot raise.


def on_their_soles(figure: Figure, goals: Goals, stairs: Floats) -> Goals:
    """Levels the goals, so that the skin of each planted paw stands on its `stairs` (frames, 4)."""
    target, motion = figure.target, figure.posed(goals)
    depths = target.stance.balls(forward_kinematics(motion))[..., 2] - _heights(_legs(target)[1], motion)
    depths = np.where(np.isfinite(depths), depths, target.stance.balls(target.stance.pose)[..., 2])
    errors = stairs + signals.smooth(depths, FOOT_SECONDS * motion.rate / 2) - goals.balls[..., 2]
    width = blend_width(motion.rate)
    rises = np.transpose(
        [signals.bridge(it, leg.planted, width) for it, leg in zip(errors.T, figure.legs, strict=True)]
    )
    return goals._replace(balls=goals.balls + scaled(UP, rises))


def clear_of_the_floor(figure: Figure, goals: Goals) -> Motion:
    """Poses the figure at its goals, or as near to them as its legs and the floor allow."""
    goals = figure.within_reach(_lying_down(figure, goals))
    motion = _with_ends_raised(_with_body_and_legs_raised(figure, goals), figure.target)
    stance = figure.target.stance
    depths = np.maximum(-figure.target.hull.lowest(motion) - 2 * GIVE * stance.sizes.mean(), 0)
    rises = signals.envelope(depths, BODY_SECONDS * motion.rate)
    return translated(motion, stance.animal.root, scaled(UP, rises))


def _lying_down(figure: Figure, goals: Goals) -> Goals:
    """Lowers each girdle that lies until its skin is on the floor, for a body thinner than the source's."""
    if not goals.lies.any():
        return goals
    gaps = _heights(_halves(figure.target), figure.posed(goals))
    gaps = signals.smooth(
        np.where(np.isfinite(gaps), gaps, 0).clip(0) * goals.lies, FOOT_SECONDS * figure.trunk.rate
    )
    return goals._replace(girdles=goals.girdles - scaled(UP, gaps))


def _with_body_and_legs_raised(figure: Figure, goals: Goals) -> Motion:
    """A girdle rises for its half of the trunk, and for planted or tucked legs. Other legs lift a foot."""
    target, rate = figure.target, figure.trunk.rate
    surfaces = _halves(target), *_legs(target)
    give = GIVE * target.stance.sizes.mean()
    held = np.transpose([leg.held for leg in figure.legs])
    for _ in range(PASSES):
        motion = figure.posed(goals)
        halves, shanks, paws = (np.maximum(-_heights(it, motion) - give, 0) for it in surfaces)
        if max(halves.max(), shanks.max(), paws.max()) < give / 2:
            break
        spans = figure.balls_for(motion, goals) - target.stance.tops(forward_kinematics(motion))
        tucked = np.transpose([leg.tucked(spans[:, index]) for index, leg in enumerate(figure.legs)])
        joints = np.maximum(shanks - paws, 0)
        borne = joints * np.maximum(held, tucked) + paws * tucked * (1 - held)
        rises = np.maximum(halves, borne.reshape(-1, 2, 2).max(axis=2))
        rises = signals.envelope(rises, BODY_SECONDS * rate)
        feet = paws + joints - borne - np.repeat(rises, 2, axis=1) * (1 - goals.steps)
        lifts = np.maximum(feet, signals.envelope(feet.clip(0), FOOT_SECONDS * rate) * (1 - held))
        goals = goals._replace(
            girdles=goals.girdles + scaled(UP, rises), shifts=goals.shifts + scaled(UP, lifts)
        )
    return motion


def _with_ends_raised(motion: Motion, target: QuadrupedTarget) -> Motion:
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
            outward = unit(signals.smooth(reach * LEVEL, BODY_SECONDS * motion.rate))
            angles = np.zeros(len(motion))
            angles[is_under] = _swing(
                surface.points(motion, np.flatnonzero(is_under)).swapaxes(1, 2),
                base[is_under],
                outward[is_under],
            )
            # A tail that whips up a moment later must not be flung further.
            is_low = 1 - signals.ease(surface.lowest(motion) / stance.sizes.mean(), 0, CLEAR)
            angles = is_low * signals.envelope(angles, BODY_SECONDS * motion.rate)
            swing = rotations.axis_angle_matrix(
                cross(outward, UP), signals.smooth(angles, FOOT_SECONDS * motion.rate)
            )
            motion = posed(motion, axes={chain[0]: compose(swing, pose.axes[:, chain[0]])})
    return motion


def _heights(surfaces: list[Hull | None], motion: Motion) -> Floats:
    """(frames, surfaces): the lowest vertex of each, which is infinitely high where there is none."""
    return np.transpose([it.lowest(motion) if it else np.full(len(motion), np.inf) for it in surfaces])


def _legs(target: QuadrupedTarget) -> tuple[list[Hull | None], list[Hull | None]]:
    """The surfaces of the shanks, and of the paws: what stands near the floor, whatever moves it."""
    stance, parts = target.stance, []
    for leg, size in zip(stance.legs, stance.sizes, strict=True):
        surface = target.surface_of(target.skeleton.subtrees(leg.segments[1:2]))
        parts.append(_split(surface, stance.motion, 2, PAW_HEIGHT * size))
    return [shank for shank, _ in parts], [paw for _, paw in parts]


def _split(surface: Hull | None, stance: Motion, axis: int, limit: float) -> list[Hull | None]:
    """The part of a surface that is beyond a `limit` along an `axis` in the stance, and the rest."""
    if not surface:
        return [None, None]
    is_beyond = surface.points(stance, slice(1))[0, axis] > limit
    return [surface.only(np.flatnonzero(it)) if it.any() else None for it in (is_beyond, ~is_beyond)]


def _halves(target: QuadrupedTarget) -> list[Hull | None]:
    """The surface of the trunk and the thighs: behind its middle, and before it."""
    skeleton, animal = target.skeleton, target.stance.animal
    outer = skeleton.subtrees(
        [*animal.neck[:1], *animal.tail[:1], *(it.segments[1] for it in target.stance.legs)]
    )
    return _split(target.surface_of(set(range(len(skeleton))).difference(outer)), target.stance.motion, 1, 0)


def _swing(points: Floats, base: Floats, outward: Floats) -> Floats:
    """(frames,): the angle about `base`, from `outward` (frames, 3) up, that lifts `points` to the floor."""
    offsets = points - base[:, None]
    ahead = dot(offsets, outward[:, None])
    radii = np.hypot(ahead, offsets[..., 2])
    wanted = np.arcsin(np.clip(-base[:, 2:] / np.maximum(radii, TINY), -1, 0))
    counts = (points[..., 2] < 0) & (radii > NEAR_BASE * length(offsets).max(axis=1, keepdims=True))
    return np.asarray(((wanted - np.arctan2(offsets[..., 2], ahead)).clip(0, np.pi / 2) * counts).max(axis=1))
