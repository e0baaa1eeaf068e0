"""Labelling by geometry, on generated performers whose true labels are known."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.performers import CMU, VICON, changed, in_pieces, layout_of, perform, solve
from surefoot.solvers.character import anatomy
from surefoot.solvers.errors import MarkerError
from surefoot.solvers.jobs.markers.catalogue import sites
from surefoot.solvers.jobs.markers.labelling import Hints, holds_a_performer, label_take, without
from surefoot.solvers.jobs.markers.labelling.chains import Chains
from surefoot.solvers.jobs.markers.labelling.hints import fitting_sites, site_priors
from surefoot.solvers.jobs.markers.labelling.matching import _Contest
from surefoot.solvers.jobs.markers.labelling.search import Guess
from surefoot.solvers.jobs.markers.labelling.slots import Slots
from surefoot.solvers.jobs.markers.labelling.tracklets import cut_tracklets
from surefoot.solvers.jobs.markers.layout import Assignment
from surefoot.solvers.jobs.markers.take import Take
from surefoot.solvers.jobs.markers.upright import upright_rotation
from surefoot.solvers.progress import finish

TAKE = perform(seconds=4, noise=0.001).take
ON_SKIN = [site for site in sites().values() if not site.is_keypoint]


def labelled(take, **hints):
    return finish(label_take(take, Hints(**hints)))


def share_right(found, take):
    """Of the samples of `take`, those that a labelling has under their own label."""
    shared = [label for label in take.labels if label in found.take.labels]
    return (found.take.only(shared).points == take.only(shared).points)[..., 0].sum() / take.seen.sum()


def nameless(points):
    return Take(tuple(f"M{number}" for number in range(points.shape[1])), points, 60)


def segments(found):
    return {piece.source: anatomy.NAMES[found.layout[piece.label].site.joint] for piece in found.pieces}


@settings(max_examples=6)
@given(st.integers(0, 1000), st.sampled_from([CMU, VICON]), st.sampled_from([0.7, 1, 1.1]))
def test_a_raw_take_gets_the_labels_of_its_set(seed, markers, size):
    take = perform(markers, seconds=4, seed=seed, size=size, noise=0.001, misplacing=0.5).take
    raw, truth = in_pieces(take, seed, reflections=3)
    found = labelled(raw)
    right = sum(
        raw.seen[it.frames, raw.labels.index(it.source)].sum()
        for it in found.pieces
        if truth[it.source] == it.label
    )
    assert found.marker_set == markers and right > 0.97 * (raw.seen.sum() - 3 * len(raw))
    assert all(truth[piece.source] for piece in found.pieces) and found.sides > 0.99 and not found.is_doubtful


@pytest.mark.parametrize("up", ["Y", "-X", "-Z"])
def test_a_performer_is_found_whichever_way_up(up):
    found = labelled(nameless(TAKE.points @ upright_rotation(up)))
    assert share_right(found, TAKE.turned(upright_rotation(up).T)) == 1 and found.up == up


def test_a_performer_who_lies_on_the_floor_is_not_stood_up():
    body = solve(TAKE).body
    on_the_back = (body.markers + np.array([0, 0, 1])) @ upright_rotation("Y") + (0, 0, 0.15)
    assert labelled(replace(TAKE, points=np.tile(on_the_back, (20, 1, 1))), layout=layout_of(CMU)).up == "Z"


def test_a_single_marker_on_the_head_is_used():
    take, layout = perform(VICON, seconds=2, seed=2, noise=0.003, misplacing=1.5).take, layout_of(VICON)
    bare = ("Head", "Arm", "Hand")
    kept = ["ARIEL", *(it for it in layout if not anatomy.NAMES[layout[it].site.joint].endswith(bare))]
    found = labelled(nameless(take.only(kept).points))
    assert segments(found)[f"M{kept.index('ARIEL')}"] == "Head"


def test_a_reflection_above_a_labelled_body_is_not_its_head():
    take = changed(TAKE, lambda paths: paths.update({"*41": paths["LFHD"]}))
    take = take.only([it for it in take.labels if not it.endswith("HD")])
    assert set(labelled(take, layout=layout_of(CMU)).layout) == set(take.labels) - {"*41"}


def test_a_starting_block_is_not_on_the_foot_that_leaves_it_late():
    take = replace(TAKE, points=np.concatenate([np.repeat(TAKE.points[:1], 600, axis=0), TAKE.points]))
    block = np.tile(take.only(["LTOE"]).points[0] + (0.02, 0.02, 0), (len(take), 1))
    take = changed(take, lambda paths: paths.update(Block=block))
    assert "Block" not in labelled(take, layout=layout_of(CMU)).layout


def test_feet_whose_markers_were_all_taken_for_toes_get_their_heels_back():
    slots, layout = Slots.at(ON_SKIN), layout_of(CMU)
    names = [site.name for site in slots.sites]
    true = [layout[label].site.name for label in TAKE.labels]
    wrong = [re.sub(r" (heel|ankle|ball).*", " toes, anywhere", name) for name in true]
    priors = site_priors([""] * len(true), {}, Hints(), slots.sites)
    contest = _Contest(slots, priors, priors, TAKE.points[::12])
    contest.judge(Guess(np.array([names.index(name) for name in true]), 1))
    contest.matches[0] = replace(contest.matches[0], assignment=np.array([*map(names.index, wrong)]), cost=0)
    contest.reseat_feet()
    assert names[contest.winner().assignment[TAKE.labels.index("LHEE")]] == "Left heel"


def test_a_lower_body_has_no_arms():
    take = perform("OpenSim clusters", seconds=3, noise=0.001).take
    layout = layout_of("OpenSim clusters")
    lower = [
        it
        for it in take.labels
        if any(part in anatomy.NAMES[layout[it].site.joint] for part in ("Hips", "Leg", "Foot"))
    ]
    found = segments(labelled(nameless(take.only(lower).points)))
    assert len(found) > 0.9 * len(lower) and not any("Arm" in it or "Hand" in it for it in found.values())
    assert found[f"M{lower.index('LTH1')}"] == "LeftUpLeg" and found[f"M{lower.index('RTB2')}"] == "RightLeg"


@pytest.mark.parametrize(
    "hidden", [TAKE.labels, ("LUPA", "LELB", "LFRM", "LWRA", "LWRB", "LFIN")], ids=["all", "arm"]
)
def test_markers_that_come_back_under_other_numbers_are_known_again(hidden):
    def hide(paths):
        for label in hidden:
            paths[f"{label} again"] = np.where(np.arange(240)[:, None] >= 170, paths[label], np.nan)
            paths[label][110:] = np.nan

    raw = nameless(changed(TAKE, hide).points)
    assert share_right(labelled(raw), TAKE) == pytest.approx(raw.seen.sum() / TAKE.seen.sum(), abs=0.01)


def test_unlabelled_points_fill_a_labelled_markers_gap():
    def unlabel(paths):
        paths["*1"] = np.where(np.arange(240)[:, None] >= 100, paths["LHEE"], np.nan)
        paths["LHEE"][90:] = np.nan

    found = labelled(changed(TAKE, unlabel), layout=layout_of(CMU))
    assert [it[:3] for it in found.pieces if it.source != it.label] == [("*1", range(100, 240), "LHEE")]


def test_two_people_are_told_apart():
    other = perform(seconds=4, seed=7, size=0.9, noise=0.001).take
    other = replace(other, points=other.points + np.array([1.2, 0, 0]))
    both = nameless(np.concatenate([TAKE.points, other.points], axis=1))
    first = labelled(both)
    rest = without(both, first.pieces)
    shares = [[share_right(found, take) for take in (TAKE, other)] for found in (first, labelled(rest))]
    assert sorted(shares) == [[0, 1], [1, 0]] and finish(holds_a_performer(rest, Hints()))
    assert not finish(holds_a_performer(without(rest, labelled(rest).pieces), Hints()))


def test_a_label_with_another_meaning_gets_another_site_and_is_no_swap():
    layout = dict(layout_of(CMU), LTHI=Assignment(sites()["Left hip, outer (trochanter)"]))
    found = labelled(TAKE, layout=layout)
    assert share_right(found, TAKE) == 1 and "thigh" in found.layout["LTHI"].site.name
    assert labelled(TAKE, layout=layout, stated={"LTHI"}).layout["LTHI"] == layout["LTHI"]


def test_words_decide_left_and_right_where_the_points_cannot():
    """A body that stands straight, with markers that are alike from the front and from the back."""
    spots = {
        "shoulder": [(0.18, 0, 1.45)],
        "pelvis": [(0.1, 0.1, 0.99), (0.1, -0.1, 0.99)],
        "hip": [(0.18, 0, 0.88)],
        "knee": [(0.15, 0, 0.49), (0.03, 0, 0.49)],
        "ankle": [(0.13, 0, 0.08), (0.05, 0, 0.08)],
        "foot": [(0.09, 0.09, 0.04), (0.09, -0.09, 0.04)],
    }
    words, left = zip(*((word, spot) for word, own in spots.items() for spot in own), strict=True)
    take = nameless(np.tile(np.concatenate([left, np.multiply(left, (-1, 1, 1))]), (10, 1, 1)))
    for sides in (("left", "right"), ("right", "left")):
        texts = (f"the {side} {word}" for side in sides for word in words)
        found = labelled(replace(take, descriptions=dict(zip(take.labels, texts, strict=True))))
        assert segments(found)["M4"] == f"{sides[0].title()}UpLeg" and found.sides > 0.97
    assert labelled(take).sides < 0.7


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("LKneeMed", {"Left knee, inner", "Left thigh, anywhere", "Left shin, top front (tuberosity)"}),
        ("right lateral malleolus", {"Right ankle, outer"}),
        ("R_ASIS", {"Right pelvis, front spine (ASIS)"}),
        ("RHEEL", {"Right heel", "Right heel, outer", "Right foot, anywhere"}),
        ("xyz", {site.name for site in ON_SKIN}),
    ],
)
def test_words_narrow_the_sites(text, expected):
    assert {site.name for site in np.array(ON_SKIN)[fitting_sites(text, ON_SKIN)]} == expected


@given(st.integers(0, 10_000))
def test_an_assignment_is_the_cheapest_within_the_capacities(seed):
    names = "Left heel", "Sacrum", "Head, anywhere"
    slots, costs = Slots.at([sites()[it] for it in names]), np.random.default_rng(seed).normal(size=(4, 4))
    every = np.array([it for it in np.ndindex(4, 4, 4, 4) if it.count(0) <= 1 and it.count(1) <= 1])
    assert costs[range(4), slots.assign(costs)].sum() == pytest.approx(
        costs[range(4), every].sum(axis=1).min()
    )


def four_legs():
    legs = [
        (x, y, z) for x in (-0.16, 0.16) for y in (-0.45, 0.45) for z in (0.02, 0.1, 0.25, 0.4, 0.55, 0.7)
    ]
    back = [
        (0, y, z)
        for y, z in ((-0.9, 1), (-0.75, 1.05), (-0.6, 0.9), (-0.3, 0.8), (0, 0.8), (0.3, 0.8), (0.5, 0.8))
    ]
    return np.tile([*legs, *back], (20, 1, 1))


RANDOM = np.random.default_rng(0)
NO_BODIES = {
    "face": (np.tile(RANDOM.normal(0, 0.04, (30, 3)), (20, 1, 1)), "as small as a face"),
    "swarm": (RANDOM.uniform(0, 1, (20, 30, 3)), "keep their distances"),
    "cloud": (np.tile(RANDOM.uniform(0, (0.6, 0.6, 1.7), (25, 3)), (20, 1, 1)), "25 of 25 markers"),
    "animal": (four_legs(), "No performer"),
    "leg": (
        perform("OpenSim gait2354")
        .take.only([it for it in layout_of("OpenSim gait2354") if it[0] == "L"][-14:])
        .points,
        "No performer",
    ),
}


@pytest.mark.parametrize("name", NO_BODIES)
def test_points_that_are_no_person_are_refused_with_what_was_seen(name):
    points, message = NO_BODIES[name]
    with pytest.raises(MarkerError, match=message):
        labelled(nameless(points))


def test_two_markers_whose_longest_chains_never_meet_are_both_kept():
    # The second marker is whole before frame 100, and the third after it. They are seen together at the end.
    points = np.full((240, 7, 3), np.nan)
    spans = [(0, 240, 0), (0, 100, 1), (200, 240, 1), (105, 170, 2), (175, 240, 2), (0, 240, 3), (0, 240, 4)]
    for column, (start, stop, marker) in enumerate(spans):
        points[start:stop, column] = TAKE.points[start:stop, 5 * marker]
    tracklets = cut_tracklets(nameless(points), np.ones(7, bool))
    kept = Chains(tracklets, tracklets.columns, np.arange(7)).distinct({}, 100)
    assert sorted(spans[it][2] for it in kept) == [0, 1, 2, 3, 4]
