"""The one line in which Detect Contacts, Clean Feet and Add Travel say what they did, with its level."""

from collections.abc import Sequence
from typing import Any

from ...scene.clip import Clip
from ...solvers import signals
from ...solvers.contacts import Contacts
from ...solvers.contacts.treadmill import is_even
from ...solvers.feet import Cleanup, Floor, Settings
from ...solvers.feet.cases import Case
from ...solvers.limb import HUMAN_LEG, limb_length, up_direction
from ...solvers.vectors import length
from ..words import counted, millimetres

Report = tuple[set[Any], str]
NO_SLIDE, NOTABLE_ROOT_CHANGE = 0.0005, 0.1  # metres at human size


def detected(contacts: Contacts, clip: Clip) -> Report:
    stays = [*(contacts.of(leg.name) for leg in clip.legs), *(contacts.of(*it.point) for it in clip.spots)]
    plants = sum(len(signals.spans(planted)) for planted in stays)
    return (
        _report([f"{counted(plants, 'plant')} found"], [], clip)
        if plants
        else _report([], [no_plants(clip)], clip)
    )


def cleaned(cleanup: Cleanup, clip: Clip, remarks: Sequence[str]) -> Report:
    plants = cleanup.plants
    if not plants:
        return _report([], [no_plants(clip)], clip)
    before, after = max(plant.slide_before for plant in plants), max(plant.slide_after for plant in plants)
    locked, missed = sum(plant.holds for plant in plants), sum(plant.miss > 0 for plant in plants)
    partial = len(plants) - locked - missed
    facts = {
        f"{counted(locked, 'plant')} locked, worst slide {millimetres(before)} -> {millimetres(after)}": True,
        "there was no slide to fix": before < NO_SLIDE,
        f"{partial} only eased, by the strength or at an end of the frame range": partial > 0,
        f"root moved by up to {millimetres(cleanup.root_change)}": cleanup.root_change > NOTABLE_ROOT_CHANGE,
    }
    warnings = {
        f"{missed} out of reach": missed > 0,
        "its last pose no longer meets its first": cleanup.opens_loop,
    }
    return _report([*_that_apply(facts), *remarks], _that_apply(warnings), clip)


def recognised(cleanup: Cleanup, clip: Clip, case: Case, settings: Settings) -> list[str]:
    """What was special about the clip."""
    idle = [leg.name for leg in clip.legs if all(plant.limb != leg.name for plant in cleanup.plants)]
    spots = sorted({plant.limb for plant in cleanup.plants if not plant.is_foot})
    height = (
        f", on Z = {settings.floor_height:.3g}"
        if settings.floor is Floor.HEIGHT and not settings.ground
        else ""
    )
    return _that_apply(
        {
            f"{len(clip.legs)} legs": len(clip.legs) > 2,
            f"the clip is in place, on a belt {_pace(cleanup, clip)}": cleanup.in_place,
            "the clip is in place, and its feet suit the travel that was taken out": case.has_its_travel,
            "it is a cycle, and still loops": settings.period is not None,
            f"it is carried along, over frames {clip.frames[0]:g} to {clip.frames[-1]:g}": case.is_carried,
            f"soles taken from the skin{height}": case.has_skin,
            f"never planted: {', '.join(idle)}": bool(idle) and len(clip.legs) > 2,
            "feet put on the ground mesh": settings.ground is not None,
            f"also held: {', '.join(spots)}": bool(spots),
        }
    )


def travelled(cleanup: Cleanup, clip: Clip) -> Report:
    if not cleanup.in_place:
        return {"INFO"}, "The clip does not walk in place, so there is no travel to add"
    return cleaned(cleanup, clip, [f"travel added {_pace(cleanup, clip)}"])


def _pace(cleanup: Cleanup, clip: Clip) -> str:
    """In metres a second of the performance, at human size."""
    if cleanup.belt is None:
        return ""
    size = limb_length(clip.motion, clip.legs)
    speed = f"{length(cleanup.belt).mean() * HUMAN_LEG / size:.2f} m/s"
    return f"at {speed}" if is_even(cleanup.belt) else f"at about {speed}, with its turns and changes of pace"


def no_plants(clip: Clip) -> str:
    if up_direction(clip.motion, clip.legs)[2] == 0:
        return "No plants, since the figure lies on its side: rotate it, or import it with another up axis"
    return "No plants, so nothing to fix: if a foot is down, use Detect Contacts and then Plant"


def _that_apply(remarks: dict[str, bool]) -> list[str]:
    return [remark for remark, applies in remarks.items() if applies]


def _report(facts: list[str], warnings: list[str], clip: Clip) -> Report:
    remarks, rate = facts + warnings, f"{clip.motion.rate:.4g} Hz"
    if not clip.rate_is_known:
        remarks.append(f"no steps show the capture rate, so {rate} was assumed")
    elif abs(clip.motion.rate / clip.played_rate - 1) > 0.01:
        remarks.append(f"taken as {rate}")
    return {"WARNING" if warnings or not clip.rate_is_known else "INFO"}, "; ".join(remarks)
