"""Chooses, from a rig's responses to probing, the control that is to drive each bone of its body."""

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...animation import Limb, Skeleton
from ...character import Character
from ...maths import rotations
from ...maths.vectors import Floats, angle_between, dot, length, reject, unit
from .body import distance_to_bones
from .drives import FULL_GAIN, WEAK_GAIN, Chain, Drives, Move, Turn
from .probing import NUDGE, Responses
from .wiring import Blend, Rank, Reach, Wiring

MAX_OFFSET, MAX_SKEW = 0.15, np.radians(25)  # Of a mechanism's bone from the body's that it stands for.
MAX_POLE_SKEW = np.radians(60)  # From the way that a limb bends.
MIN_REST_BEND, ANIMAL_BEND = np.radians([1, 15])  # A knee that rests farther back than that is meant so.


def rests_bent(body: Skeleton, limb: Limb) -> bool:
    """Whether a limb's rest pose shows an IK how to bend: it is not straight, nor a knee slightly back."""
    hip, knee, ankle = body.rest_heads[limb.joints(body)]
    bend = angle_between(knee - hip, ankle - knee)
    if limb.digit in body.names and bend < ANIMAL_BEND:
        toe = body.rest_heads[body.index(limb.digit)]
        return bool(bend > MIN_REST_BEND and dot(reject(knee - hip, unit(ankle - hip)), toe - ankle) > 0)
    return bool(bend > MIN_REST_BEND)


def candidates(wiring: Wiring) -> list[int]:
    """The nodes that are worth probing: all but those named as a mechanism's, unless an IK aims at them."""
    goals = {it for reach in wiring.reaches if len(reach.chain) > 1 for it in (reach.target, reach.pole)}
    return [index for index, it in enumerate(wiring.nodes) if it.rank < Rank.MECHANISM or index in goals]


def find_drives(wiring: Wiring, responses: Responses, body: Skeleton, character: Character) -> Drives:
    """The drives for all of the `body` from its pelvis down."""
    finder = _Finder(wiring, responses, body, character)
    finder.drive_pelvis()
    for reach in wiring.reaches:
        finder.drive_chain(reach)
    for bone in finder.drives.bones:
        finder.drive_bone(bone)
    finder.note_hinges()
    return finder.drives


