"""What the graph's jobs play and return, and their last step: onto the armature, with the feet locked."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ...animation import Motion, moved
from ...contacts import Contacts
from ...contacts.lock.clip import lock_clip
from ...contacts.lock.root import topmost
from ...contacts.metrics import Flaws, measure
from ...contacts.soles import paw_rise
from ...database.library import ClipReader, as_contacts
from ...database.rig import RootSpaceRig
from ...errors import GraphError
from ...maths import signals
from ...maths.vectors import UP, Floats
from ..footskate import Floor, LockSettings, find_contacts, with_skin_kept
from .locking import USELESS_SLIDE, LockReport, analysed, contact_body, guarded
from .pruning import PrunedGraph
from .route import Mix, Route
from .stitching import Stitched

MIN_WORKING_RATE = 60  # Hz. At less, a runner's plant is too few frames to lock well.
LONGEST_SECONDS = 1200


class PlayableGraph(NamedTuple):
    """A pruned graph, with the rig that plays it and the reader of its clips."""

    rig: RootSpaceRig
    pruned: PrunedGraph
    clips: ClipReader


@dataclass(frozen=True, eq=False)
class GeneratedMotion:
    """A new motion on the armature's own skeleton. `mix` tells what of the `route` each frame shows.

    `shortfalls` say where the library could not do what was asked.
    """

    motion: Motion
    contacts: Contacts
    lock: LockReport
    route: Route
    mix: Mix
    shortfalls: tuple[str, ...] = ()

    def at_rate(self, rate: float) -> "GeneratedMotion":
        """The result, subsampled from the `working_rate` to `rate`."""
        step = round(self.motion.rate / rate)
        some = slice(None, None, step)
        motion, contacts, mix = self.motion[some], self.contacts[some], self.mix.of(some)
        return replace(self, motion=motion, contacts=contacts, lock=self.lock.on(0, step), mix=mix)

    @cached_property
    def flaws(self) -> Flaws:
        """The flaws of the `motion` as it is now, by the shared metrics."""
        return self.lock.flaws_of(self.motion)

    def checked(self) -> "GeneratedMotion":
        """Returns itself, or raises if its feet slide for most of the time that they are planted."""
        plants = [
            (self.flaws.slide_of(leg.name, range(span.start, span.stop)), span.stop - span.start)
            for leg in self.flaws.geometry.legs
            for span in signals.spans(self.contacts.of(leg.name))
        ]
        slides, frames = np.reshape(plants, (-1, 2)).T
        if frames[slides > USELESS_SLIDE].sum() > frames.sum() / 2:
            raise GraphError(
                f"The feet would slide for most of the time, by up to {1000 * slides.max():.0f} mm: "
                "check the clips' contacts and capture rates, or ask for less than they can do"
            )
        return self


def working_rate(rate: float) -> float:
    """The multiple of a result's rate at which it is made."""
    return rate * int(np.ceil(MIN_WORKING_RATE / rate - 0.01))


def working_seconds(seconds: float, rate: float) -> Floats:
    """The times of the working frames of about this many seconds. The last is a frame of the result."""
    if seconds > LONGEST_SECONDS:
        raise GraphError(
            f"The motion would last {seconds / 60:.0f} minutes: "
            f"make it in parts of {LONGEST_SECONDS // 60} at most"
        )
    working = working_rate(rate)
    return np.arange(max(round(seconds * rate), 2) * round(working / rate) + 1) / working


def finish_motion(
    rig: RootSpaceRig, stitched: Stitched, floor: float, keep_path: bool = False, climbs: bool = False
) -> GeneratedMotion:
    """Stands the motion on a world height `floor`, unless it `climbs` from there, and locks its feet.

    A character stands on its soles. A bare skeleton has none, and stands as it does in the clips.
    """
    level = floor / rig.size + stitched.route.database.clearance
    motion = rig.shifted(stitched.motion, np.broadcast_to(level * UP, (len(stitched.motion), 3)), level)
    motion, contacts = rig.from_root_space(motion, stitched.still), as_contacts(stitched.planted, rig.legs)
    body, geometry = contact_body(rig, motion)
    lift = 0.0
    if any(sole.vertices or sole.thickness > paw_rise(sole, geometry.soles) for sole in geometry.soles):
        thickness = np.mean([sole.thickness - paw_rise(sole, geometry.soles) for sole in geometry.soles])
        lift = (floor + float(thickness) - level * rig.size) * contacts.planted.any()
    else:
        floor = level * rig.size
    body = moved(body, topmost(body, rig.legs), np.broadcast_to(lift * UP, (len(body), 3)))
    settings = LockSettings(
        floor=Floor.OWN if climbs else Floor.HEIGHT, floor_height=floor, keep_path=keep_path, is_exact=True
    )
    before = measure(body, geometry, settings.given_floor)
    analysis = analysed(body, geometry)
    contacts = find_contacts(analysis, contacts)  # The database knows only the feet, and a crawl has hands.
    cleanup = guarded(before, partial(lock_clip, body, geometry), contacts, settings)
    if rig.skin:
        cleanup = with_skin_kept(cleanup, analysis, rig.character, rig.skin, settings)
    report = LockReport(body, cleanup.motion, geometry, settings.given_floor, cleanup.left_out)
    lead = stitched.lead
    motion, contacts = motion.including(cleanup.motion)[lead:], cleanup.contacts[lead:]
    return GeneratedMotion(motion, contacts, report.on(lead), stitched.route, stitched.mix)
