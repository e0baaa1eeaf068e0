"""Repairs a whole clip from one camera or a depth sensor, and measures the result."""

from dataclasses import dataclass, replace

import numpy as np

from ...animation import Motion, forward_kinematics, limb_length, moved
from ...animation.limb import HUMAN_LEG
from ...character import Character
from ...contacts import Contacts
from ...contacts.comparison import Comparison
from ...contacts.lock.root import topmost
from ...contacts.metrics import measure
from ...contacts.points import near_the_ground, usual_sites
from ...contacts.skin import Skin
from ...contacts.sole_fitting import fit_soles
from ...contacts.soles import track_feet
from ...errors import ClipError, RigError
from ...maths import signals
from ...maths.vectors import UP, Flags, angle_between
from ...progress import Steps, stage
from ..denoise import denoise_channels, with_ends_steady
from ..footskate import (
    Cleanup,
    ClipAnalysis,
    LockSettings,
    Trust,
    analyse_clip,
    clean_clip,
    find_contacts,
    resolve_settings,
)
from .body import trunk_line
from .floor import climbs, floor_offset
from .glitches import without_dropouts, without_jumps, without_repeats
from .jitter import is_noisy, is_thrown, shake, without_jitter
from .plants import planted, unseen_feet, with_flat_feet, with_knees_forward, with_legs_at_rest
from .swaps import unswap
from .travel import grounded, has_two_floors, is_sound
from .twists import untwist_limbs, untwist_trunk
from .up import find_up, stood_up

MIN_FRAMES = 10
FLIP = np.radians(45)  # A smaller twist is not worth counting.
STUDIO_LEEWAY = 2.0  # A studio really records a flick of the wrist, so there a jump must be larger.
STUDIO_FAULTS = 0.2  # Flips and swaps a second, at the most.
STUDIO_MADE_UP = 0.03  # The share of the poses that its glitches cost, at the most.
STUDIO_LEAN = np.radians(12)  # A dancer who balances on one leg may seem to lean so far.
STUDIO_SLIDE = 0.1  # Metres at human size.
MAX_BRIDGED = 0.4  # The share of the poses of the pelvis and the long bones that may be made up.


@dataclass(frozen=True)
class RepairSettings:
    """Which steps may run: finding the up axis and tilt, repairing poses, and rebuilding the root's path."""

    stand_up: bool = True
    fix_poses: bool = True
    rebuild_travel: bool = True


@dataclass(frozen=True)
class Faults:
    """The stretches of poses that had their sides swapped, a twist flip or a glitch, and repeated frames.

    `made_up` is the share of the poses of the pelvis and the long bones that glitches and a trunk
    that is thrown about have cost.
    """

    swaps: tuple[range, ...] = ()
    flips: tuple[range, ...] = ()
    glitches: tuple[range, ...] = ()
    repeats: int = 0
    made_up: float = 0


@dataclass(frozen=True, eq=False)
class Repair:
    """A repaired `motion`, with the `faults` that it had, and the lock's own `cleanup`.

    The body was rotated by `tilt` radians, and a clip that `is_grounded` had its root's path rebuilt.
    `comparison` is with the source, stood up in the same way. `jitter` is the joints' mean shake before and
    after, in metres at human size.
    """

    motion: Motion
    cleanup: Cleanup
    comparison: Comparison
    faults: Faults
    tilt: float
    is_grounded: bool
    jitter: tuple[float, float]


def repair_capture(
    motion: Motion,
    body: Character,
    skin: Skin,
    stated: Contacts | None = None,
    settings: RepairSettings = RepairSettings(),
    is_rough: bool = False,
) -> Steps[Repair]:
    """Repairs the `Performance` of a humanoid's motion. `stated` contacts are kept to.

    Unless the clip is known to be a tracker's, and so `is_rough`, that is told from the motion.
    """
    check_humanoid(body)
    if len(motion) < MIN_FRAMES:
        raise ClipError(f"The clip is too short to tell faults from motion: use {MIN_FRAMES} frames or more")
    up = find_up(motion, body, STUDIO_LEAN) if settings.stand_up else UP
    is_rough = is_rough or _is_rough(stood_up(motion, body, up), body)
    repaired, faults = motion, Faults()
    if settings.fix_poses and not is_rough:
        repaired, faults = yield from stage(_without_flips(motion, body, STUDIO_LEEWAY), 0, 0.2)
        usual = max(3, STUDIO_FAULTS * motion.seconds[-1])
        is_rough = len(faults.flips) + len(faults.swaps) > usual and not climbs(repaired, body)
        is_rough |= faults.made_up > STUDIO_MADE_UP
    if settings.fix_poses and is_rough:
        repaired, faults = yield from stage(_without_flips(motion, body, 1), 0.2, 0.4)
    up = find_up(repaired, body, 0 if is_rough else STUDIO_LEAN) if settings.stand_up else UP
    source, repaired = stood_up(motion, body, up), stood_up(repaired, body, up)
    yield 0.45

    if settings.fix_poses:
        smooth = without_jitter(denoise_channels(repaired).motion, repaired, not is_rough)
        repaired = with_ends_steady(repaired, smooth, (*body.legs, *body.arms))
    yield 0.55

    is_rough = is_rough and settings.rebuild_travel
    cleanup = (_planted if is_rough else _cleaned)(repaired, body, skin, stated)
    yield 0.75
    # Feet that Clean Feet has to leave sliding on level ground were no studio's after all.
    is_sliding = not is_rough and cleanup.left_out and cleanup.comparison.after.slide > STUDIO_SLIDE
    if is_sliding and settings.rebuild_travel and not climbs(repaired, body):
        anew = _planted(repaired, body, skin, stated)
        if anew.comparison.after.slide < cleanup.comparison.after.slide / 2:
            cleanup, is_rough = anew, True
    yield 0.9

    after = cleanup.comparison.after
    comparison = Comparison(measure(_onto_the_floor(source, body), after.geometry), after)
    jitter = _jitter(source, body), _jitter(cleanup.motion, body)
    return Repair(cleanup.motion, cleanup, comparison, faults, float(angle_between(up, UP)), is_rough, jitter)


