"""Splits each clip into unbroken shots and cycles, and finds their true rate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..animation import Limb, Motion, forward_kinematics, limb_length, shots
from ..animation.capture_rate import apparent_rate, estimate_rates
from ..animation.cycles import SHORTEST_CYCLE, period_of
from ..animation.inertialization import ends_meet
from ..animation.limb import up_direction
from ..contacts import Contacts
from ..contacts.soles import MIN_FRAMES
from ..progress import Steps
from .metric import PointCloud

ANALYSIS_RATE = 60  # Hz. This is enough to compare poses and to find contacts.
LONGEST_CYCLE = 600  # Frames. A longer one has room to lead into itself as it is.


@dataclass(frozen=True, eq=False)
class SourceClip:
    """A clip on its own skeleton, at the rate at which it plays. A `stated_rate` of 0 is to be estimated."""

    motion: Motion
    contacts: Contacts | None = None
    stated_rate: float = 0
    mirror: bool = False
    rate_was_dropped: bool = False


@dataclass(frozen=True)
class Shot:
    """Frames of a clip, between two cuts. If they have a `period`, they are a cycle and play twice."""

    clip: int
    start: int
    stop: int
    rate: float
    period: int

    def __len__(self) -> int:
        return 2 * self.period + 1 if self.period else self.stop - self.start

    @property
    def step(self) -> int:
        """Only every so many frames are analysed."""
        if self.period:
            return 1
        return max(1, min(int(self.rate / ANALYSIS_RATE + 0.01), len(self) // MIN_FRAMES))

    @property
    def frames(self) -> slice:
        """The frames that are analysed."""
        return slice(self.start, self.stop, self.step)


def find_shots(
    cloud: PointCloud, recordings: Sequence[SourceClip]
) -> Steps[tuple[list[Shot], list[float], list[str]]]:
    """Returns all shots, each recording's rate, and why it has no shots, if so."""
    rig = cloud.rig
    cuts: list[tuple[int, slice, int]] = []
    apparent: list[float | None] = [None] * len(recordings)
    problems = [""] * len(recordings)
    for clip, recording in enumerate(recordings):
        yield clip / len(recordings)
        if mismatch := rig.mismatch(recording.motion.skeleton):
            problems[clip] = f"it is of another skeleton, since {mismatch}"
        elif len(recording.motion) >= MIN_FRAMES:
            legs = recording.motion.only(recording.motion.skeleton.index(leg.end) for leg in rig.legs)
            if _has_another_up(legs, rig.legs):
                problems[clip] = "it lies on its side: rotate its armature, or import it with another up axis"
                continue
            *earlier, last = shots(legs, rig.legs)
            cuts += [(clip, it, 0) for it in earlier]
            cuts.append((clip, last, _period(cloud, recording.motion, legs, last)))
            apparent[clip] = None if recording.stated_rate else apparent_rate(legs, rig.legs)
    estimates = estimate_rates(
        apparent, [it.motion.rate for it in recordings], [it.rate_was_dropped for it in recordings]
    )
    rates = [it.stated_rate or estimate for it, estimate in zip(recordings, estimates, strict=True)]
    return [Shot(clip, it.start, it.stop, rates[clip], period) for clip, it, period in cuts], rates, problems


def _has_another_up(motion: Motion, legs: Sequence[Limb]) -> bool:
    """Whether the rest pose is on its side as well as the motion. A swimmer's rest pose stands."""
    rest = replace(Motion.at_rest(motion.skeleton, 1, motion.rate), placement=motion.placement[:1])
    return all(up_direction(it, legs)[2] == 0 for it in (motion, rest))


def _period(cloud: PointCloud, motion: Motion, legs: Motion, shot: slice) -> int:
    """A shot's period in frames if it is one cycle, or 0. The legs are posed already, so are tested first."""
    rig, frames, pose = cloud.rig, int(shot.stop - shot.start), forward_kinematics(legs)
    if not SHORTEST_CYCLE <= frames <= LONGEST_CYCLE:
        return 0
    joints = pose.heads[shot][:, [bone for leg in rig.legs for bone in leg.joints(legs.skeleton)]]
    heights = joints[..., 2]
    if np.abs(heights[-1] - heights[0]).max() > 2 * np.abs(np.diff(heights, axis=0)).max():
        return 0  # Most recordings are ruled out by this alone.
    if not period_of(joints / limb_length(legs, rig.legs)):
        return 0
    if ends_meet(motion[shot]):  # Where it slows down there, it would run on as smoothly a frame later.
        return frames - 1
    heads = forward_kinematics(rig.to_root_space(motion[shot])).heads
    return period_of(heads[:, [rig.skeleton.index(bone) for bone in cloud.bones]])
