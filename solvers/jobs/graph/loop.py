"""Make Loop: the best cycle of a clip, closed in pose and velocity, with its feet locked across the seam."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...animation import HUMAN_LEG, Motion, forward_kinematics
from ...animation.cycles import SETTLING_SECONDS
from ...animation.glitches import without_glitches
from ...animation.loops import MIN_TRAVEL, best_cycle, closed, net_travel, repeated, straightened
from ...animation.pose_distance import end_gap
from ...contacts import Contacts
from ...contacts.lock.clip import Locked, lock_clip
from ...contacts.metrics import Flaws, measure
from ...database.library import as_contacts, build_library
from ...database.metric import Metric, choose_cloud
from ...database.rig import RootSpaceRig
from ...database.shots import SourceClip
from ...errors import ClipError
from ...maths.vectors import LEVEL, Flags, Indices
from ...progress import finish
from ..footskate import LockSettings, find_contacts
from .locking import USELESS_SLIDE, LockReport, analysed, contact_body, guarded
from .settings import LoopSettings


@dataclass(frozen=True, eq=False)
class Loop:
    """One closed cycle, whose last pose is its first plus its travel. It was cut from the clip's `frames`.

    `gap` is the RMS distance that had to be closed, in metres at human size. `recorded` are the flaws
    that those frames had, and `flaws` its own.
    """

    motion: Motion
    contacts: Contacts
    lock: LockReport
    recorded: Flaws
    flaws: Flaws
    frames: Indices
    gap: float
    travels: bool


def make_loop(rig: RootSpaceRig, recording: SourceClip, settings: LoopSettings, metric: Metric) -> Loop:
    """Makes a loop at the true rate. The feet are locked among repeats, so that the lock sees no seam."""
    cut = _cut(rig, recording, settings, metric)
    cycle = closed(rig, straightened(rig, cut.motion), cut.is_cycle)
    period, margin = len(cycle) - 1, int(np.ceil(SETTLING_SECONDS / cycle.seconds[-1]))
    laps = rig.from_root_space(repeated(rig, cycle, period, range(-margin, margin + 1)), cut.still)
    body, geometry = contact_body(rig, laps)
    phases, middle = np.arange(len(laps)) % period, slice(margin * period, (margin + 1) * period + 1)
    contacts = find_contacts(analysed(body, geometry), as_contacts(cut.planted[phases], rig.legs))[middle]

    def lock(planted: Contacts, how: LockSettings) -> Locked:
        locked = lock_clip(body, geometry, planted[phases], how.on(phases))
        misses = {name: miss[middle] for name, miss in locked.misses.items()}
        return Locked(locked.motion[middle], misses)

    how = LockSettings(is_exact=True, keep_path=cut.is_in_place, period=range(middle.start, middle.stop))
    cleanup = guarded(measure(body[middle], geometry), lock, contacts, how)
    report = LockReport(body[middle], cleanup.motion, geometry, None, cleanup.left_out)
    # The lock leaves the ends under a millimetre apart.
    loop = closed(rig, rig.to_root_space(laps[middle].including(cleanup.motion)), is_smooth=True)
    recorded, flaws = (report.flaws_of(rig.from_root_space(it, cut.still)) for it in (cut.motion, loop))
    if flaws.slide > recorded.slide + USELESS_SLIDE:
        raise ClipError(
            f"Closing the clip's best cycle would drag a foot by {1000 * flaws.slide:.0f} mm: "
            "use a clip that comes back to a pose, or ask for another length"
        )
    travels = not (settings.in_place or cut.is_in_place) and abs(net_travel(rig, loop)) > MIN_TRAVEL
    motion = rig.from_root_space(_placed(rig, loop, cut, travels), cut.still)
    return Loop(motion, contacts, report, recorded, flaws, cut.frames, cut.gap * HUMAN_LEG, travels)


class _Cut(NamedTuple):
    """A cycle as it was recorded, in root space and with any treadmill motion made into travel."""

    motion: Motion
    planted: Flags
    frames: Indices
    gap: float
    still: set[int]
    is_in_place: bool
    is_cycle: bool


def _cut(rig: RootSpaceRig, recording: SourceClip, settings: LoopSettings, metric: Metric) -> _Cut:
    cloud = choose_cloud(rig, metric)
    library = finish(build_library(cloud, [recording], radius=1))
    if library.problems[0]:
        raise ClipError(f"The clip cannot be looped, because {library.problems[0]}")
    index = library.database.longest_segment(0)
    segment, bones = library.database.segments[index], [rig.skeleton.index(bone) for bone in cloud.bones]
    recorded = replace(rig.to_root_space(recording.motion[segment.frames]), rate=segment.rate)
    if period := segment.period:
        # A cycle that was made as one is used whole.
        motion = repeated(rig, recorded, period, range(math.ceil(settings.shortest * segment.rate / period)))
        frames = np.arange(len(motion)) % period
        planted = segment.planted[frames]
    else:
        motion = without_glitches(recorded)
        points, radius = forward_kinematics(motion).heads[:, bones], metric.radius(segment.stride)
        first, last = best_cycle(library, index, points, settings.shortest, radius)
        frames = np.arange(first, last + 1)
        motion, planted = motion[frames], segment.planted[frames]

    treadmill = (segment.shifts[-1] - segment.shifts[0]) * LEVEL / segment.frame_at(len(segment) - 1)
    motion = rig.shifted(motion, np.outer(np.arange(len(motion)), treadmill), 0)
    gap = end_gap(forward_kinematics(motion).heads[:, bones], cloud.weights)
    still = rig.still_in(recorded)
    return _Cut(motion, planted, segment.start + frames, gap, still, bool(treadmill.any()), bool(period))


def _placed(rig: RootSpaceRig, loop: Motion, cut: _Cut, travels: bool) -> Motion:
    """Puts the loop where it was recorded or, if its travel is removed, at the armature's origin."""
    recorded = rig.centre(cut.motion)
    if travels:
        return rig.translated(loop, np.full(len(loop), recorded[0] - rig.centre(loop)[0]))
    shares = np.linspace(0, 1, len(loop))
    position = complex((recorded - shares * net_travel(rig, cut.motion)).mean())
    if not cut.is_in_place and abs(net_travel(rig, loop)) > MIN_TRAVEL:
        position = rig.origin
    shifts = np.linspace(0, -net_travel(rig, loop), len(loop), dtype=complex)
    return rig.translated(loop, shifts + position - (rig.centre(loop) + shifts).mean())
