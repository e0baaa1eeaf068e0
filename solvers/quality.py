"""The flaws that show in a clip: slide, jitter and feet in the floor. Lengths are metres at human size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from . import signals
from .contacts import Contacts
from .contacts.floor import ground_under
from .contacts.sole_fitting import TOE_LENGTH
from .contacts.soles import FEWEST_FRAMES, Feet, track_feet
from .contacts.treadmill import over_ground
from .cuts import shots
from .feet.cases import Case
from .feet.floor import find_stances
from .feet.settings import Floor, Settings
from .kinematics import excerpt, forward_kinematics
from .limb import HUMAN_LEG, Limb, limb_length
from .motion import Motion
from .vectors import LEVEL, TINY, Floats, length

FEWEST_FOR_JITTER = 20  # frames
DOUBTFUL_SECONDS = 0.03  # At each end of a plant, where the foot may be landing or lifting.


@dataclass(frozen=True, eq=False)
class Flaws:
    """`slides` (frames,) has the whole slide of the worst plant in each frame, and 0 in the air."""

    slides: Floats
    penetration: float


def find_flaws(case: Case, contacts: Contacts, floor: float | None = None) -> Flaws | None:
    """The `floor` is a height in the world, or else the clip's own. With no plants, there is no telling."""
    motion, own = case.motion, slice(None)
    if cycle := case.cycle:  # A plant may run on over its end.
        motion, contacts, own = cycle.repeated(motion), cycle.repeated_contacts(contacts), cycle.middle
    slides, depths = np.zeros(len(motion)), []
    # A leading T-pose is often in the floor, and no part of the performance.
    for shot in shots(motion, case.legs):
        part, planted = excerpt(motion, shot), contacts[shot]
        if len(part) >= FEWEST_FRAMES and planted.stands_on(case.legs):
            slides[shot] = _slides(track_feet(over_ground(part, case.soles, planted), case.soles), planted)
            depths.append(_depth(track_feet(part, case.soles), planted, floor))
    return Flaws(slides[own], max(depths)) if depths else None


def joint_jitter(motion: Motion, legs: Sequence[Limb]) -> float | None:
    """The root mean square of the white noise in the joints' places, unless the clip is too short to tell."""
    if len(motion) < FEWEST_FOR_JITTER:
        return None
    pose = forward_kinematics(motion)
    on_an_axis = np.array([signals.jitter(path, order=6) for path in pose.heads.swapaxes(0, 1)])
    return float(np.sqrt(3 * np.mean(on_an_axis**2)) * HUMAN_LEG / limb_length(motion, legs))


def _slides(feet: Feet, contacts: Contacts) -> Floats:
    """(frames,). It goes by the stillest point of a foot, and by the middle of a plant.

    So it hardly depends on which part the contacts hold, or on the very frames at which they change.
    """
    slides, margin = np.zeros(len(feet.pelvis)), round(DOUBTFUL_SECONDS * feet.rate)
    for foot in feet.each:
        steps = np.diff(LEVEL * np.stack([foot.ankle, foot.heel, foot.ball, foot.tip], axis=1), axis=0)
        stillest = steps[np.arange(len(steps)), length(steps).argmin(axis=1)] * feet.to_human
        for plant in signals.spans(contacts.of(foot.leg.name)):
            way = np.cumsum(stillest[plant.start + margin : max(plant.stop - 1 - margin, 0)], axis=0)
            slides[plant] = np.maximum(slides[plant], length(way).max(initial=0))
    return slides


def _depth(feet: Feet, contacts: Contacts, floor: float | None) -> float:
    """The farthest that a heel, a ball or a tip gets into the ground."""
    settings = Settings() if floor is None else Settings(floor=Floor.HEIGHT, floor_height=floor)
    stances = find_stances(feet, contacts, settings)
    # Stairs may lead below Z = 0, but a clip that never stands as high as that has sunk as a whole.
    highest = max(stance.ground - feet.each[stance.foot].thickness for stance in stances)
    sunk, depths = max(-highest, 0) if floor is None else 0, [0.0]
    for index, foot in enumerate(feet.each):
        planted, toe = contacts.of(foot.leg.name), foot.tip - foot.ball
        # Importers guess the length of a last bone, often at twice a toe's.
        toe = toe * min(TOE_LENGTH * feet.leg_length / (length(toe).max() + TINY), 1)
        # Some rigs' toes slope down to the floor from a ball that is above it.
        droop = max(-np.median(toe[planted, 2]), 0) if planted.any() else 0
        lowest = np.min([foot.heel[:, 2], foot.ball[:, 2], foot.ball[:, 2] + toe[:, 2] + droop], axis=0)
        depths.append((ground_under(index, stances, len(lowest)) + sunk - lowest).max())
    return float(max(depths) * feet.to_human)
