"""The clip database: the clips' trajectories, foot contacts and features, without their poses.

Lengths are in leg lengths. Clips are sampled at `SAMPLE_RATE`, and samples are numbered through all clips.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..maths import signals
from ..maths.vectors import Flags, Floats, Indices, Planar

SAMPLE_RATE = 30.0  # Hz. Poses are compared at this rate, whatever the clips' own.
USUAL_STRIDE = 1.0  # seconds
SWAY = 1 / 3  # Smoothing over this share of a stride takes the steps' sway out of a path.
MAX_CLEARANCE = 0.15
STEPPING = 0.25  # The share of a gait's time on the ground, at the least, in which some feet are up.
RUNNING = 0.42  # The share of the time that a runner's foot is found to be down, at the most.
SLOWEST_RUN = 2.1  # Leg lengths a second: a Froude number of 0.4. Keyed walks and skips have flights too.
RESTING, TRAVELLING = 0.2, 0.4  # Leg lengths a second. In between, a body is setting off or stopping.
SPOT_SIZE, SPOT_SECONDS = 0.5, 3.0  # A pelvis that stays within so many leg lengths for so long goes nowhere.
PAUSE = round(0.5 * SAMPLE_RATE)  # Samples of rest that are played at a start or a stop.
GAITS = {"walk": 1, "run": 2}
FOOTFALL_SLACK = 2  # Samples by which a foot may land or lift earlier in one clip than in the other.


@dataclass(frozen=True, eq=False)
class ClipSegment:
    """An unbroken run of a clip's frames, from `start` and at `rate`, or its mirror image.

    `planted` (frames, legs, parts) is by the clip's own frames; the rest is by sample. `shifts` (samples, 3)
    put the floor at zero, and give an in-place clip its travel. `centre` is the shifted pelvis position. A
    clip that is one cycle has a `period` in frames, and plays twice over, so that it can lead into itself.
    """

    clip: int
    mirrored: bool
    start: int
    rate: float
    period: int
    planted: Flags
    shifts: Floats
    centre: Planar
    facing: Planar

    def __len__(self) -> int:
        return len(self.centre)

    @property
    def frames(self) -> slice:
        return slice(self.start, self.start + (self.period + 1 if self.period else len(self.planted)))

    @cached_property
    def stride(self) -> float:
        return stride_seconds(self.planted, self.rate)

    @property
    def rise(self) -> float:
        """The mean height by which it is raised, to put its floor at zero."""
        return float(self.shifts[:, 2].mean())

    @property
    def sway(self) -> float:
        """The width in samples of the smoothing that takes the steps' sway out of its path."""
        return SWAY * self.stride * SAMPLE_RATE

    def steps(self, width: float) -> Planar:
        """The pelvis's displacement in each sample, along its path smoothed over `width` samples."""
        return np.asarray(np.gradient(signals.smooth_planar(self.centre, width)))

    def frame_at(self, samples: Any) -> Any:
        """Converts samples to frames, both counted from the segment's start."""
        return samples * (self.rate / SAMPLE_RATE)

    def planted_at(self, samples: Floats) -> Flags:
        frames: Indices = np.rint(self.frame_at(samples)).astype(int)
        return self.planted.take(frames, axis=0, mode="clip")


