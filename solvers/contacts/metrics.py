"""The shared metrics of motion quality: slide, hover, penetration and jitter.

They depend on the motion alone, never on the contacts that a job chose or a user keyed. Lengths are
metres on a leg of 0.85 m. docs/measures.md has the definitions.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..animation import HUMAN_LEG, Limb, Motion, forward_kinematics, limb_length, shots
from ..character import Character
from ..maths import signals
from ..maths.signals import between_frames
from ..maths.vectors import LEVEL, Flags, Floats, length
from .floor import Stance, ground_under, levelled, modelled_floor, recorded_stances
from .points import ContactSite, near_the_ground, usual_sites
from .skin import Hull, Skin, outer_hull
from .sole_fitting import fit_soles, toe_dip
from .sole_vertices import with_sole_vertices
from .soles import Feet, Foot, Sole, stillest_steps, track_feet
from .support import Support, is_apex, support_by_shot
from .treadmill import refined_treadmill

VISIBLE_SLIDE, VISIBLE_HOVER = 0.003, 0.015
EVIDENT = 0.65  # The share of the speed of a plant under which a bearing point is beyond doubt at rest.
DOUBTFUL_SECONDS = 0.03  # At each end of a stay, where the foot may be landing or lifting.
GLIMPSE_SECONDS = 0.15  # Anything briefer hardly shows. Of a hand, or at an end of the clip, it is no stay.
SHORTEST_STAY = 0.06  # seconds
QUITE_STILL, SHORTEST_REST = 0.005, 0.5  # m/s, seconds
LYING = 0.35  # Leg lengths from the pelvis down to the floor.
MIN_FOR_JITTER = 20  # frames


@dataclass(frozen=True, eq=False)
class ContactGeometry:
    """What a body touches the ground with: its soles, its hands and knees, and its skin if it has one."""

    soles: Sequence[Sole]
    sites: Sequence[ContactSite] = ()
    hull: Hull | None = None

    @classmethod
    def fitted(cls, motion: Motion, character: Character, skin: Skin | None = None) -> "ContactGeometry":
        """Fits the geometry to a clip. Hands and skin are included as far as the clip has their bones."""
        soles = fit_soles(motion, character.legs)
        return cls.around(with_sole_vertices(motion, soles, skin) if skin else soles, motion, character, skin)

    @classmethod
    def around(
        cls, soles: Sequence[Sole], motion: Motion, character: Character, skin: Skin | None
    ) -> "ContactGeometry":
        """Adds to these soles whatever else comes down to the floor."""
        legs, names = character.legs, set(motion.skeleton.names)
        sites = near_the_ground(motion, legs, [it for it in usual_sites(character) if names >= set(it.bones)])
        hull = outer_hull(skin, motion.skeleton) if skin and comes_down(motion, legs, sites) else None
        return cls(soles, sites, hull)

    @property
    def legs(self) -> list[Limb]:
        return [sole.leg for sole in self.soles]


@dataclass(frozen=True)
class Stay:
    """A measured contact: frames in which a foot, or the site that `limb` names, clearly bears weight."""

    limb: str
    frames: range
    slide: float
    hover: float = 0


@dataclass(frozen=True, eq=False)
class Flaws:
    """The measured slide, hover and penetration of a `motion`.

    `slips` has, for each foot and site by name, the horizontal displacements (frames - 1, 3) of its slowest
    point over the floor or treadmill. `lowest` and `floors` (frames, parts) are the heights of each sole and
    of the skin, and of the floor under them, which is -inf where none is known.
    """

    motion: Motion
    geometry: ContactGeometry
    stays: Sequence[Stay]
    slips: Mapping[str, Floats]
    lowest: Floats
    floors: Floats
    shots: Sequence[slice]
    has_given_floor: bool

    @property
    def slide(self) -> float:
        """The slide of the worst stay."""
        return max((stay.slide for stay in self.stays), default=0)

    @property
    def hover(self) -> float:
        """The farthest that a standing foot stays above its floor."""
        return max((stay.hover for stay in self.stays), default=0)

    @property
    def penetration(self) -> float:
        """The farthest that a sole, or the skin, gets into the floor."""
        # Stairs may lead below Z = 0, but a clip that never stands as high as that has sunk as a whole.
        highest = self.floors.max()
        has_sunk = -np.inf < highest < 0 and not self.has_given_floor
        return float(self.depths.max() - (highest if has_sunk else 0))

    @cached_property
    def depths(self) -> Floats:
        """(frames,): the penetration on each frame."""
        return np.asarray(np.maximum(self.floors - self.lowest, 0).max(axis=1))

    @property
    def slides(self) -> Floats:
        """(frames,): the whole slide of the worst stay on each frame, and 0 where there is none."""
        slides = np.zeros(len(self.motion))
        for stay in sorted(self.stays, key=lambda stay: stay.slide):
            slides[stay.frames.start : stay.frames.stop] = stay.slide
        return slides

    @cached_property
    def rests(self) -> list[Stay]:
        """The stretches in which a foot is quite still, though it does not seem to bear weight."""
        rate = self.motion.rate
        is_still = {leg.name: length(self.slips[leg.name]) * rate < QUITE_STILL for leg in self.geometry.legs}
        for stay in (it for it in self.stays if it.limb in is_still):
            is_still[stay.limb][stay.frames.start : stay.frames.stop] = False
        spans = ((name, span) for name, flags in is_still.items() for span in signals.spans(flags))
        rests = (Stay(name, range(span.start, span.stop + 1), 0) for name, span in spans)
        return [rest for rest in rests if len(rest.frames) > SHORTEST_REST * rate]

    def within(self, frames: range) -> "Flaws":
        """Returns the flaws within `frames`, with the stays clipped to them."""
        stays = []
        for stay in self.stays:
            if part := range(max(stay.frames.start, frames.start), min(stay.frames.stop, frames.stop)):
                stays.append(replace(stay, frames=part, slide=self.slide_over(stay.limb, part)))
        is_inside = np.isin(range(len(self.motion)), frames)[:, None]
        return replace(self, stays=stays, floors=np.where(is_inside, self.floors, -np.inf))

    def slide_over(self, limb: str, frames: range) -> float:
        """The greatest horizontal distance of a foot or site, in `frames`, from where it was on the first."""
        return _extent(self.slips[limb][frames.start : frames.stop - 1])

    def slide_of(self, limb: str, plant: range) -> float:
        """The slide of a `plant`: the worst of the stays that overlap it, or else that of its middle."""
        inside = [it.slide for it in self.stays if it.limb == limb and overlap(it.frames, plant)]
        return max(inside) if inside else self.slide_over(limb, _middle(plant, self.motion.rate))


def measure(
    motion: Motion, geometry: ContactGeometry, floor: float | None = None, is_level: bool = False
) -> Flaws:
    """Measures a motion's slide, hover and penetration, shot by shot.

    The `floor` is a height in the world, or else the clip's own. One that `is_level` has no stairs.
    """
    every = track_feet(motion, geometry.soles, geometry.sites)
    names = [*(foot.leg.name for foot in every.each), *(site.name for site in geometry.sites)]
    lowest = np.stack(list(_lowest(motion, geometry, every)), axis=1)
    slips, floors = np.zeros((len(names), len(motion) - 1, 3)), np.full(lowest.shape, -np.inf)
    stays: list[Stay] = []
    # A leading T-pose is often in the floor, and no part of the performance.
    for shot, support in support_by_shot(motion, geometry.soles, geometry.sites):
        borne = _evidently_borne(support)
        slips[:, shot.start : shot.stop - 1] = _slips(support, borne)
        stances = _on_their_floors(support.feet, borne, floor, is_level)
        floors[shot] = _floors(support.feet, stances, floor)[:, : lowest.shape[1]]
        hovers = _hovers(support.feet, stances, lowest[shot])
        for index, (name, flags) in enumerate(zip(names, borne, strict=True)):
            for span in signals.spans(flags):
                frames = range(shot.start + span.start, shot.start + span.stop)
                slide = _extent(slips[index, frames.start : frames.stop - 1])
                stays.append(Stay(name, frames, slide, hovers.get((index, span.start), 0)))
    lowest, floors = lowest * every.to_human, floors * every.to_human
    by_name, every_shot = dict(zip(names, slips, strict=True)), shots(motion, geometry.legs)
    return Flaws(motion, geometry, stays, by_name, lowest, floors, every_shot, floor is not None)


def comes_down(motion: Motion, legs: Sequence[Limb], sites: Sequence[ContactSite]) -> bool:
    """Whether more than the soles can meet the floor: the hips get near it, or `sites` do."""
    heights = np.array([leg.paths(motion.skeleton, forward_kinematics(motion))[..., 2] for leg in legs])
    drop = heights[:, 0].min(axis=0) - heights[:, 2].min(axis=0)
    return bool(sites) or bool(drop.min() < LYING * limb_length(motion, legs))


def joint_jitter(motion: Motion, legs: Sequence[Limb]) -> float | None:
    """The root mean square of the white noise in the joints' positions, unless the clip is too short."""
    if len(motion) < MIN_FOR_JITTER:
        return None
    pose = forward_kinematics(motion)
    on_an_axis = np.array([signals.jitter(path, order=6) for path in pose.heads.swapaxes(0, 1)])
    return float(np.sqrt(3 * np.mean(on_an_axis**2)) * HUMAN_LEG / limb_length(motion, legs))


