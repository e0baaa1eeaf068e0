"""The assigned action as a body with mass, in true time and at its real size."""

from bpy.types import Action, Object

from ....solvers.contacts import Contacts
from ....solvers.errors import ClipError
from ....solvers.jobs.footskate import find_contacts
from ....solvers.jobs.physics import Subject, fit_body, massive_bones, subject_of
from ...clip.analysis import read_analysed_clip
from ...clip.clips import Clip
from ...clip.sizing import measure_size
from ...fcurves.contact_curves import read_contacts
from ...rig.character import read_rigged


def read_subject(
    obj: Object, with_contacts: Action, rate: float, mass: float, leg_length: float, to_rekey: bool = False
) -> tuple[Clip, Subject, Contacts]:
    """Reads the clip, its physical body and its contacts: those of `with_contacts`, or else detected."""
    _, skeleton, character = read_rigged(obj)
    clip, analysis = read_analysed_clip(obj, rate, to_rekey, with_bones=massive_bones(skeleton, character))
    leg, sizing = measure_size(clip)
    body = fit_body(
        analysis.motion, analysis.soles, character, mass, metres=(leg_length or sizing.performer_leg) / leg
    )
    contacts = find_contacts(analysis, read_contacts(obj, with_contacts, clip.frames))
    if not contacts.planted.any() and find_contacts(analysis).planted.any():
        raise ClipError("Nothing is ever planted, so no ground is known: detect or plant contacts under Feet")
    return clip, subject_of(analysis, contacts, body, character), contacts
