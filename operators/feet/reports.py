"""The one line in which Detect Contacts and Clean Feet say what they did, with its report level."""

from typing import Any

from ...scene.clip import Clip
from ...solvers import signals
from ...solvers.contacts import Contacts
from ...solvers.feet import Cleanup
from ...solvers.feet.detect import up_direction
from ..base import counted, millimetres

Report = tuple[set[Any], str]
NO_SLIDE, NOTABLE_ROOT_CHANGE = 0.0005, 0.1  # metres at human size


def detected(contacts: Contacts, clip: Clip) -> Report:
    plants = sum(len(signals.spans(contacts.of(leg.name))) for leg in clip.legs)
    return (
        _report([f"{counted(plants, 'plant')} found"], [], clip)
        if plants
        else _report([], [no_plants(clip)], clip)
    )


def cleaned(cleanup: Cleanup, clip: Clip) -> Report:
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
        "the clip is in place, so its feet move with the ground": cleanup.in_place,
    }
    warnings = {
        f"{missed} out of reach": missed > 0,
        "its last pose no longer meets its first": cleanup.opens_loop,
    }
    return _report(_that_apply(facts), _that_apply(warnings), clip)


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
