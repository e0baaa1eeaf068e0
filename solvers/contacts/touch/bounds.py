"""The bounds on a target's gaps: its skin keeps out of the floor and of itself, and touches are closed."""

from collections.abc import Iterator

import numpy as np

from ...maths import signals
from ...maths.vectors import Floats, Indices
from .detect import ON_THE_FLOOR, SHORTEST, Observed
from .goals import IN_VIEW, Goals, Spell
from .sections import FAR_ENDS, FEET, FOREARMS, HANDS, HEAD, HIPS, SECTIONS, THIGHS, end_patches, patches_of
from .term import GapBounds
from .touches import FLOOR, SITTING, is_of_legs

# How deep a patch may press into a section. Fingers also interlace, and an arm sinks into the flank.
GIVE, CLASP, INTERLACED, SLEEVE, FLANK = 0.006, 0.01, 0.03, 0.015, 0.025
BRUSHING = 0.025  # The same for legs, whose convex solids overlap well before their skins do.
# The largest forces.
FLOOR_PUSH, TRUNK_PULL, LIMB_PULL = 3000, 150, 15
HAND_PUSH, FOREARM_PUSH, ELBOW_PUSH, LEG_PUSH = 40, 10, 3, 150
CLASP_PULL, TOUCH_PULL = 60, 8
APPROACH_SECONDS = 0.15  # Before and after a clap.
CUSHION = 0.04  # The most that hips are moved to the source's seat. A stouter body gets a seat of its own.
BESIDE_PLANTS = 4  # Samples.


def gap_bounds(goals: Goals) -> GapBounds:
    """With a column for each of the source's pairs, and then for the floor under each patch."""
    least, pushes = map(np.hstack, zip(_clear_of_itself(goals), _clear_of_the_floor(goals), strict=True))
    bounds = GapBounds(least, pushes, np.zeros_like(least), np.zeros_like(least))
    for spell in goals.spells():
        _lead_up_to(bounds, goals, spell)
        for column, now, wanted, pull in _closing(goals, spell):
            cells = spell.samples, column
            bounds.most[cells], bounds.pulls[cells] = now + spell.strength * (wanted - now), pull
            if spell.touch == SITTING:
                bounds.least[cells], bounds.pushes[cells] = bounds.most[cells], pull
    return bounds


def _lead_up_to(bounds: GapBounds, goals: Goals, spell: Spell) -> None:
    """Around a clap, keeps the hands no farther apart than the source's. An instant's pull would be a pop."""
    source = goals.source
    first, last = source.seconds[spell.samples[[0, -1]]]
    if goals.is_edit or spell.sections != tuple(HANDS) or last - first >= SHORTEST:
        return
    column = _nearest_pair(source, HANDS[0], HANDS[1], spell.samples)
    is_around = (source.seconds > first - APPROACH_SECONDS) & (source.seconds < last + APPROACH_SECONDS)
    around = np.flatnonzero(is_around & (bounds.pulls[:, column] == 0))
    if len(around):
        theirs, now = (it.gaps_of_pair(around, *source.pairs[column]) for it in (source.shapes, goals.shapes))
        wanted = goals.arms * (theirs - theirs.min())
        bounds.most[around, column] = now + spell.strength * (wanted - now)
        bounds.pulls[around, column] = CLASP_PULL


def _nearest_pair(source: Observed, hand: int, section: int, samples: Indices) -> int:
    """The column of that patch of a hand which is nearer to a section."""
    columns = source.columns(hand, section)
    return int(columns[source.gaps[np.ix_(samples, columns)].mean(axis=0).argmin()])


def _clear_of_itself(goals: Goals) -> tuple[Floats, Floats]:
    """The least gaps and their largest forces (samples, pairs). A like source shows what is allowed."""
    source, strength = goals.source, goals.strengths.clear
    (patches, others), gaps = source.pairs.T, goals.gaps[:, : len(source.pairs)]
    is_hand, is_elbow = np.isin(patches // 2, HANDS), np.isin(patches, 2 * FOREARMS)
    is_clasp = is_hand & np.isin(others % len(SECTIONS), HANDS)
    theirs = source.shapes.gaps_within(source.pairs, 0, (gaps < IN_VIEW) | is_clasp)
    if goals.is_skin and not source.is_skin:
        theirs = np.maximum(theirs, -INTERLACED * is_clasp)
    kinds = [is_clasp, is_hand, is_elbow, is_leg := is_of_legs(source.pairs)]
    least = np.minimum(-np.select(kinds, [CLASP, GIVE, FLANK, BRUSHING], SLEEVE), theirs)
    pushes = np.select(kinds, [HAND_PUSH, HAND_PUSH, ELBOW_PUSH, LEG_PUSH], FOREARM_PUSH) * (strength > 0)
    are_held = np.outer(source.planted.all(axis=1), is_leg)
    return least + (1 - strength) * np.minimum(gaps - least, 0), pushes * ~are_held


def _clear_of_the_floor(goals: Goals) -> tuple[Floats, Floats]:
    """The least heights and their largest forces (samples, patches)."""
    heights, strength = goals.gaps[:, len(goals.source.pairs) :], goals.strengths.floor
    pushes = np.full(heights.shape, float(FLOOR_PUSH * (goals.has_floor and strength > 0)))
    for foot, planted in zip(FEET, goals.source.planted.T, strict=True):
        # A plant holds its foot against any force, which would then throw it up just before and after.
        pushes[:, end_patches(foot)] *= ~signals.dilate(planted, BESIDE_PLANTS)[:, None]
    return (1 - strength) * np.minimum(heights, 0), pushes


def _closing(goals: Goals, spell: Spell) -> Iterator[tuple[int, Floats, float, float]]:
    """Each column that a touch pulls on, with its gaps (samples,), the gap that it wants, and its force."""
    source, samples, count = goals.source, spell.samples, len(goals.source.pairs)
    if spell.touch.part == FLOOR:
        patches = patches_of(section := SECTIONS.index(spell.touch.limb))
        heights = source.shapes.lowest[np.ix_(samples, patches)].mean(axis=0) - (source.floor or 0)
        heights[np.isin(patches, FAR_ENDS)] = np.inf
        for patch in patches[heights <= max(heights.min(), ON_THE_FLOOR[source.is_skin] / 2)]:
            yield (
                count + patch,
                goals.gaps[samples, count + patch],
                0,
                TRUNK_PULL if section < HEAD else LIMB_PULL,
            )
    elif goals.is_edit:
        return
    elif spell.touch == SITTING:
        patches = 2 * np.append(HIPS, THIGHS)
        seat = source.shapes.lowest[np.ix_(samples, patches)].mean(axis=0).min() - (source.floor or 0)
        own = goals.gaps[np.ix_(samples, count + patches)]
        lowest, height = own.mean(axis=0).argmin(), own.mean(axis=0).min()
        wanted = height + np.clip(goals.legs * seat - height, -CUSHION, CUSHION)
        yield count + patches[lowest], own[:, lowest], wanted, TRUNK_PULL
    elif spell.sections and not goals.goes_halfway(spell.sections[1]):
        nearest = _nearest_pair(source, *spell.sections, samples)
        now = goals.shapes.gaps_of_pair(samples, *source.pairs[nearest])
        is_clasp = spell.sections[1] % len(SECTIONS) in HANDS
        yield nearest, now, -CLASP * is_clasp, CLASP_PULL if is_clasp else TOUCH_PULL