@dataclass(frozen=True, eq=False)
class ClipDatabase:
    """All segments end to end, with features such as velocity and gait for each sample."""

    segments: tuple[ClipSegment, ...]

    def __len__(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def starts(self) -> Indices:
        """(segments + 1,): each segment's first sample, and the end."""
        return np.cumsum([0, *map(len, self.segments)])

    @cached_property
    def segment_of(self) -> Indices:
        return np.repeat(np.arange(len(self.segments)), np.diff(self.starts))

    @cached_property
    def clip_of(self) -> Indices:
        return np.array([segment.clip for segment in self.segments])[self.segment_of]

    @cached_property
    def is_down(self) -> Flags:
        """(samples, legs): whether each foot is planted."""
        planted = [it.planted_at(np.arange(len(it), dtype=float)) for it in self.segments]
        return np.concatenate(planted).any(axis=2)

    @cached_property
    def velocity(self) -> Planar:
        """In leg lengths a second, without the sway of the steps."""
        return np.concatenate([it.steps(it.sway) for it in self.segments]) * SAMPLE_RATE

    @cached_property
    def facing(self) -> Planar:
        """The body's unit facing. Its sign assumes mostly forward travel, whichever leg is listed first."""
        facing = np.concatenate([signals.smooth_planar(it.facing, it.sway) for it in self.segments])
        return facing if np.vdot(facing, self.velocity).real >= 0 else -facing

    @cached_property
    def heading(self) -> Planar:
        return heading_of(self.velocity, self.facing)

    @cached_property
    def speed(self) -> Floats:
        """Along the heading, in leg lengths a second. To sway or to dance on one spot is no travel."""
        on_the_spot = np.concatenate([_extents(segment.centre) for segment in self.segments]) < SPOT_SIZE
        return np.where(on_the_spot, 0, np.maximum((self.velocity * np.conj(self.heading)).real, 0))

    @cached_property
    def headway(self) -> Floats:
        """The speed forwards over some seconds: little or none in a dodge, a sidestep or a walk backwards."""
        steps = np.concatenate([it.steps(SPOT_SECONDS / 4 * SAMPLE_RATE) for it in self.segments])
        return np.asarray(np.clip((steps * np.conj(self.facing)).real * SAMPLE_RATE, 0, self.speed))

    @cached_property
    def gaits(self) -> Indices:
        """Values of `GAITS`, or 0 in a segment that does not travel by steps."""
        parts = self.split(self.is_down.mean(axis=1)), self.split(self.speed)
        return np.concatenate([_gaits(*segment) for segment in zip(self.segments, *parts, strict=True)])

    @cached_property
    def at_rest(self) -> Flags:
        steps = np.concatenate([it.steps(2) for it in self.segments])
        return (np.abs(steps) * SAMPLE_RATE < RESTING) & self.is_down.all(axis=1)

    @cached_property
    def standing(self) -> Flags:
        """The samples that are at rest, and for a `PAUSE` before and after too."""
        rests = self.split(self.at_rest)
        return np.concatenate([ndimage.binary_erosion(rest, iterations=PAUSE) for rest in rests])

    @property
    def stride(self) -> float:
        """A stride's seconds in the quicker clips."""
        return float(np.quantile([segment.stride for segment in self.segments], 0.2))

    @property
    def clearance(self) -> float:
        """How high above Z = 0 the clips have their planted balls, if a sole can explain that, or else 0."""
        height = -float(np.median([segment.rise for segment in self.segments]))
        return height if abs(height) < MAX_CLEARANCE else 0

    def samples_of(self, index: int) -> range:
        """The samples of the segment `index`."""
        return range(self.starts[index], self.starts[index + 1])

    def split(self, values: Any) -> list[Any]:
        """Splits values (samples, ...) into those of each segment."""
        return np.split(values, self.starts[1:-1])

    def whole_windows(self, radius: int) -> Flags:
        """The samples whose window lies within one segment."""
        samples = np.arange(len(self))
        first, stop = self.starts[self.segment_of], self.starts[self.segment_of + 1]
        return (samples - radius >= first) & (samples + radius < stop)

    def sets_off(self, first: Indices, second: Indices) -> Flags:
        """Whether a blend from the `first` samples to the `second` sets off. If so, its reverse stops."""
        return self.standing[first] & ~self.at_rest[second]

    def gait_of(self, clip: int) -> str:
        """The names of a clip's gaits, with commas between. Jumps and standing have none."""
        return ", ".join(name for name, gait in GAITS.items() if gait in self.gaits[self.clip_of == clip])

    def longest_segment(self, clip: int) -> int:
        own = (index for index, it in enumerate(self.segments) if it.clip == clip)
        return max(own, key=lambda index: len(self.segments[index]))

    def source_frame(self, sample: float) -> float:
        """A sample's frame, counted from its clip's first frame."""
        index = self.segment_of[int(sample)]
        return float(self.segments[index].start + self.segments[index].frame_at(sample - self.starts[index]))

    def sample_at(self, clip: int, mirrored: bool, frame: float) -> float | None:
        """The inverse of `source_frame`, or None if no segment has that frame."""
        for segment, start in zip(self.segments, self.starts, strict=False):
            sample = (frame - segment.start) / segment.frame_at(1)
            if (segment.clip, segment.mirrored) == (clip, mirrored) and -0.5 < sample < len(segment) - 0.5:
                return float(start + np.clip(sample, 0, len(segment) - 1))
        return None


class ContactPhases:
    """Tells whether two windows are in step: the same feet are down, but for the slack at each footfall.

    A blend between two that are not would slide a planted foot.
    """

    def __init__(self, database: ClipDatabase, radius: int) -> None:
        down, around = database.is_down, np.ones((2 * FOOTFALL_SLACK + 1, 1), bool)
        nearly_down, nearly_up = (
            np.concatenate([ndimage.binary_dilation(it, around) for it in database.split(down == state)])
            for state in (True, False)
        )
        self._down, self._up, self._surely_down, self._surely_up = (
            _window_bits(flags, radius) for flags in (down, ~down, ~nearly_up, ~nearly_down)
        )

    def agree(self, first: Indices, second: Indices) -> Flags:
        return self._within(first, second) & self._within(second, first)

    def nest(self, first: Indices, second: Indices) -> Flags:
        """Whether one window's plants lie within the other's, as a run's may within a walk's."""
        return self._within(first, second) | self._within(second, first)

    def _within(self, inner: Indices, outer: Indices) -> Flags:
        clashes = (self._down[inner] & self._surely_up[outer]) | (self._surely_down[inner] & self._up[outer])
        return np.asarray(~clashes.any(axis=1))


def _extents(centre: Planar) -> Floats:
    """(samples,): the diagonal of the box that holds the path for `SPOT_SECONDS` around each sample."""
    path, size = np.stack([centre.real, centre.imag]), round(SPOT_SECONDS * SAMPLE_RATE)
    sides = ndimage.maximum_filter1d(path, size) - ndimage.minimum_filter1d(path, size)
    return np.asarray(np.hypot(*sides))


def _gaits(segment: ClipSegment, down: Floats, speed: Floats) -> Indices:
    """Tells walking from running by duty factor and speed. `down` is the share of the feet planted.

    A gait must last for a stride. Samples that have none, as in a start or a stop, take the nearest one's.
    """
    stride = min(segment.stride * SAMPLE_RATE, len(segment) / 2)
    support = np.stack([down, (down > 0) & (down < 1), down > 0])
    duty, on_some, on_any = ndimage.gaussian_filter1d(support, stride / 2)
    stepping, gaits = (speed > TRAVELLING) & (on_some > STEPPING * on_any), np.zeros(len(segment), int)
    runs = (duty < RUNNING) & (speed > SLOWEST_RUN)
    for name, found in (("walk", ~runs), ("run", runs)):
        for span in signals.spans(stepping & found):
            gaits[span] = GAITS[name] * (span.stop - span.start >= stride)
    if not gaits.any():
        return gaits
    return np.asarray(gaits[ndimage.distance_transform_edt(gaits == 0, return_indices=True)[1][0]])


def footfalls(planted: Flags) -> dict[tuple[int, int], Floats]:
    """The frames of each leg's landings and lifts in (frames, legs, parts), by (leg, 1) and (leg, -1).

    Each is halfway between two frames.
    """
    changes = np.diff(planted.any(axis=2).astype(int), axis=0)
    return {
        (leg, change): np.flatnonzero(changes[:, leg] == change).astype(float) + 0.5
        for leg in range(changes.shape[1])
        for change in (1, -1)
    }


def stride_seconds(planted: Flags, rate: float) -> float:
    """The usual time from one step of a foot to its next, for (frames, legs, parts)."""
    strides = np.concatenate([np.diff(frames) for frames in footfalls(planted).values()])
    return float(np.clip(np.median(strides) / rate, 0.5, 1.5) if len(strides) else USUAL_STRIDE)


def heading_of(velocity: Planar, facing: Planar) -> Planar:
    """The unit direction of travel which, as the body comes to rest, gives way to its facing."""
    resting = 1 - signals.ease(np.abs(velocity), 0, 3 * RESTING)
    return np.asarray(np.exp(1j * np.angle(velocity + 3 * RESTING * resting * facing)))


def _window_bits(flags: Flags, radius: int) -> NDArray[np.uint8]:
    """(samples, bytes): all of each window's flags (samples, n)."""
    padded = np.pad(flags, [(radius, radius), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * radius + 1, axis=0)
    return np.packbits(windows.reshape(len(flags), -1), axis=1)
