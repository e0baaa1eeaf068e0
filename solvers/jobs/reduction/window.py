"""Greedy key insertion: where the world-space error is too large, keys the channel that causes it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count

import numpy as np
from scipy import ndimage

from ...animation import Limb, forward_kinematics
from ...maths.vectors import TINY, Floats, column_lengths, dot, length
from ...progress import Steps, stage
from .compensation import Compensation
from .probes import Probes
from .rig import ChannelRig, Trial
from .splines import HermiteKeys, Spline

HEADROOM = 0.97  # Keys are float32.
PELVIS_SHARE = 0.5  # Of each bound, what the pelvis may use up.
NOTABLE = 6.0  # Tolerances that an extreme must be worth to get a key for its own sake.
PEAK_WIDTH = 7  # frames


class Window:
    """Fits the keys of one range of frames, measuring its `trial` rig with the probes."""

    def __init__(self, rig: ChannelRig, probes: Sequence[Probes]) -> None:
        self._rig, self.trial = rig, Trial(rig)
        self._sets = np.repeat(np.arange(len(probes)), [len(each.bones) for each in probes])
        self._probes = Probes(
            np.concatenate([each.bones for each in probes]),
            np.concatenate([each.offsets for each in probes]),
            np.concatenate([each.weights for each in probes]) / HEADROOM,
            np.concatenate([each.when.T for each in probes], dtype=float).T,
        )
        self._truth = self._probes.positions(forward_kinematics(rig.motion))
        # Roots have OBJECT for a parent, so it is an ancestor of every bone.
        below = (rig.motion.skeleton.subtrees([channel.bone]) for channel in rig.channels)
        self._descendant_probes = [np.isin(self._probes.bones, bones) for bones in below]

    def fit(self, end_slopes: Mapping[int, Floats], legs: Sequence[Limb]) -> Steps[dict[int, HermiteKeys]]:
        """Fits and returns the keys of the channels that are given `end_slopes` (2, n)."""
        targets = {index: self._rig.channels[index].values for index in end_slopes}
        compensation = Compensation(self._rig, legs, targets.keys())
        pelvis = {
            index: self._start(index, targets.pop(index), end_slopes) for index in compensation.ancestors
        }
        if pelvis:
            targets |= yield from stage(self._fit_ancestors(pelvis, compensation), 0, 0.5)
        splines = {index: self._start(index, values, end_slopes) for index, values in targets.items()}
        yield from stage(self._refine(splines), 0.5 * bool(pelvis), 1)
        return {index: spline.keys for index, spline in (pelvis | splines).items()}

    def worst_errors(self) -> Floats:
        """(sets,): the largest distance by which a probe of each set is off."""
        worst = (length(self._errors()) * (self._probes.when > 0)).max(axis=0)
        return np.array([worst[self._sets == number].max() for number in range(self._sets[-1] + 1)])

    def _errors(self) -> Floats:
        return self._probes.positions(forward_kinematics(self.trial.motion())) - self._truth

    def _start(self, index: int, values: Floats, end_slopes: Mapping[int, Floats]) -> Spline:
        """Fits a channel's initial spline, and puts it in the trial."""
        rig = self._rig
        size = rig.motion.skeleton.radius * column_lengths(rig.motion.placement[0, :3, :3]).mean()
        min_prominence = NOTABLE * rig.unit_of(rig.channels[index]) / (self._probes.weights.min() * size)
        spline = Spline(values, end_slopes[index], min_prominence)
        self.trial.aim(index, values)
        self.trial.set(index, spline.fitted)
        return spline

    def _refine(self, splines: dict[int, Spline]) -> Steps[None]:
        for share in _unending_progress():
            yield share
            if not self._add_keys(splines, self._errors()):
                return

    def _fit_ancestors(
        self, splines: dict[int, Spline], compensation: Compensation
    ) -> Steps[dict[int, Floats]]:
        """Refines the legs' common ancestors, and returns the targets of the compensating channels."""
        true = {index: self._rig.channels[index].values for index in compensation.compensating}
        for share in _unending_progress():
            yield share
            for index, values in true.items():
                self.trial.set(index, values)
            targets = compensation.values(self.trial.motion())
            for index, values in targets.items():
                self.trial.set(index, values)
            errors = self._errors() / PELVIS_SHARE
            if not self._add_keys(splines, errors, is_direct=False):
                break
        # Where that still fails the ancestors are exact, so there is nothing to compensate for.
        fails = (self._probes.excess(errors) > 1).any(axis=1, keepdims=True)
        return {index: np.where(fails, true[index], values) for index, values in targets.items()}

    def _add_keys(self, splines: dict[int, Spline], errors: Floats, is_direct: bool = True) -> bool:
        """Adds a key at each error peak, on the channel that contributes most. Returns whether any was added.

        Unless the channels' effect `is_direct`, its direction says nothing, and the largest is taken.
        """
        excess = self._probes.excess(errors).T
        is_peak = (excess > 1) & (excess == ndimage.maximum_filter1d(excess, PEAK_WIDTH))
        probes, frames = np.divmod(np.flatnonzero(is_peak), len(errors))
        if not (len(frames) and splines):
            return False
        weights = self._probes.weights[probes] * self._probes.when[frames, probes, None]
        along = errors[frames, probes] * weights**2 / excess[probes, frames, None]
        points, blame = self._truth[frames, probes], np.zeros((len(splines), len(frames)))
        for row, index in zip(blame, splines, strict=True):
            mine = np.flatnonzero(self._descendant_probes[index][probes])
            effects = self.trial.effect(index, frames[mine], points[mine])
            row[mine] = dot(effects, along[mine]) if is_direct else length(effects)
        blamed, added = blame >= np.maximum(blame.max(axis=0), TINY), False
        for row, (index, spline) in zip(blamed, splines.items(), strict=True):
            if spline.refine(frames[row]):
                self.trial.set(index, spline.fitted)
                added = True
        return added


def _unending_progress() -> Iterator[float]:
    """Yields progress that approaches 1, as the number of rounds is unknown: usually a dozen or two."""
    return (1 - 0.88**number for number in count())