def check_humanoid(body: Character) -> None:
    if not body.is_humanoid:
        raise RigError(
            "Repair Capture needs a person's hips, legs and arms: choose their bones under Character"
        )


def _without_flips(motion: Motion, body: Character, leeway: float) -> Steps[tuple[Motion, Faults]]:
    """Undoes flips and swaps, and bridges glitches, in the armature's own space."""
    placement = motion.placement
    motion, repeats = without_repeats(replace(motion, placement=np.broadcast_to(np.eye(4), placement.shape)))
    motion, dropouts = without_dropouts(motion, body)
    motion, twists = untwist_trunk(motion, body, leeway)
    yield 0.15
    swaps = []
    for pair, socket in ((body.legs, body.pelvis), (body.arms, (body.pelvis, *body.spine)[-1])):
        motion, swapped = unswap(motion, body, pair, np.abs(twists[socket]) > np.pi / 2)
        swaps.append(swapped)
    yield 0.35
    motion, of_limbs = untwist_limbs(motion, (*body.legs, *body.arms), leeway)
    flips = [np.abs([*twists.values()]).max(axis=0) > FLIP, *(twist > FLIP for twist in of_limbs)]
    yield 0.55
    # Where the trunk is thrown about, the estimator has lost the person, however smooth the limbs are.
    thrown = is_thrown(trunk_line(motion, body), motion.rate) & (leeway < STUDIO_LEEWAY)
    motion, changed = without_jumps(motion, body, leeway)
    main = [body.pelvis, *(bone for limb in (*body.legs, *body.arms) for bone in limb.bones[:2])]
    bridged = changed[:, [motion.skeleton.index(name) for name in main]] | dropouts[:, None]
    if (lost := (bridged | thrown[:, None]).mean()) > MAX_BRIDGED:
        raise ClipError(
            f"The body jumps about in {lost:.0%} of its poses, which leaves too little to repair "
            "them from: check the capture rate, and the converter that wrote the file"
        )
    faults = Faults(
        _stretches(*swaps),
        _stretches(*flips),
        _stretches(bridged.any(axis=1)),
        int(repeats.sum()),
        float(lost),
    )
    return replace(motion, placement=placement), faults


def _is_rough(motion: Motion, body: Character) -> bool:
    """Whether an upright clip is no studio's: its feet are never still, it shakes, or it lacks one floor."""
    is_suspect = floor_offset(motion, body) or is_noisy(motion, (*body.legs, *body.arms))
    feet = track_feet(motion, fit_soles(motion, body.legs))
    return not is_sound(feet) or has_two_floors(feet) or bool(is_suspect and not climbs(motion, body))


def _onto_the_floor(motion: Motion, body: Character) -> Motion:
    """Moves a body whose own floor is far from Z = 0 up or down to that."""
    if not (floor := floor_offset(motion, body)):
        return motion
    return moved(motion, topmost(motion, body.legs), np.tile(-floor * UP, (len(motion), 1)))


def _analysed(motion: Motion, body: Character, skin: Skin) -> ClipAnalysis:
    sites = near_the_ground(motion, body.legs, usual_sites(body))
    return analyse_clip(motion, body.legs, sites, skin, has_path_constraint=False)


def _planted(motion: Motion, body: Character, skin: Skin, stated: Contacts | None) -> Cleanup:
    """Rebuilds the travel from the steps, on Z = 0, and locks the feet there."""
    unseen = unseen_feet(motion, body.legs)
    motion = grounded(with_flat_feet(with_knees_forward(motion, body.legs), body.legs, unseen), body)
    return planted(_analysed(with_legs_at_rest(motion, body), body, skin), stated, unseen)


def _cleaned(motion: Motion, body: Character, skin: Skin, stated: Contacts | None) -> Cleanup:
    """Clean Feet, as its own button runs it."""
    analysis = _analysed(_onto_the_floor(motion, body), body, skin)
    contacts = find_contacts(analysis, stated)
    settings = resolve_settings(analysis, contacts, LockSettings())
    trust = Trust.STATED if stated else Trust.GUESSED
    return clean_clip(analysis, contacts, settings, trust)


def _jitter(motion: Motion, body: Character) -> float:
    joints = [joint for limb in (*body.legs, *body.arms) for joint in limb.joints(motion.skeleton)]
    paths = forward_kinematics(motion).heads[:, joints] * HUMAN_LEG / limb_length(motion, body.legs)
    return float(shake(paths, motion.rate).mean())


def _stretches(*masks: Flags) -> tuple[range, ...]:
    return tuple(range(it.start, it.stop) for mask in masks for it in signals.spans(mask))
