"""Momentum's Gauss-Newton solver, each frame started from the one before."""

import itertools
import time
from typing import Any, NamedTuple

import numpy as np
from pymomentum import geometry, solver2
from scipy.spatial.transform import Rotation

from linkage import Linkage, Run
from surefoot.solvers.character import anatomy
from surefoot.solvers.jobs.markers.fitting import CAUCHY_SCALE, LIMIT_STIFFNESS
from surefoot.solvers.jobs.markers.take import Take
from surefoot.solvers.maths.vectors import Floats

CAUCHY = 0.0  # The shape of Momentum's general loss.
ITERATIONS = (1, 2, 4)
LEADS = (0.0, 0.7)
DAMPINGS = (3e-4, 1e-3, 3e-3)


class Tuning(NamedTuple):
    """`lead` is the share of the last frame's change that is added to the start of the next."""

    iterations: int
    lead: float
    damping: float


class Momentum:
    def __init__(self, linkage: Linkage, take: Take) -> None:
        # A joint of Momentum's always turns about Z, Y, X. Other orders come from turning its axes.
        axes = np.array([np.eye(3)[:, ["XYZ".index(axis) for axis in it[::-1]]] for it in linkage.orders])
        self._character, self._take = _character(linkage, axes), take
        body = linkage.body
        self._joints = body.marker_joints.astype(np.int32)
        self._offsets = np.einsum("mi,mij->mj", body.marker_offsets, axes[body.marker_joints]).astype(
            np.float32
        )
        self._start = linkage.poses[0].astype(np.float32)
        self._points = np.nan_to_num(take.points).astype(np.float32, order="C")
        self._weights = take.seen.astype(np.float32, order="C")

    def track(self, tuning: Tuning) -> Run:
        # The factors make its losses the same as Surefoot's.
        markers = solver2.PositionErrorFunction(
            self._character, alpha=CAUCHY, c=CAUCHY_SCALE, weight=2 * CAUCHY_SCALE**2
        )
        limits = solver2.LimitErrorFunction(self._character, weight=LIMIT_STIFFNESS / 10)
        function = solver2.SkeletonSolverFunction(self._character, [markers, limits])
        options = solver2.SubsetGaussNewtonSolverOptions()  # The fastest of its three Gauss-Newton solvers.
        options.min_iterations = options.max_iterations = tuning.iterations
        options.regularization, options.do_line_search = tuning.damping, False
        solver = solver2.SubsetGaussNewtonSolver(function, options)

        poses, lead = [self._start, self._start], tuning.lead
        start = time.process_time()
        for points, weights in zip(self._points, self._weights, strict=True):
            markers.clear_constraints()
            markers.add_constraints(self._joints, target=points, offset=self._offsets, weight=weights)
            poses.append(solver.solve(poses[-1] + lead * (poses[-1] - poses[-2]) if lead else poses[-1]))
        seconds = time.process_time() - start
        positions = geometry.model_parameters_to_positions(
            self._character, np.array(poses[2:]), self._joints, self._offsets
        )
        return Run(seconds, positions)

    def fastest_tuning(self, rms: float) -> Tuning:
        """The cheapest that comes within 1% of this RMS on this very take, or else the closest."""
        misses = {}
        for iterations, lead in itertools.product(ITERATIONS, LEADS):
            for damping in DAMPINGS:
                tuning = Tuning(iterations, lead, damping)
                misses[tuning] = np.nan_to_num(self.track(tuning).rms(self._take.points), nan=np.inf)
            if min(misses.values()) <= 1.01 * rms:
                break
        return min(misses, key=misses.__getitem__)


def _character(linkage: Linkage, axes: Floats) -> Any:
    joints = []
    for index, (name, parent) in enumerate(zip(anatomy.NAMES, anatomy.PARENTS, strict=True)):
        above = axes[parent] if parent >= 0 else np.eye(3)
        orientation = Rotation.from_matrix(above.T @ axes[index]).as_quat()
        joints.append(geometry.Joint(name, parent, orientation, linkage.body.joint_offsets[index] @ above))
    skeleton = geometry.Skeleton(joints)

    # A joint's channels are three of place, three of turn, and its scale.
    channels = np.zeros((len(joints), geometry.PARAMETERS_PER_JOINT, linkage.poses.shape[1]), np.float32)
    channels[0, :3, :3] = np.eye(3)
    limits = []
    for column, angle in enumerate(linkage.angles, start=3):
        channels[angle.joint, 5 - linkage.orders[angle.joint].index(angle.axis), column] = 1
        if angle.joint:
            limits.append(geometry.ParameterLimit.create_minmax(column, angle.lowest, angle.highest))
    names = linkage.names
    transform = geometry.ParameterTransform(names, skeleton, channels.reshape(-1, len(names)))
    return geometry.Character("performer", skeleton, transform).with_parameter_limits(limits)
