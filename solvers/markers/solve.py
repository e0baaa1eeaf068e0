"""The whole job: label, calibrate, repair and track."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..progress import Steps, stage
from ..vectors import zeros
from . import calibration
from .articulation import articulate
from .body import Body, Poses
from .fitting import batches, goal_of
from .layout import Layout, Site
from .performer import Armature, Performer, calibrated, identify
from .repair import Fault, Repair, Repaired, as_recorded, repair
from .review import Fit
from .take import Take
from .tracking import track

MISPLACED = 5.0  # Spreads from its site.
CONTEXT = 1.0  # Seconds that are tracked on each side of a range, so that its ends are as in a whole solve.


@dataclass(frozen=True)
class Settings:
    """`frames` are the take's, from 0. All of it is repaired even so, since its ties need all of it."""

    repair: bool = True
    smoothing: float = 1.0
    frames: range | None = None


@dataclass(frozen=True, eq=False)
class Solution:
    """`poses` are of the take's `frames`. `repaired` has the body's markers, in all frames."""

    performer: Performer
    repaired: Repaired
    frames: range
    poses: Poses

    @property
    def body(self) -> Body:
        return self.performer.calibration.body

    @property
    def repairs(self) -> list[Repair]:
        whole = range(len(self.repaired.take))
        return [*(Repair(Fault.SWAP, whole, *pair) for pair in self.performer.swaps), *self.repaired.repairs]

    @property
    def misplaced(self) -> dict[str, float]:
        """Label -> metres, for the markers that sit far from where their marker set has them."""
        found = self.performer.calibration
        far = (marker for marker in np.argsort(-found.surprises) if found.surprises[marker] > MISPLACED)
        return {self.repaired.take.labels[marker]: float(found.shifts[marker]) for marker in far}

    @cached_property
    def fit(self) -> Fit:
        """Of the solved frames."""
        predicted = zeros(len(self.poses), len(self.body.carriers), 3)
        for part in batches(len(predicted)):
            poses = self.poses[part]
            markers = articulate(self.body, poses, np.float32).markers
            predicted[part] = markers.T + poses.origins[:, None]
        take, span = self.repaired.take, slice(self.frames.start, self.frames.stop)
        return Fit(take.labels, take.points[span], predicted, self.repaired.is_filled[span])


def solve_take(
    take: Take,
    layout: Layout,
    segments: Sequence[Site],
    settings: Settings = Settings(),
    armature: Armature | None = None,
) -> Steps[Solution]:
    """Without an `armature` the proportions are the performer's. `segments` are sites for unknown labels."""
    performer = yield from stage(identify(take, layout, segments, armature, settings.repair), 0, 0.15)
    repaired = as_recorded(performer.take)
    if settings.repair:
        repaired = yield from stage(
            repair(performer.take, performer.layout, performer.calibration.body), 0.15, 0.3
        )
        performer = _recalibrated(performer, repaired, armature)
    frames = _with_context(settings.frames, take)
    span = slice(frames.start, frames.stop)
    goal = goal_of(repaired.take[span], performer.layout)
    poses = yield from stage(track(performer.calibration.body, goal, take.rate, settings.smoothing), 0.3, 1)
    return Solution(performer, repaired, frames, poses)


def _recalibrated(performer: Performer, repaired: Repaired, armature: Armature | None) -> Performer:
    """Again, if the frames that it was calibrated on had faults."""
    frames = calibration.telling_frames(performer.take.seen, calibration.FRAMES)
    before, after = performer.take[frames], repaired.take[frames]
    if np.array_equal(before.points[before.seen], after.points[before.seen]):
        return replace(performer, take=repaired.take)
    again = calibrated(repaired.take, performer.layout, performer.size, armature)
    return replace(again, swaps=performer.swaps, unplaced=performer.unplaced)


def _with_context(frames: range | None, take: Take) -> range:
    margin = round(CONTEXT * take.rate)
    return (
        range(len(take))[max(frames.start - margin, 0) : frames.stop + margin] if frames else range(len(take))
    )
