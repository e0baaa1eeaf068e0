"""Prepare Clip: true time at the scene's rate, real size, and no leading T-pose."""

import numpy as np
from bpy.props import BoolProperty, FloatProperty
from bpy.types import Object

from ..scene import results
from ..scene.armature import read_skeleton
from ..scene.clip import Clip, read_clip
from ..scene.contact_curves import read_contacts
from ..scene.context import current_scene, scene_fps
from ..scene.curves import Curves
from ..scene.cycles import repeats
from ..scene.digests import differing_curves
from ..scene.legs import keep_legs
from ..scene.prepare.retiming import Retiming, write_retimed
from ..scene.prepare.sizing import check_scalable, scale_character
from ..scene.reading import needs_stepping, read_own_channels
from ..scene.stored import record_of
from ..solvers.contacts import Contacts
from ..solvers.kinematics import forward_kinematics
from ..solvers.limb import limb_length
from ..solvers.motion import Motion
from ..solvers.prepare import resampling
from ..solvers.prepare.real_size import real_size
from ..solvers.timing import shots
from ..solvers.vectors import determinant
from .base import ArmatureOperator

JOB = "prepare_clip"
SAME_FRAME = 1e-3
UNKNOWN_RATE = "no steps show the capture rate, so the speed is unchanged: enter the rate to get true time"


class SUREFOOT_OT_prepare_clip(ArmatureOperator):
    """Resample to the scene's rate in true time, scale to real size and drop a leading T-pose"""

    bl_idname = f"surefoot.{JOB}"
    bl_label = "Prepare Clip"

    resample: BoolProperty(
        name="Resample", description="One key on each frame of the scene, at the true speed", default=True
    )
    capture_rate: FloatProperty(
        name="Capture Rate",
        description="The source's keys to a second, in Hz. At 0 it is the clip's own, stated or estimated",
        min=0,
        max=2000,
        step=100,
        options={"SKIP_SAVE"},
    )
    real_size: BoolProperty(
        name="Real Size", description="Scale the character, unless it has a human size already", default=True
    )
    leg_length: FloatProperty(
        name="Leg Length",
        description="The real length from hip to ankle, about half the height. At 0 the unit is guessed",
        min=0,
        unit="LENGTH",
        options={"SKIP_SAVE"},
    )
    drop_t_pose: BoolProperty(
        name="Drop T-Pose", description="Leave out a first frame that the body jumps away from", default=True
    )

    def run(self, obj: Object) -> None:
        previous = results.unedited_result(obj, JOB)
        # Edited contacts are on the result's own frames, so it is the result that is prepared again.
        previous = None if previous and results.has_own_contacts(previous) else previous
        with results.from_the_start(obj, previous):
            clip = read_clip(obj, self.capture_rate or record_of(results.assigned(obj)).capture_rate)
            keyed = read_own_channels(obj, read_skeleton(obj), clip.frames, clip.motion)
            retiming = self._retiming(obj, clip, keyed)
            poses = _retimed(obj, clip, keyed, retiming) if retiming else None
        factor, notes = self._sizing(obj, clip)
        notes = [*self._timing_notes(clip, retiming), *notes]
        summary = "; ".join(notes) or "the clip is prepared already"
        summary = summary[0].upper() + summary[1:]

        if retiming or previous or factor != 1:
            if factor != 1:
                lowest = np.quantile(forward_kinematics(clip.motion).heads[..., 2].min(axis=1), 0.05)
                scale_character(obj, factor, float(lowest))
            with results.new_result(obj, JOB, "prepared", previous) as draft:
                if retiming and poses:
                    write_retimed(obj, *poses, retiming)
                draft.rekeyed = differing_curves(results.assigned(obj), draft.record.source)
                rate = retiming.timing.rate if retiming else clip.motion.rate
                draft.record.capture_rate, draft.record.summary = rate if clip.rate_is_known else 0, summary
            keep_legs(obj, clip.legs)
        self.report({"WARNING"} if UNKNOWN_RATE in notes else {"INFO"}, summary)

    def _retiming(self, obj: Object, clip: Clip, keyed: Motion) -> Retiming | None:
        """None if the keys can stay as they are."""
        parts, old = shots(clip.motion, clip.legs), clip.frames
        parts = parts[1:] if self.drop_t_pose and parts[0].stop == 1 else parts
        rate = scene_fps() if self.resample else clip.motion.rate
        has_cycles = repeats(Curves(obj), old)
        is_cycle = parts[0].start == 0 and (has_cycles or resampling.ends_meet(keyed))
        timing = resampling.plan(parts, clip.motion.rate, rate, is_cycle)
        count = len(timing.places)
        new = round(old[0]) + np.arange(float(count)) if self.resample else old[:count]
        is_same = timing.step == 1 and count == len(old) and np.abs(new - old).max() < SAME_FRAME
        return None if is_same else Retiming(old, new, timing, has_cycles)

    def _timing_notes(self, clip: Clip, retiming: Retiming | None) -> list[str]:
        notes = []
        if retiming and self.resample:
            before = f"{len(retiming.old)} frames at {clip.motion.rate:.4g} Hz"
            notes.append(f"{before} → {len(retiming.new)} at {retiming.timing.rate:.4g} Hz")
        if retiming and retiming.timing.places[0]:
            notes.append("leading T-pose dropped")
        return [*notes, UNKNOWN_RATE] if self.resample and not clip.rate_is_known else notes

    def _sizing(self, obj: Object, clip: Clip) -> tuple[float, list[str]]:
        leg = limb_length(clip.motion.skeleton, forward_kinematics(clip.motion), clip.legs)
        scale = float(np.median(np.cbrt(np.abs(determinant(clip.motion.placement[:, :3, :3])))))
        metres = current_scene().unit_settings.scale_length
        factor, unit = real_size(leg, scale, metres, self.leg_length)
        if factor == 1 or not self.real_size:
            return 1, []
        check_scalable(obj)
        reason = f" from {unit}" if unit else ""
        return factor, [f"scaled by {factor:.4g}{reason}, to legs of {leg * factor * metres:.2f} m"]


def _retimed(obj: Object, clip: Clip, keyed: Motion, retiming: Retiming) -> tuple[Motion, Contacts | None]:
    """The channels of all bones and the contacts, on the new frames."""
    timing = retiming.timing
    motion = resampling.resampled_motion(keyed, timing)
    contacts = read_contacts(obj, results.assigned(obj), clip.frames)
    contacts = contacts and resampling.resampled_contacts(contacts, timing)
    names = clip.motion.skeleton.names
    # Where constraints shape the legs, keys on them would not hold a foot.
    if contacts and timing.step != 1 and not needs_stepping(obj, names):
        legs = motion.only(map(motion.skeleton.index, names))
        motion = motion.including(resampling.with_feet_kept(legs, clip.motion, clip.legs, contacts, timing))
    return motion, contacts


CLASSES = (SUREFOOT_OT_prepare_clip,)