class _Finder:
    def __init__(self, wiring: Wiring, responses: Responses, body: Skeleton, character: Character) -> None:
        self.wiring, self.nodes, self.responses = wiring, wiring.nodes, responses
        nodes = [wiring.index(name) for name in body.names]
        top = body.index(character.pelvis) if character.pelvis in body.names else 0
        self.pelvis, kept = nodes[top], body.subtrees([top])
        self.drives = Drives({nodes[it]: nodes[body.parents[it]] if it != top else -1 for it in kept})
        every_limb = [it for it in (*character.legs, *character.arms) if it.end in body.names]
        limbs = (it for it in (*character.legs, *character.arms) if it.lower in body.names)
        self.limbs = [[wiring.index(name) for name in it.bones if name in body.names] for it in limbs]
        self.bent = {wiring.index(it.lower) for it in every_limb if rests_bent(body, it)}
        probed = (index for index in range(len(self.nodes)) if responses.probes_of(index).any())
        self.turned = {control: responses.turn_gains(control) for control in probed}
        self.moved = {control: responses.move_gains(control) for control in self.turned}
        self.stands_for = self._stand_ins()
        self.in_chains: set[int] = set()

    def drive_pelvis(self) -> None:
        """Takes the innermost control that moves the whole trunk, so that a root is left to the animator."""
        bones = list(self.drives.bones)
        joints = [self.pelvis, *(limb[0] for limb in self.limbs)]

        def merit(control: int) -> tuple[Any, ...]:
            follows = self.moved[control].min(axis=1) > FULL_GAIN
            free = self.nodes[control].free_location.sum()
            is_hidden = self.nodes[control].rank >= Rank.HIDDEN
            outside = np.delete(follows, bones).sum()
            return -free, -follows[joints].sum(), is_hidden, self.nodes[control].rank, outside

        if movers := self._movers(self.pelvis):
            control = min(movers, key=merit)
            self.drives.moves[control] = Move(control, self.pelvis, self.pelvis)

    def drive_chain(self, reach: Reach) -> None:
        """Drives an IK chain by its target and its pole, and by the pose that the IK starts from."""
        chain = tuple(node for node in reach.chain if node in self.stands_for)
        if len(reach.chain) < 2 or reach.chain[-1] not in chain:
            return
        bones = tuple(self.stands_for[node] for node in chain)
        if not all(self.drives.is_below(lower, upper) for upper, lower in pairwise(bones)):
            return
        last = self.nodes[chain[-1]]
        tip = last.head + last.length * last.direction
        below = (bone for bone, parent in self.drives.bones.items() if parent == bones[-1])
        end = next((it for it in below if length(self.nodes[it].head - tip) < MAX_OFFSET * last.length), None)
        has_pole = chain == reach.chain and reach.pole is not None
        has_pole = has_pole and self._drive_point(
            reach.pole, bones[0], [chain[0], reach.target], outermost=False
        )
        self._drive_point(reach.target, bones[-1], [chain[0]] if chain[0] != self.pelvis else [])
        self.drives.chains.append(
            Chain(reach._replace(chain=chain, pole=reach.pole if has_pole else None), bones, end)
        )
        self.in_chains.update(chain)
        # An IK that may stretch also shrinks, unless it starts from the pose that it is to reach.
        is_plain = has_pole and not reach.stretches and self._bends_to_pole(reach)
        for node, bone in zip(chain, bones, strict=True):
            is_control = self.nodes[node].rank < Rank.HIDDEN and self.nodes[node].free_rotation.any()
            if (copied := self.nodes[node].copied) >= 0:  # The IK starts from that pose.
                if not any(copied in it.chain for it in self.wiring.reaches if len(it.chain) > 1):
                    self._drive_rotation(copied, bone, FULL_GAIN)
            elif is_control or node == bone or not is_plain:
                self.drives.turns[node] = Turn(node, node, bone, is_seed=True)
        if reach.turns_tip:
            self._drive_rotation(reach.target, bones[-1], FULL_GAIN)

    def drive_bone(self, bone: int) -> None:
        """Drives a bone's rotation: on each side of an FK-IK switch, or else in the one way that shows."""
        blends = [it for it in self.wiring.blends if self._is_switch(it, bone)]
        if blends:
            sources = (it for blend in blends for it in blend.sources)
            for source in dict.fromkeys(it for it in sources if all(it != blend.bone for blend in blends)):
                if source not in self.in_chains:
                    self._drive_any_way(source, bone)
            for blend in blends:
                if blend.shows_own and blend.bone not in self.in_chains:
                    self._seed(blend.bone, bone)
        elif not any(bone in chain.bones for chain in self.drives.chains):
            self._drive_any_way(bone, bone)

    def note_hinges(self) -> None:
        turns = [it for it in self.drives.turns.values() if it.control not in self.in_chains]
        for upper, lower, end in (limb[:3] for limb in self.limbs if len(limb) > 2):
            for turn in (it for it in turns if it.bone == lower):
                node, above = self.nodes[turn.control], [it for it in turns if it.bone == upper]
                if above and (node.is_limited or not node.free_rotation.all()):
                    self.drives.hinges.append((above[0], turn, end))

    def _drive_any_way(self, watched: int, bone: int) -> None:
        """Drives a node by a control's rotation, or else by the target that it tracks."""
        aims, control = self._aims(watched, bone), self._best_turn(watched, bone, FULL_GAIN)
        if control is not None and (not aims or self._swings(control, watched)):
            self._drive_rotation(watched, bone, FULL_GAIN)
        elif not self._reverse(watched, bone):
            is_aimed = any(self._drive_point(it.target, bone, it.chain) for it in aims[::-1])
            if not (aims or is_aimed) and self._is_of_limb(bone):
                self._drive_rotation(watched, bone, WEAK_GAIN)
        # Tracking passes on no twist: that comes from the bone's own channels, or from what it copies.
        if aims and (control is None or self._axes_turned(control, watched, FULL_GAIN) < 3):
            twisting = (
                control if control is not None and self.stands_for.get(control) == bone else aims[-1].chain[0]
            )
            if self.nodes[twisting].rank < Rank.HIDDEN:
                self._seed(twisting, bone)

    def _aims(self, watched: int, bone: int) -> list[Reach]:
        aims = (it for it in self.wiring.reaches if len(it.chain) == 1)
        aims = (it for it in aims if it.chain[0] == watched or self.stands_for.get(it.chain[0]) == bone)
        return [it for it in aims if self._moves_alike(it.chain[0], watched)]

    def _swings(self, control: int, node: int) -> bool:
        """Whether a control's rotation changes where a node points, and not only its twist."""
        rank = np.linalg.matrix_rank(self.responses.turn_jacobian(control, node)[::2], FULL_GAIN)
        return bool(rank >= min(2, self.nodes[control].free_rotation.sum()))

    def _reverse(self, watched: int, bone: int) -> bool:
        """Gives a bone its parent's control, where another pivots the parent about the joint between them.

        So a reverse foot rolls about its ball, and hips swing from the waist.
        """
        parent, heads = self.drives.bones[bone], self.responses.base.heads[0]
        for outer in [it for it in self.drives.turns.values() if it.bone == parent and not it.is_seed]:
            pivots = [
                control
                for control, gains in self.turned.items()
                if control not in self.drives.turns and self.turned[outer.control][control] > FULL_GAIN
                if gains[parent] > FULL_GAIN
                and self._swings(control, parent)
                and not self._swings(control, watched)
                if length(heads[control] - heads[bone]) < 2 * MAX_OFFSET * self._span(parent)
            ]
            if pivots and self._swings(outer.control, watched):
                pivot = min(pivots, key=lambda it: (self.nodes[it].rank, self.turned[it][watched]))
                self.drives.turns[outer.control] = Turn(outer.control, outer.control, bone)
                self.drives.turns[pivot] = Turn(pivot, pivot, parent)
                return True
        return False

    def _drive_rotation(self, watched: int, bone: int, gain: float) -> bool:
        if (control := self._best_turn(watched, bone, gain)) is None:
            return False
        # Feedback would wind a control up against a limit, or about an axis that is not passed on.
        is_limited = any(self.nodes[it].is_limited for it in (control, watched))
        is_lossy = self._axes_turned(control, watched, gain) < self.nodes[control].free_rotation.sum()
        is_seed = is_limited and not self.nodes[control].is_adopted and self._moves_alike(control, watched)
        own = is_seed or is_lossy
        self.drives.turns[control] = Turn(control, control if own else watched, bone, is_seed)
        return True

    def _seed(self, node: int, bone: int) -> None:
        if self.nodes[node].rank < Rank.MECHANISM and self.nodes[node].free_rotation.any():
            self.drives.turns.setdefault(node, Turn(node, node, bone, is_seed=True))

    def _best_turn(self, watched: int, bone: int, gain: float) -> int | None:
        """The control that turns the watched node and what is below it, and no other part of the body."""
        below = [it for it in self.drives.bones if self.drives.is_below(it, bone)]
        turns = [it for it in self.drives.turns.values() if not (it.is_seed or it.bone in below)]
        # What an IK moves may turn with anything, as a thigh does with a foot that carries the pole.
        others = [it.watched for it in turns if not self._is_under_ik(it.bone) or it.watched != it.bone]
        others += [it for it in self.drives.bones if it not in below and not self._is_under_ik(it)]
        others += [it.bone for it in turns if not any(it.bone in chain.bones for chain in self.drives.chains)]
        roots = [it.reach.chain[0] for it in self.drives.chains if self.drives.is_below(bone, it.bones[0])]
        found = [
            control
            for control, gains in self.turned.items()
            if gains[watched] > gain and not (gains[others] > FULL_GAIN).any()
            if control not in self.drives.turns and control not in self.in_chains
            if all(self._stays(control, root) for root in roots)
        ]

        def merit(control: int) -> tuple[Any, ...]:
            gains, rank = self.turned[control], self.nodes[control].rank
            move = self.drives.moves.get(control)
            return (
                rank >= Rank.HIDDEN,
                not (bone == self.pelvis and move and self._axes_turned(control, watched, gain) == 3),
                control != watched or watched == bone,
                -(gains[below] > gain).sum() if bone != self.pelvis else 0,
                not self._swings(control, watched),
                (gains[others] > WEAK_GAIN).any(),
                gains[below].max() > 1 / FULL_GAIN,  # It curls a chain, as a finger's master does.
                move is None,
                rank,
                self.stands_for.get(control) != bone,
                -self._axes_turned(control, watched, gain),
                (gains > gain).sum() * (1 if bone == self.pelvis else -1),
            )

        return min(found, key=merit, default=None)

    def _drive_point(
        self, watched: int | None, bone: int, still: Sequence[int], outermost: bool = True
    ) -> bool:
        """Takes a control that moves this node, but no `still` one and no other limb's."""
        if watched is None or any(it.watched == watched for it in self.drives.moves.values()):
            return watched is not None
        roots = [self.stands_for.get(it) for it in still[:1]]
        others = [
            it.target
            for it in self.wiring.reaches
            if it.target != watched
            and len(it.chain) > 1
            and (top := self.stands_for.get(it.chain[0])) is not None
            if not any(root is None or self.drives.is_below(top, root) for root in roots)
        ]
        # Moving a control that bends what others turn would set them against each other.
        turned = [it.bone for it in self.drives.turns.values() if not it.is_seed and it.bone != bone]
        turned = [it for it in turned if not self._is_under_ik(it)]
        found = [
            control
            for control in self._movers(watched)
            if control not in self.drives.moves
            if not (
                length(self.responses.spins[self.responses.moving[control]][:, turned]) > WEAK_GAIN * NUDGE
            ).any()
            if not (self.moved[control][[*still, *others]] > FULL_GAIN).all(axis=1).any()
        ]

        def merit(control: int) -> tuple[Any, ...]:
            node = self.nodes[control]
            reached = (self.moved[control].max(axis=1) > FULL_GAIN).sum()
            return (
                node.rank >= Rank.HIDDEN,
                -node.free_location.sum(),
                node.rank,
                -reached if outermost else reached,
            )

        if found:
            control = min(found, key=merit)
            self.drives.moves[control] = Move(control, watched, bone)
        return bool(found)

    def _movers(self, node: int) -> list[int]:
        """The controls that take a node's head along, on each of their free axes."""
        return [
            control
            for control, gains in self.moved.items()
            if (free := self.nodes[control].free_location).any() and (gains[node, free] > 2 * WEAK_GAIN).all()
            if np.linalg.matrix_rank(self._unit_moves(control, node), WEAK_GAIN) == free.sum()
        ]

    def _unit_moves(self, control: int, node: int) -> Floats:
        return unit(self.responses.shifts[self.responses.moving[control], node])

    def _stays(self, control: int, node: int) -> bool:
        """Whether rotating a control leaves a node's head in place."""
        shifts = self.responses.shifts[self.responses.turning[control], node]
        return bool(length(shifts).max() < 0.01 * NUDGE * self.responses.size)

    def _axes_turned(self, control: int, node: int, gain: float) -> int:
        return int(np.linalg.matrix_rank(self.responses.turn_jacobian(control, node), gain))

    def _moves_alike(self, first: int, second: int) -> bool:
        """Whether two nodes swing together under most probes that swing the first."""
        along = rotations.rotate(self.responses.base.rotations[0, second], np.array([0.0, 1.0, 0.0]))
        swings = reject(self.responses.spins[:, [first, second]], along)
        is_swung = length(swings[:, 0]) > WEAK_GAIN * NUDGE
        gaps = length(swings[is_swung, 0] - swings[is_swung, 1]) / length(swings[is_swung, 0])
        return first == second or bool(len(gaps) and np.median(gaps) < WEAK_GAIN)

    def _is_under_ik(self, bone: int) -> bool:
        return any(self.drives.is_below(bone, chain.bones[0]) for chain in self.drives.chains)

    def _is_of_limb(self, bone: int) -> bool:
        return any(bone in limb for limb in self.limbs)

    def _is_switch(self, blend: Blend, bone: int) -> bool:
        """Whether a blend is that between FK and IK for this bone, and not one between spaces or tweaks."""
        if self.stands_for.get(blend.bone) != bone or not self._is_of_limb(bone):
            return False
        head, span = self.nodes[bone].head, self._span(bone)
        is_on_bone = length(self.nodes[blend.bone].head - head) < MAX_OFFSET * span
        # A foot's control may be at its heel.
        near = span * (MAX_OFFSET if any(bone in limb[:2] for limb in self.limbs) else 2)
        heads = self.responses.base.heads[0]
        gaps = [
            min(length(self.nodes[it].head - head), length(heads[it] - heads[bone])) for it in blend.sources
        ]
        return bool(is_on_bone and max(gaps) < near and any(map(self._follows_ik, blend.sources)))

    def _follows_ik(self, node: int) -> bool:
        goals = {it.reach.target for it in self.drives.chains}
        movers = (move.control for move in self.drives.moves.values() if move.watched in goals)
        return node in self.in_chains or any(self.moved[it][node].max() > FULL_GAIN for it in movers)

    def _bends_to_pole(self, reach: Reach) -> bool:
        """Whether a chain is two bones with a clear bend at rest, and that bend faces the pole."""
        if len(reach.chain) != 2 or reach.pole is None:
            return False
        (upper, lower), base = reach.chain, self.responses.base
        hip, knee, pole = base.heads[0, [upper, lower, reach.pole]]
        line = unit(base.tail(lower, self.nodes[lower].length)[0] - hip)
        bend, bone = (
            angle_between(self.nodes[upper].direction, self.nodes[lower].direction),
            self.stands_for[lower],
        )
        # A mechanism may be bent for the IK where the body rests straight.
        is_own = length(self.nodes[lower].head - self.nodes[bone].head) < 1e-3 * self.responses.size
        is_bent = bone in self.bent if is_own and self._is_of_limb(bone) else bend > MIN_REST_BEND
        return bool(
            is_bent and angle_between(reject(knee - hip, line), reject(pole - hip, line)) < MAX_POLE_SKEW
        )

    def _stand_ins(self) -> dict[int, int]:
        """Maps each node that lies along a bone of the body at rest to that bone."""
        bones = list(self.drives.bones)
        heads, directions = _stacked(self.wiring, bones)
        spans = np.array([self._span(bone) for bone in bones])
        found = {bone: bone for bone in bones}
        for index, node in enumerate(self.nodes):
            offsets = distance_to_bones(node.head, heads, heads + spans[:, None] * directions)
            skews = angle_between(directions, node.direction)
            middle = dot(node.head + node.direction * node.length / 2 - heads, directions)
            fits = (offsets < MAX_OFFSET * spans) & (skews < MAX_SKEW) & (middle > 0) & (middle < 1.1 * spans)
            costs = np.where(fits, (offsets + length(heads - node.head) / 4) / spans + skews, np.inf)
            if node.length and fits.any():
                found.setdefault(index, bones[int(costs.argmin())])
        return found

    def _span(self, bone: int) -> float:
        """A bone's length, or the way to the next joint if segments between them are left out."""
        node, below = self.nodes[bone], [it for it, parent in self.drives.bones.items() if parent == bone]
        return max(
            [node.length, *(float(dot(self.nodes[it].head - node.head, node.direction)) for it in below)]
        )


def _stacked(wiring: Wiring, nodes: Iterable[int]) -> tuple[Floats, Floats]:
    rests = np.array([wiring.nodes[it].rest for it in nodes])
    return rests[:, :3, 3], rests[:, :3, 1]


def moving_any(responses: Responses, nodes: Collection[int]) -> list[int]:
    """The controls that move one of these nodes at all."""
    effects = (
        length(responses.spins[:, list(nodes)]) + length(responses.shifts[:, list(nodes)]) / responses.size
    )
    is_felt = effects.max(axis=1) > 0.01 * NUDGE
    return [it for it in range(len(responses.steps)) if is_felt[responses.probes_of(it)].any()]
