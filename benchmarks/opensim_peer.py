"""OpenSim's inverse kinematics, called as its tool calls it, but without the tool's files and reports."""

import time
from typing import Any

import numpy as np
import opensim

from linkage import Linkage, Run
from surefoot.solvers.character import anatomy
from surefoot.solvers.jobs.markers.take import Take
from surefoot.solvers.maths.vectors import Indices

ACCURACY = 1e-5  # The tool's default.


class OpenSim:
    def __init__(self, linkage: Linkage, take: Take, limited: bool) -> None:
        """It fits closer without limits, but is often faster with them. It has no robust loss."""
        opensim.Logger.removeFileSink()
        opensim.Logger.setLevelString("Error")
        self._linkage, self._take = linkage, take
        self._model = _model(linkage, take.labels, limited)
        self._state = self._model.initSystem()

    def track(self, stretches: Indices) -> Run:
        """`stretches` (count, length) are of frames in a row. Finding the first pose of each is not timed."""
        seconds, positions = 0.0, []
        for frames in stretches.tolist():
            solver = self._assembled(frames)
            for frame in frames:
                start = time.process_time()
                self._state.setTime(frame / self._take.rate)
                solver.track(self._state)
                seconds += time.process_time() - start
                self._model.realizePosition(self._state)
                markers = self._model.getMarkerSet()
                positions.append([marker.getLocationInGround(self._state).to_numpy() for marker in markers])
        return Run(seconds, np.array(positions))

    def _assembled(self, frames: list[int]) -> Any:
        table = opensim.TimeSeriesTableVec3()
        table.setColumnLabels(list(self._take.labels))
        for frame in frames:
            row = [opensim.Vec3(*point) for point in self._take.points[frame].tolist()]
            table.appendRow(frame / self._take.rate, opensim.RowVectorVec3(row))
        reference = opensim.MarkersReference(table, opensim.SetMarkerWeights())
        solver = opensim.InverseKinematicsSolver(
            self._model, reference, opensim.SimTKArrayCoordinateReference()
        )
        solver.setAccuracy(ACCURACY)
        for name, value in zip(self._linkage.names, self._linkage.poses[frames[0]].tolist(), strict=True):
            self._model.getCoordinateSet().get(name).setValue(self._state, value, False)
        self._state.setTime(frames[0] / self._take.rate)
        solver.assemble(self._state)
        return solver


def _model(linkage: Linkage, labels: tuple[str, ...], limited: bool) -> Any:
    model, body, none = opensim.Model(), linkage.body, opensim.Vec3(0)
    segments = {-1: model.getGround()}
    for index in sorted({angle.joint for angle in linkage.angles}):  # It crashes on a joint without DOFs.
        name, above = anatomy.NAMES[index], segments[anatomy.PARENTS[index]]
        offset, axes = opensim.Vec3(*body.joint_offsets[index].tolist()), _axes(linkage, index)
        segments[index] = segment = opensim.Body(name, 1, none, opensim.Inertia(1))
        model.addBody(segment)
        model.addJoint(opensim.CustomJoint(f"to_{name}", above, offset, none, segment, none, none, axes))
    for label, joint, position in zip(labels, body.marker_joints, body.marker_offsets.tolist(), strict=True):
        model.addMarker(opensim.Marker(label, segments[joint], opensim.Vec3(*position)))
    model.finalizeConnections()
    for angle in linkage.angles[3:] if limited else ():
        coordinate = model.updCoordinateSet().get(angle.name)
        coordinate.setRangeMin(angle.lowest)
        coordinate.setRangeMax(angle.highest)
        coordinate.setDefaultClamped(True)
    return model


def _axes(linkage: Linkage, joint: int) -> Any:
    """Three to turn about, in order, and three to move along. Those without a coordinate stay still."""
    axes = opensim.SpatialTransform()
    free = {angle.axis: angle.name for angle in linkage.angles if angle.joint == joint}
    names = [*(free.get(axis) for axis in linkage.orders[joint]), *("xyz" if joint == 0 else [None] * 3)]
    for index, (direction, name) in enumerate(zip(linkage.orders[joint] + "XYZ", names, strict=True)):
        axis = axes.updTransformAxis(index)
        axis.setAxis(opensim.Vec3(*(float(direction == each) for each in "XYZ")))
        if name:
            axis.setCoordinateNames(opensim.ArrayStr(name, 1))
            axis.set_function(opensim.LinearFunction(1, 0))
    return axes
