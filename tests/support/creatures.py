"""Generated animals, whose legs and plants are known. Their bones' names say nothing. They face -Y."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from surefoot.solvers.animation import Inheritance, Motion, Skeleton, posed

X, Y, Z = np.eye(3)


@dataclass(frozen=True)
class Pair:
    """The left leg of a pair. Its ball stands at `home`, and its first joint bends toward `knee`.

    Of three `segments`, the last leans from the ball toward `lean`. `phases` are the left's and the right's.
    """

    prefix: str
    hip: tuple
    home: tuple
    segments: tuple
    knee: tuple
    lean: tuple
    phases: tuple
    toe: float = 0


@dataclass(frozen=True)
class Creature:
    """Pairs are from the back. `stance` is the share of a `period` in which a foot is down."""

    pairs: tuple
    stride: float
    period: float
    stance: float
    lift: float = 0.08


HIND = Pair("", (0.08, 0.3, 0.6), (0.08, 0.3), (0.29, 0.27, 0.17), -Y, (0, 0.3, 1), (0, 0.5), 0.05)
FORE = Pair(
    "Front ", (0.07, -0.3, 0.52), (0.07, -0.3), (0.28, 0.27, 0.09), Y, (0, 0.3, 1), (0.25, 0.75), 0.04
)
CREATURES = {
    "hound": Creature((HIND, FORE), stride=0.6, period=0.8, stance=0.62),
    "galloping hound": Creature(
        (replace(HIND, phases=(0, 0.12)), replace(FORE, phases=(0.6, 0.48))), 1.6, 0.36, 0.2, lift=0.15
    ),
    "ostrich": Creature(
        (Pair("", (0.12, 0, 1.15), (0.1, -0.1), (0.3, 0.55, 0.5), -Y, (0, 0.3, 1), (0, 0.5), 0.15),),
        1.1,
        1,
        0.6,
    ),
    "walker": Creature(  # A machine, whose only knees bend backwards.
        (Pair("", (0.2, 0, 1), (0.2, -0.1), (0.52, 0.52, 0.15), Y, (0, 1, 0.5), (0, 0.5), 0.06),),
        0.9,
        1.1,
        0.6,
    ),
    "beetle": Creature(
        tuple(
            Pair(prefix, (0.1, y, 0.25), (0.65, 2 * y), (0.33, 0.36, 0.2), Z, (-0.6, 0, 1), phases)
            for prefix, y, phases in (
                ("", 0.2, (0, 0.5)),
                ("Middle ", 0, (0.5, 0)),
                ("Front ", -0.2, (0, 0.5)),
            )
        ),
        stride=0.5,
        period=0.7,
        stance=0.6,
    ),
}


@dataclass(frozen=True)
class Truth:
    """By the legs' names: their bones from the hip on, and (frames,) when their balls are down.

    The ball is the head of the fourth bone or, where there is none, the tail of the third.
    """

    motion: Motion
    bones: dict
    planted: dict


def walking(creature, seconds=3.0, rate=60, skate=0.0, in_place=False, wobble=0.0):
    """With `skate`, the body goes that share farther than its steps take it. It sways by `wobble`."""
    times = np.arange(round(seconds * rate) + 1) / rate
    cycles = times / creature.period
    # The first pose is the rest pose: standing square.
    body = np.outer(np.append(0, cycles), -creature.stride * Y)
    body[1:, 2] = 0.008 * np.sin(4 * np.pi * cycles)
    bones, names, planted = [], {}, {}

    def add(parent, head, tail, across=X):
        bones.append((parent, head, tail, np.broadcast_to(across, head.shape)))
        return len(bones) - 1

    def add_chain(parent, points, across=X):
        first = len(bones)
        for head, tail in pairwise(points):
            parent = add(parent, head, tail, across)
        return list(range(first, len(bones)))

    girdles = [body + np.multiply(pair.hip, Y + Z) for pair in creature.pairs]
    spine = add_chain(-1, [*girdles, girdles[-1] - 0.1 * Y])
    add_chain(spine[-1], [girdles[-1] + (0, -0.1 - 0.1 * it, 0.05 * it**2) for it in range(4)])
    # A tail that trails on the ground, with joints enough for a leg.
    drops = ((0.1, 0), (0.3, 0.3), (0.4, 0.7), (0.6, 1), (0.7, 1))
    add_chain(spine[0], [girdles[0] + (0, y, -z * creature.pairs[0].hip[2]) for y, z in drops])
    for pair, girdle in zip(creature.pairs, spine, strict=True):
        for side, flip, phase in zip(("Left", "Right"), ((1, 1, 1), (-1, 1, 1)), pair.phases, strict=True):
            ball, planted[pair.prefix + side] = _steps(creature, cycles - phase, phase)
            ball = np.vstack([np.zeros(3), ball]) + np.multiply((*pair.home, 0), flip)
            names[pair.prefix + side] = add_chain(girdle, *_leg(pair, flip, body, ball))

    parents, heads, tails, across = (np.array(part) for part in zip(*bones, strict=True))
    along = _unit(tails - heads)
    normals = _unit(np.cross(across, along))
    axes = np.stack([np.cross(along, normals), along, normals], axis=-1)
    labels = tuple(f"Bone.{bone:03}" for bone in range(len(bones)))
    lengths = np.linalg.norm(tails - heads, axis=-1)[:, 0]
    rules = (Inheritance(),) * len(bones)
    skeleton = Skeleton(labels, tuple(parents.tolist()), heads[:, 0], axes[:, 0], lengths, rules)
    path = heads[0, 1:] + body[1:] * Y * (-1 if in_place else skate)
    path += wobble * np.sin(np.outer(times, (7.1, 9.3, 4.7))) * (1, 1, 0.5)
    motion = posed(Motion.at_rest(skeleton, len(times), rate), {0: path}, dict(enumerate(axes[:, 1:])))
    return Truth(motion, {name: [labels[bone] for bone in own] for name, own in names.items()}, planted)


def _steps(creature, cycles, phase):
    """(frames, 3): the ball's travel. It is under its home in the middle of each stance."""
    whole, part = np.divmod(cycles, 1)
    swing = np.clip((part - creature.stance) / (1 - creature.stance), 0, 1)
    # A galloping foot is up to speed at once, or its leg could not reach.
    ramp = 0.5 * creature.stance
    grid = np.linspace(0, 1, 2001)
    speed = np.sin(np.pi / 2 * np.minimum(np.minimum(grid, 1 - grid) / ramp, 1)) ** 2
    ahead = whole + phase + creature.stance / 2 + np.interp(swing, grid, np.cumsum(speed) / speed.sum())
    height = creature.lift * np.sin(np.pi * swing) ** 2
    return np.outer(ahead, -creature.stride * Y) + np.outer(height, Z), swing == 0


def _leg(pair, flip, body, ball):
    """The joints from the hip to the tip, and the axis of the knee."""
    hip, (upper, lower, last) = body + np.multiply(pair.hip, flip), pair.segments
    # The last segment rolls over the ball as the body passes.
    roll = (hip - ball - (hip - ball)[0]) * Y / sum(pair.segments)
    ankle = ball + last * _unit(_unit(np.multiply(pair.lean, flip)) + roll * (pair.lean[2] == 1))
    span = np.linalg.norm(ankle - hip, axis=-1, keepdims=True)
    assert (span < upper + lower).all(), f"out of reach: {span.max()}"
    down = (ankle - hip) / span
    across = _unit(np.cross(pair.knee, down))
    along = (upper**2 - lower**2 + span**2) / (2 * span)
    knee = hip + along * down + np.sqrt(upper**2 - along**2) * np.cross(down, across)
    return [hip, knee, ankle, ball, *([ball - pair.toe * Y] if pair.toe else [])], across


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
