"""Denoise: removes jitter and spikes from an action's keys, and keeps planted feet in place."""

import math
from dataclasses import replace

from bpy.props import BoolProperty, FloatProperty
from bpy.types import Action, Object, UILayout

from ..scene.clip.clips import Clip, read_clip, write_clip
from ..scene.clip.keyed import KeyedClip, read_keyed_clip
from ..scene.clip.rekeying import rekey_motion, rekey_placement
from ..scene.fcurves.contact_curves import read_contacts, write_contacts
from ..scene.fcurves.cycles import repeats
from ..scene.results import results
from ..scene.rig.armature import selected_bones
from ..scene.rig.character import body_of
from ..scene.rig.controls import write_limbs
from ..scene.rig.skins import read_skin
from ..solvers.contacts import Contacts
from ..solvers.contacts.comparison import compare, left_out
from ..solvers.contacts.detect import detect_contacts
from ..solvers.contacts.metrics import ContactGeometry
from ..solvers.errors import RigError
from ..solvers.jobs import denoise
from ..solvers.jobs.denoise.channels import MIN_FRAMES
from ..solvers.maths.vectors import Floats
from .framework.frame_range import FrameRangeOperator
from .framework.measures import describe, stretches
from .framework.panel import draw_props
from .framework.words import counted

JOB = "denoise"
DEFAULTS = denoise.DenoiseSettings()


class SUREFOOT_OT_denoise(FrameRangeOperator):
    """Remove jitter and spikes, in a new action. Fast motion stays sharp, and planted feet stay planted"""

    bl_idname = f"surefoot.{JOB}"
    bl_label = "Denoise"

    strength: FloatProperty(
        name="Strength",
        description="1 removes the noise that is found. Less removes that share of it; more smooths harder",
        default=DEFAULTS.strength,
        min=0,
        soft_max=4,
        max=100,
    )
    only_selected: BoolProperty(
        name="Selected Bones Only",
        description="Denoise only the bones that are selected in Pose Mode",
        options={"SKIP_SAVE"},
    )

    def draw_settings(self, layout: UILayout) -> None:
        draw_props(layout, self, "strength", "only_selected")

    def run(self, obj: Object) -> None:
        bones = selected_bones(obj) if self.only_selected else None
        if bones is not None and not bones:
            raise RigError("No bone is selected: select some in Pose Mode, or turn Selected Bones Only off")
        previous = self.previous_result(obj, JOB)
        with results.from_the_start(obj, previous) as start:
            clip = read_keyed_clip(obj, start.rate, MIN_FRAMES)
            noisy = read_clip(obj, start.rate, to_rekey=True) if body_of(obj)[0] else None
        contacts = read_contacts(obj, start.with_contacts, clip.frames)

        placement = clip.keys_placement and bones is None
        span = _open_span(clip, self.span(clip.frames))
        settings = denoise.DenoiseSettings(self.strength, span, bones, placement)
        skin, is_loose = read_skin(obj), clip.driven_legs and not noisy
        done, verdict = denoise.denoise_clip(
            clip.motion, clip.character, contacts, settings, bool(start.rate), skin
        )

        def write(
            done: denoise.Denoised, replaced: Action | None, left: list[range]
        ) -> denoise.Verdict | None:
            judged = verdict
            with results.new_result(obj, JOB, "denoised", replaced, self.frame_range()) as draft:
                curves = rekey_motion(obj, clip.motion, done.motion, clip.frames, clip.curves)
                rekey_placement(obj, curves, clip.own_transform, clip.motion.placement, done.motion.placement)
                if noisy and done.channels:  # This rewrites or replaces some of `curves`.
                    judged = _hold_by_controls(obj, noisy, contacts, settings, left)
                else:
                    draft.rekeyed, draft.keys_of = curves.written, curves.keys_of
                if start.edited and contacts:
                    write_contacts(obj, contacts, clip.frames)
                draft.record.summary = _summary(done, judged, clip.frames, is_loose)
            return judged

        if done.channels or previous:
            verdict = write(done, previous, [])
        if noisy and verdict and (left := [harm.frames for harm in verdict.comparison.harms]):
            # What controls make of their keys shows only once those are written.
            done = replace(denoise.spared(done, left), motion=left_out(clip.motion, done.motion, left))
            verdict = write(done, results.assigned(obj), left)
        has_fault = (done.channels and is_loose) or (verdict and verdict.comparison.harms)
        self.tell(_summary(done, verdict, clip.frames, is_loose), is_warning=bool(has_fault))


def _open_span(clip: KeyedClip, span: range | None) -> range | None:
    """The poses to denoise: `span`, without the first and last of a cycle, which must stay equal."""
    if not repeats(clip.curves, clip.frames):
        return span
    span = span or range(len(clip.frames))
    return range(max(span.start, 1), min(span.stop, len(clip.frames) - 1))


def _hold_by_controls(
    obj: Object, noisy: Clip, contacts: Contacts | None, settings: denoise.DenoiseSettings, left: list[range]
) -> denoise.Verdict:
    """Rekeys a control rig's limbs to hold its planted feet, and measures the result against `noisy`.

    The clip is read again, since only Blender can tell where the denoised controls have put the feet. The
    `left` frames keep their noisy pose.
    """
    clip = read_clip(obj, noisy.motion.rate)
    contacts = contacts or detect_contacts(clip.motion, clip.legs)
    held = denoise.keep_planted(noisy.motion, clip.motion, clip.legs, contacts, settings)
    if left:
        held = replace(held, motion=left_out(noisy.motion, held.motion, left))
    if settings.bones is None:  # The arms too, so that their FK and IK controls match again.
        write_clip(obj, clip, held.motion, settings.span)
    elif held.borrowed and clip.controls:
        ends = [held.motion.skeleton.index(leg.bones[-1]) for leg in clip.legs if leg.name in held.borrowed]
        write_limbs(obj, clip.controls.mechanism, held.motion.only(ends), clip.frames, settings.span)
    geometry = ContactGeometry.fitted(held.motion, clip.character, read_skin(obj))
    return denoise.Verdict(compare(noisy.motion, held.motion, geometry), left, held.borrowed)


def _summary(done: denoise.Denoised, verdict: denoise.Verdict | None, frames: Floats, is_loose: bool) -> str:
    if not done.channels:
        return "No jitter or spikes were found, so there is nothing to fix"
    removed = [f"{math.degrees(done.jitter):.2f}° of jitter"] if math.degrees(done.jitter) >= 0.005 else []
    removed += [counted(done.spikes, "spike")] if done.spikes else []
    figures = f": {' and '.join(removed)} removed" if removed else ""
    remarks = [f"{counted(done.channels, 'channel')} denoised{figures}"]
    remarks += describe(verdict.comparison, frames) if verdict else []
    if verdict and verdict.left:
        remarks.append(f"{stretches(verdict.left, frames)} left out, where smoothing would do harm")
    if verdict and verdict.borrowed:
        remarks.append(f"unselected bones of {counted(len(verdict.borrowed), 'leg')} turned to hold the feet")
    if is_loose:
        remarks.append("feet that constraints move were not held")
    return "; ".join(remarks)
