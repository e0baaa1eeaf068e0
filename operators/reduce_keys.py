"""Reduce Keys: replaces dense keys by few Bézier keys, within a tolerance in the world."""

from bpy.props import FloatProperty
from bpy.types import Action, Object

from ..scene.clip.clips import read_clip
from ..scene.clip.keyed import KeyedClip, read_keyed_clip
from ..scene.fcurves.contact_curves import read_contacts, write_contacts
from ..scene.fcurves.curves import Curves
from ..scene.fcurves.frames import frame_step, sample_frames
from ..scene.jobs.reduction import count_keys, deforming_bones, measuring, read_rig, write_keys
from ..scene.results import results
from ..scene.rig import influences
from ..scene.stored import record_of
from ..solvers.animation import HUMAN_LEG, limb_length
from ..solvers.contacts.detect import detect_contacts
from ..solvers.contacts.sole_fitting import fit_soles
from ..solvers.contacts.soles import MIN_FRAMES
from ..solvers.jobs import reduction
from ..solvers.jobs.reduction.probes import PLANTED_ERROR, size_without_legs
from ..solvers.progress import Steps
from .framework.base import ArmatureOperator
from .framework.selection import ArmatureJob
from .framework.slow import SlowOperator
from .framework.words import millimetres

JOB = "reduce_keys"
DEFAULTS = reduction.ReductionSettings()


class SUREFOOT_OT_reduce_keys(ArmatureJob, SlowOperator):
    """Replace the keys by few Bézier keys, in a new action. Planted feet stay within 1 mm"""

    bl_idname = f"surefoot.{JOB}"
    bl_label = "Reduce Keys"
    bl_options = ArmatureOperator.bl_options  # The redo panel is where a tolerance is tried.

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

    def steps(self, obj: Object) -> Steps[None]:
        settings = reduction.ReductionSettings(self.tolerance / 1000)
        previous, pace = results.unedited_result(obj, JOB), _pace(obj)
        with results.from_the_start(obj, previous) as start:
            stated_rate = pace / _step(obj)
            clip = read_keyed_clip(obj, stated_rate, MIN_FRAMES, every_bone=True)
            keyed = read_rig(obj, clip)
            size, feet = _read_feet(obj, clip, stated_rate, start.with_contacts)
            is_driven = influences.driven_bones(obj) or influences.is_held(obj)
        if is_driven:
            bones = deforming_bones(obj, clip.motion.skeleton)
            probes = [reduction.body_probes(clip.motion, bones, size, settings), *feet]
            measure = measuring(obj, previous, clip, keyed.paths, probes)
            done = yield from reduction.reduce_controls(keyed.rig, probes, measure, size, settings)
        else:
            done = yield from reduction.reduce_skeleton(keyed.rig, clip.legs, feet, size, settings)

        errors, before = [error * HUMAN_LEG / size for error in done.errors], count_keys(clip.curves)
        summary = f"There is nothing to reduce: the {before:,} keys are as few as this tolerance allows"
        if any(done.keys) or previous:
            contacts = read_contacts(obj, start.edited, clip.frames) if start.edited else None
            with results.new_result(obj, JOB, "reduced", previous) as draft:
                draft.rekeyed = write_keys(obj, keyed.paths, done.keys, clip.frames)
                if contacts:
                    write_contacts(obj, contacts, clip.frames)
                summary = draft.record.summary = _summary(before, count_keys(Curves(obj)), errors)
                draft.record.capture_rate = pace / _step(obj)
        if errors[0] > settings.tolerance or max(errors[1:], default=0) > PLANTED_ERROR:
            self.tell(f"{summary}; the rig magnifies errors, so try a smaller tolerance", is_warning=True)
        else:
            self.tell(summary)


def _pace(obj: Object) -> float:
    """The stated capture rate in the scene's frames a second, or 0.

    The rate itself counts samples, and keys that lay between frames may be sampled more coarsely once few.
    """
    action = results.current_action(obj)
    return float(record_of(action).capture_rate * _step(obj, action))


def _step(obj: Object, action: Action | None = None) -> float:
    """The frames from one pose to the next, in an action or else the assigned one."""
    return frame_step(sample_frames(Curves(obj, action)))


def _read_feet(
    obj: Object, clip: KeyedClip, stated_rate: float, with_contacts: Action
) -> tuple[float, list[reduction.Probes]]:
    """The length of the legs in the world, and the probes of their plants, if there are any."""
    if not (clip.legs or clip.driven_legs):
        return size_without_legs(clip.motion), []
    shown = read_clip(obj, stated_rate)
    motion, legs = shown.motion, shown.legs
    soles = fit_soles(motion, legs)
    contacts = read_contacts(obj, with_contacts, clip.frames) or detect_contacts(motion, legs, soles=soles)
    size = limb_length(motion, legs)
    feet = reduction.foot_probes(clip.motion.skeleton, soles, contacts, size)
    return size, [feet] if feet.when.any() else []


def _summary(before: int, after: int, errors: list[float]) -> str:
    feet = f", and {millimetres(errors[1])} at planted feet" if len(errors) > 1 else ""
    return f"{before:,} keys -> {after:,}, worst error {millimetres(errors[0])}{feet}"
