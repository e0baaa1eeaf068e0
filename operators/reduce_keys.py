"""Reduce Keys."""

from collections.abc import Iterator

import numpy as np
from bpy.props import FloatProperty
from bpy.types import Action, Object

from ..scene import influences, results, trials
from ..scene.clip import read_clip
from ..scene.contact_curves import read_contacts, write_contacts
from ..scene.curves import Curves
from ..scene.keyed import KeyedClip, read_keyed_clip
from ..scene.sparse_keys import KeyedRig, count_keys, read_rig, write_keys
from ..scene.stored import record_of
from ..solvers import reduction
from ..solvers.errors import ClipError
from ..solvers.feet import detect_contacts
from ..solvers.feet.soles import FEWEST_FRAMES, HUMAN_LEG, fit_soles
from ..solvers.kinematics import forward_kinematics
from ..solvers.limb import limb_length
from ..solvers.reduction.feedback import reduce_controls
from ..solvers.reduction.probes import PLANTED_ERROR, side_probes, size_without_legs
from ..solvers.vectors import Floats
from .base import ArmatureOperator, millimetres

JOB = "reduce_keys"
DEFAULTS = reduction.Settings()


class SUREFOOT_OT_reduce_keys(ArmatureOperator):
    """Replace the keys by few Bézier keys, in a new action. Planted feet stay within 1 mm"""

    bl_idname = f"surefoot.{JOB}"
    bl_label = "Reduce Keys"

    tolerance: FloatProperty(
        name="Tolerance (mm)",
        description="How far a joint may stray in the world, in millimetres on a leg of 0.85 m",
        default=1000 * DEFAULTS.tolerance,
        min=0.1,
        soft_max=50,
        max=1000,
        step=50,
        precision=1,
    )

    def run(self, obj: Object) -> None:
        settings, previous = reduction.Settings(self.tolerance / 1000), results.unedited_result(obj, JOB)
        stated_rate = record_of(results.action_in_hand(obj)).capture_rate
        edited = previous if previous and results.has_own_contacts(previous) else None
        with results.from_the_start(obj, previous):
            clip = read_keyed_clip(obj, stated_rate, every_bone=True)
            if len(clip.frames) < FEWEST_FRAMES:
                name = clip.curves.action.name
                raise ClipError(f'"{name}" is too short: use a clip of {FEWEST_FRAMES} frames or more')
            keyed = read_rig(obj, clip)
            size, feet = _read_feet(obj, clip, stated_rate, edited or clip.curves.action)
            reduce = (
                _through_constraints if influences.driven_bones(obj) or influences.is_held(obj) else _directly
            )
            done = reduce(obj, clip, keyed, feet, size, settings)

        errors = [error * HUMAN_LEG / size for error in done.errors[: 1 + len(feet)]]
        before = count_keys(clip.curves)
        summary = f"There is nothing to reduce: the {before:,} keys are as few as this tolerance allows"
        if any(done.keys) or previous:
            contacts = read_contacts(obj, edited, clip.frames) if edited else None
            with results.new_result(obj, JOB, "reduced", previous) as draft:
                draft.rekeyed = write_keys(obj, keyed.paths, done.keys, clip.frames)
                if contacts:
                    write_contacts(obj, contacts, clip.frames)
                summary = draft.record.summary = _summary(before, count_keys(Curves(obj)), errors)
        if errors[0] > settings.tolerance or max(errors[1:], default=0) > PLANTED_ERROR:
            self.report({"WARNING"}, f"{summary}; the rig magnifies errors, so try a smaller tolerance")
        else:
            self.report({"INFO"}, summary)


def _read_feet(
    obj: Object, clip: KeyedClip, stated_rate: float, with_contacts: Action
) -> tuple[float, list[reduction.Probes]]:
    """The length of the legs in the world, and the probes of their plants, if there are any."""
    if not (clip.legs or clip.driven_legs):
        return size_without_legs(clip.motion), []
    shown = read_clip(obj, stated_rate)
    motion, legs = shown.motion, shown.legs
    contacts = read_contacts(obj, with_contacts, clip.frames) or detect_contacts(motion, legs)
    size = limb_length(motion.skeleton, forward_kinematics(motion), legs)
    feet = reduction.foot_probes(clip.motion.skeleton, fit_soles(motion, legs), contacts, size)
    return size, [feet] if feet.when.any() else []


def _directly(
    _obj: Object,
    clip: KeyedClip,
    keyed: KeyedRig,
    feet: list[reduction.Probes],
    size: float,
    settings: reduction.Settings,
) -> reduction.Reduction:
    bones = range(len(clip.motion.skeleton))
    body = reduction.body_probes(clip.motion, bones, size, settings)
    sides = side_probes(clip.motion, bones, size, settings, np.zeros(len(bones)))
    return reduction.reduce_keys(keyed.rig, [body, *feet, sides], clip.legs)


def _through_constraints(
    obj: Object,
    clip: KeyedClip,
    keyed: KeyedRig,
    feet: list[reduction.Probes],
    size: float,
    settings: reduction.Settings,
) -> reduction.Reduction:
    skeleton = clip.motion.skeleton
    probes = [
        reduction.body_probes(clip.motion, trials.deforming_bones(obj, skeleton), size, settings),
        *feet,
    ]
    truth = [places for _, places in trials.evaluate_probes(obj, skeleton, probes, clip.frames)]

    def measure(keys: list[reduction.Keys | None]) -> Iterator[tuple[slice, list[Floats]]]:
        with trials.trial_action(obj):
            write_keys(obj, keyed.paths, keys, clip.frames)
            batches = trials.evaluate_probes(obj, skeleton, probes, clip.frames)
            for (frames, places), true in zip(batches, truth, strict=True):
                yield frames, [new - old for new, old in zip(places, true, strict=True)]

    return reduce_controls(keyed.rig, probes, trials.read_influence(obj, skeleton), measure, size, settings)


def _summary(before: int, after: int, errors: list[float]) -> str:
    feet = f", and {millimetres(errors[1])} at planted feet" if len(errors) > 1 else ""
    return f"{before:,} keys -> {after:,}, worst error {millimetres(errors[0])}{feet}"


CLASSES = (SUREFOOT_OT_reduce_keys,)
