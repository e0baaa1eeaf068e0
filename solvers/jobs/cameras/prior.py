"""How a calibration errs, as a prior on each camera's change that is learnt from the rig itself.

A camera that was knocked has turned about its own centre. One that was calibrated from a small target has
orbited about that, and still aims at it. Either may be shifted too. Each such error has Student's t
distribution, whose scale is common to the rig (empirical Bayes, by MacKay's updates).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...maths.vectors import TINY, Floats
from .camera import Camera

DEGREES_OF_FREEDOM = 3
FIRST_VARIANCE = 30.0  # A rough calibration's, from which they are learnt.


class PosePrior(NamedTuple):
    """The `shapes` (cameras, kinds, 6, 6) of the errors' covariances, and `variances` (cameras, kinds).

    A change is a rotation vector in the camera's axes and a shift, in units of a sound camera's errors.
    """

    shapes: Floats
    variances: Floats

    @classmethod
    def about(cls, cameras: Sequence[Camera], arms: Floats) -> "PosePrior":
        """`arms` (cameras, 3) are from the subject to the cameras, in units of shift times those of turn."""
        rotations, bases = np.array([it.rotation for it in cameras]), np.zeros((len(arms), 3, 6, 3))
        bases[:, 0, :3] = bases[:, 1, 3:] = np.eye(3)
        bases[:, 2] = np.concatenate([-rotations, np.cross(arms[:, None], np.eye(3))], axis=1)
        return cls(bases @ bases.swapaxes(2, 3), np.full((len(arms), 3), FIRST_VARIANCE))

    @property
    def precisions(self) -> Floats:
        """(cameras, 6, 6)."""
        return np.linalg.inv((self.variances[..., None, None] * self.shapes).sum(axis=1))

    def updated(self, changes: Floats, covariances: Floats) -> "PosePrior":
        """For the posterior's `changes` (cameras, 6) and `covariances` (cameras, 6, 6)."""
        precisions = self.precisions
        pulls = (precisions @ changes[..., None])[..., 0]
        gains = precisions - precisions @ covariances @ precisions
        # Each error's squared size, and how many of its three dimensions the images determine.
        squares = self.variances**2 * np.einsum("ci,ckij,cj->ck", pulls, self.shapes, pulls)
        counts = self.variances * np.einsum("ckij,cji->ck", self.shapes, gains)
        common = 1 / (1 / self.variances).mean(axis=0)
        weights = (DEGREES_OF_FREEDOM + counts) / (DEGREES_OF_FREEDOM + squares / common)
        sums, known = (weights * squares).sum(axis=0), counts.sum(axis=0)
        # The kinds are alike until the images tell them apart.
        pooled = sums.sum() / max(known.sum(), TINY)
        common = np.maximum((sums + DEGREES_OF_FREEDOM * pooled) / (known + DEGREES_OF_FREEDOM), 1)
        return self._replace(
            variances=(DEGREES_OF_FREEDOM * common + squares) / (DEGREES_OF_FREEDOM + counts)
        )
