"""The foot lock of the graph's jobs, checked by the shared metrics, and its report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ...animation import Motion
from ...contacts import Contacts
from ...contacts.comparison import Comparison, Harm, compare
from ...contacts.lock.clip import Cleanup, judged
from ...contacts.lock.guard import ALLOWANCE, Lock, mend
from ...contacts.metrics import VISIBLE_SLIDE, ContactGeometry, Flaws, measure
from ...contacts.points import usual_sites
from ...database.rig import RootSpaceRig
from ..footskate import ClipAnalysis, LockSettings

USELESS_SLIDE = 0.05  # Metres at human size.


@dataclass(frozen=True, eq=False)
class LockReport:
    """The measured bones before and after the lock, and the stretches that it `left_out`.

    The `floor` is a height in the world, or else the motion's own.
    """

    unlocked: Motion
    locked: Motion
    geometry: ContactGeometry
    floor: float | None
    left_out: Sequence[Harm]

    @cached_property
    def comparison(self) -> Comparison:
        return compare(self.unlocked, self.locked, self.geometry, self.floor)

    def flaws_of(self, motion: Motion) -> Flaws:
        """Measures a motion that was derived from the locked one."""
        body = motion.only(map(motion.skeleton.index, self.locked.skeleton.names))
        return measure(body, self.geometry, self.floor)

    def on(self, start: int = 0, step: int = 1) -> "LockReport":
        """The report for every `step`th frame from `start`."""
        some, last = slice(start, None, step), (len(self.locked) - start - 1) // step
        spans = ((it, it.frames.start - start, it.frames.stop - start) for it in self.left_out)
        left_out = [
            harm._replace(frames=range(max(first, 0) // step, min(stop // step, last) + 1))
            for harm, first, stop in spans
            if stop > 0
        ]
        return replace(self, unlocked=self.unlocked[some], locked=self.locked[some], left_out=left_out)


def contact_body(rig: RootSpaceRig, motion: Motion) -> tuple[Motion, ContactGeometry]:
    """A motion on the armature with only the bones that can touch the floor, and their contact geometry."""
    character = rig.character
    ends = [
        *(leg.bones[-1] for leg in rig.legs),
        *(bone for it in usual_sites(character) for bone in it.bones),
    ]
    body = motion.only(motion.skeleton.index(name) for name in filter(None, [*ends, character.head]))
    geometry = ContactGeometry.fitted(body, character, rig.skin)
    return body if geometry.sites or geometry.hull else rig.legs_of(body), geometry


def analysed(body: Motion, geometry: ContactGeometry) -> ClipAnalysis:
    return ClipAnalysis(body, body, geometry.soles, geometry.sites, None, hull=geometry.hull)


def guarded(before: Flaws, lock: Lock, contacts: Contacts, settings: LockSettings) -> Cleanup:
    """Locks the feet, except where that would do harm.

    Clean Feet leaves a slide that is too small to see. New motion has no keys to keep, so here that goes.
    """
    if before.slide <= VISIBLE_SLIDE:
        cleanup = judged(before, lock(contacts, settings), contacts, settings)
        if not cleanup.comparison.harms and cleanup.comparison.joint_move.size < ALLOWANCE:
            return cleanup
    return mend(before, lock, contacts, settings, are_guessed=False)
