"""The end of every job on the graph: the motion goes onto the armature, and its feet are locked."""

from dataclasses import dataclass, replace

import numpy as np

from ..contacts import Contacts
from ..contacts.sole_fitting import fit_soles
from ..contacts.soles import paw_rise
from ..errors import GraphError
from ..feet import Cleanup, Floor, Settings, clean_feet
from ..feet.slide import Plant
from ..motion import Motion
from ..vectors import UP, Floats
from .footage import as_contacts
from .rig import Rig
from .route import Mix, Route
from .stitching import Stitched

LEAST_WORKING_RATE = 60  # Hz. At less, a runner's plant is too few frames to lock well.
LONGEST_SECONDS = 1200
SOLE_FRAMES = 60  # Enough to tell whether the feet have soles.


@dataclass(frozen=True, eq=False)
class Performance:
    """A new motion on the armature's own skeleton. `mix` tells what of the `route` each frame shows.

    `shortfalls` say where the library could not do what was asked.
    """

    motion: Motion
    contacts: Contacts
    plants: list[Plant]
    route: Route
    mix: Mix
    shortfalls: tuple[str, ...] = ()

    def at_rate(self, rate: float) -> "Performance":
        """Thinned out from the `working_rate`. The `plants` keep their working frames."""
        some = slice(None, None, round(self.motion.rate / rate))
        return replace(self, motion=self.motion[some], contacts=self.contacts[some], mix=self.mix.of(some))


def working_rate(rate: float) -> float:
    """The multiple of a result's rate at which it is made."""
    return rate * int(np.ceil(LEAST_WORKING_RATE / rate - 0.01))


def working_seconds(seconds: float, rate: float) -> Floats:
    """The times of the working frames of about this many seconds. The last is a frame of the result."""
    if seconds > LONGEST_SECONDS:
        raise GraphError(
            f"The motion would last {seconds / 60:.0f} minutes: "
            f"make it in parts of {LONGEST_SECONDS // 60} at most"
        )
    working = working_rate(rate)
    return np.arange(max(round(seconds * rate), 2) * round(working / rate) + 1) / working


def perform(rig: Rig, stitched: Stitched, floor: float, keep_path: bool = False) -> Performance:
    """Stands the motion on a `floor` in the world, at the working rate.

    A character stands on its soles. A bare skeleton has none, and stands as it does in the clips.
    """
    clearance = stitched.route.footage.clearance
    level = floor / rig.size + clearance
    motion = rig.shifted(stitched.motion, np.broadcast_to(level * UP, (len(stitched.motion), 3)), level)
    motion, contacts = rig.attached(motion, stitched.still), as_contacts(stitched.planted, rig.legs)
    soles = fit_soles(rig.legs_of(motion[:SOLE_FRAMES]), rig.legs)
    has_soles = any(sole.thickness > paw_rise(sole, soles) for sole in soles)
    height = floor if has_soles else level * rig.size
    cleanup = lock_feet(
        rig, motion, contacts, Settings(floor=Floor.HEIGHT, floor_height=height, keep_path=keep_path)
    )
    lead = stitched.lead
    plants = [plant.later(-lead) for plant in cleanup.plants if plant.frames.stop > lead]
    return Performance(cleanup.motion[lead:], contacts[lead:], plants, stitched.route, stitched.mix)


def lock_feet(rig: Rig, motion: Motion, contacts: Contacts, settings: Settings) -> Cleanup:
    """Twice: near a straight knee the lock gives up some height, and the second time less is left to do."""
    settings = replace(settings, touch_down=True)  # The clips' floors differ, which would show between steps.
    cleanup = clean_feet(rig.legs_of(motion), rig.legs, contacts, settings)
    cleanup = clean_feet(cleanup.motion, rig.legs, contacts, replace(settings, keep_path=True))
    return replace(cleanup, motion=motion.including(cleanup.motion))