def overlap(a: range, b: range) -> bool:
    return a.start < b.stop and b.start < a.stop


def _extent(steps: Floats) -> float:
    return float(length(np.cumsum(steps, axis=0)).max(initial=0))


def _middle(frames: range, rate: float) -> range:
    margin = min(round(DOUBTFUL_SECONDS * rate), max(len(frames) - 2, 0) // 2)
    return range(frames.start + margin, frames.stop - margin)


def _evidently_borne(support: Support) -> list[Flags]:
    """(frames,) for each foot and then each site: its stays, without their doubtful first and last frames."""
    feet, count, borne = support.feet, 2 * len(support.feet.each), []
    still = (support.speeds < EVIDENT * support.slow) & (between_frames(support.bearing) > 0.5)
    for index, steps in enumerate([*(still[:, :count:2] | still[:, 1:count:2]).T, *still[:, count:].T]):
        is_foot, flags = index < len(feet.each), np.zeros(len(feet.pelvis), bool)
        for span in signals.spans(steps):
            frames = range(span.start, span.stop + 1)
            is_whole = is_foot and frames.start > 0 and frames.stop < len(flags)
            shortest = (SHORTEST_STAY if is_whole else GLIMPSE_SECONDS) * feet.rate
            is_long = len(frames) >= min(shortest, len(flags))
            if is_long and not (is_foot and is_apex(feet, index, slice(frames.start, frames.stop))):
                middle = _middle(frames, feet.rate)
                flags[middle.start : middle.stop] = True
        borne.append(flags)
    return borne


def _slips(support: Support, borne: list[Flags]) -> Floats:
    """(feet + sites, frames - 1, 3): horizontal displacements per frame, over the floor or treadmill."""
    feet = support.feet
    treadmill = refined_treadmill(feet, borne[: len(feet.each)], support.treadmill, np.median)
    ground = between_frames(treadmill) * feet.leg_length / feet.rate
    slips = [stillest_steps(foot, ground) for foot in feet.each]
    slips += [(np.diff(path, axis=0) - ground) * LEVEL for path in feet.sites.values()]
    return np.asarray(np.array(slips) * feet.to_human)


def _on_their_floors(feet: Feet, borne: list[Flags], floor: float | None, is_level: bool) -> list[Stance]:
    if not (stances := recorded_stances(feet, borne[: len(feet.each)])):
        return []
    own = levelled(stances, feet, None, is_level)
    floor = modelled_floor(own, feet) if floor is None and feet.has_skin else floor
    return own if floor is None else levelled(stances, feet, floor, is_level)


def _floors(feet: Feet, stances: list[Stance], floor: float | None) -> Floats:
    """(frames, feet + 1): the floor's world height under each sole, and their minimum for the skin."""
    frames = len(feet.pelvis)
    if not stances:
        lies = feet.has_skin and abs(np.median(feet.pelvis[:, 2])) < LYING * feet.leg_length
        return np.full((frames, len(feet.each) + 1), floor if floor is not None else 0 if lies else -np.inf)
    floors = [ground_under(index, stances, frames) - it.thickness for index, it in enumerate(feet.each)]
    return np.stack([*floors, np.min(floors, axis=0)], axis=1)


def _hovers(feet: Feet, stances: list[Stance], lowest: Floats) -> dict[tuple[int, int], float]:
    """The least height of each stance above its floor, keyed by foot and first frame."""
    hovers = {}
    for it in stances:
        gap = lowest[it.frames, it.foot].min() + feet.each[it.foot].thickness - it.ground
        hovers[it.foot, it.frames.start] = max(float(gap) * feet.to_human, 0)
    return hovers


def _lowest(motion: Motion, geometry: ContactGeometry, feet: Feet) -> Iterator[Floats]:
    """(frames,), in the world: the height of each sole, and then of the skin if its bones are there."""
    for sole, foot in zip(geometry.soles, feet.each, strict=True):
        yield _lowest_of_bones(sole, foot, feet) if foot.bottom is None else foot.bottom
    if geometry.hull and set(geometry.hull.bones) <= set(motion.skeleton.names):
        yield geometry.hull.lowest(motion)


def _lowest_of_bones(sole: Sole, foot: Foot, feet: Feet) -> Floats:
    tip = foot.ball[:, 2] + toe_dip(foot, feet) + sole.droop
    return np.asarray(np.min([foot.heel[:, 2], foot.ball[:, 2], tip], axis=0) - foot.thickness)
