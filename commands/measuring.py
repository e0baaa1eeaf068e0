"""The figures of a report, from the armature or the take in the scene."""

from contextlib import suppress

import numpy as np
from bpy.types import Object

from ..scene.clip.analysis import read_analysed_clip
from ..scene.clip.clips import Clip
from ..scene.fcurves.curves import Curves
from ..scene.jobs.markers.fits import read_fit
from ..scene.jobs.markers.takes import read_take
from ..scene.jobs.physics.subjects import read_subject
from ..scene.stored import record_of
from ..solvers.animation.capture_rate import estimate_rate
from ..solvers.contacts.metrics import joint_jitter, measure
from ..solvers.errors import SurefootError
from ..solvers.jobs.physics import PhysicsSettings, find_faults, find_support
from ..solvers.maths.vectors import Floats
from .command import Measures, Outcome

MAX_POINTS = 120  # Of a curve, so that a report's size does not depend on the clips' lengths.
MAX_FAULTS_NAMED = 3


def measure_input(outcome: Outcome, obj: Object, floor: float | None = None, is_level: bool = False) -> None:
    """Measures the input into `outcome.before`. Errors are ignored, since the job may succeed anyway."""
    with suppress(SurefootError):
        outcome.before = measure_clip(Outcome(), obj, floor, is_level=is_level)


def measure_output(outcome: Outcome, obj: Object, floor: float | None = None, is_level: bool = False) -> None:
    try:
        outcome.after = measure_clip(outcome, obj, floor, is_level=is_level)
    except SurefootError as error:
        outcome.warnings.append(f"The result could not be measured. {error}")


def measure_take(outcome: Outcome, take: Object, solved: Object) -> None:
    """Measures a take: its markers as imported, and then as repaired with the solved armature."""
    fit = read_fit(take)
    assert fit is not None
    outcome.before = _measures({"gaps": 100 * (1 - read_take(take).only(fit.labels).seen.mean())})
    measure_output(outcome, solved)
    figures = {"gaps": 100 * np.isnan(fit.observed[..., 0]).mean(), "marker_error": 1000 * float(fit.rms())}
    outcome.after = _measures(figures | outcome.after.figures, "marker_error", fit.rms(axis=1))


def measure_clip(
    outcome: Outcome,
    obj: Object,
    floor: float | None,
    physics: PhysicsSettings | None = None,
    is_level: bool = False,
) -> Measures:
    """Measures the assigned action with the shared metrics. Remarks go to `outcome`."""
    action, physics = Curves(obj).action, physics or PhysicsSettings()
    rate = record_of(action).capture_rate
    clip, analysis = read_analysed_clip(obj, rate)
    flaws, figures, body = measure(analysis.motion, analysis.geometry, floor, is_level), {}, analysis.motion
    if flaws.stays:
        figures["slide"] = 1000 * flaws.slide
    else:
        outcome.notes.append("Nothing is ever seen to stand, so there is no slide to measure")
    if np.isfinite(flaws.floors).any():
        figures["penetration"] = 1000 * flaws.penetration
    try:
        _, subject, _ = read_subject(obj, action, clip.motion.rate, physics.mass, physics.leg_length)
        faults, body = find_faults(subject, find_support(subject), physics.friction), subject.motion
        figures["faults"] = len(faults)
        outcome.notes += [f"Frame {clip.frames[it.worst]:.0f}: {it}" for it in faults[:MAX_FAULTS_NAMED]]
    except SurefootError as error:
        outcome.notes.append(f"The physics was not checked. {error}")
    if (jitter := joint_jitter(body, analysis.legs)) is not None:
        figures["jitter"] = 1000 * jitter
    outcome.frames, outcome.rate = len(clip.frames), clip.played_rate
    outcome.notes += _about_the_rate(clip, bool(rate))
    return _measures(figures, "slide", flaws.slides) if flaws.stays else _measures(figures)


def _about_the_rate(clip: Clip, is_stated: bool) -> list[str]:
    """A note if the steps contradict the file's rate. A rate that the user gave is not questioned."""
    is_files = abs(clip.motion.rate / clip.played_rate - 1) <= 0.01
    steps = (estimate_rate(clip.motion, clip.legs) if is_files else None) if is_stated else clip.motion.rate
    if steps and abs(steps / clip.played_rate - 1) > 0.01:
        return [f"Its steps fit {steps:.4g} Hz, but the file plays at {clip.played_rate:.4g}"]
    return []


def _measures(figures: dict[str, float], plotted: str = "", metres: Floats | None = None) -> Measures:
    parts = [] if metres is None else np.array_split(metres, min(len(metres), MAX_POINTS))
    curve = [round(1000 * float(part.max()), 1) for part in parts]
    return Measures({name: round(float(value), 2) for name, value in figures.items()}, plotted, curve)
