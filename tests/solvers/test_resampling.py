import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from support import measures
from support.figures import scipy_rotation
from surefoot.solvers.animation.real_size import real_size
from surefoot.solvers.animation.resampling import plan, resampled, resampled_rotations
from surefoot.solvers.contacts import ContactPoint, Contacts
from surefoot.solvers.contacts.preserving import resampled_contacts
from surefoot.solvers.errors import ClipError

SECONDS = np.arange(480) / 120
RATES = st.sampled_from([24, 25, 30000 / 1001, 30, 50, 60])


def timing(rate, *edges, repeats=False):
    edges = edges or (0, len(SECONDS))
    return plan(list(map(slice, edges, edges[1:])), 120, rate, repeats)


@given(RATES, st.floats(0.1, 4), st.floats(0.55, 0.95))
def test_keeps_what_the_new_rate_can_show_and_drops_the_rest(rate, slow, fast):
    wave = np.sin(2 * np.pi * slow * SECONDS)
    result = resampled(wave + np.sin(2 * np.pi * fast * rate * SECONDS), timing(rate))
    truth = np.sin(2 * np.pi * slow * np.arange(len(result)) / rate)
    assert len(result) == int(SECONDS[-1] * rate) + 1
    assert np.abs(result - truth)[6:-6].max() < 0.01


@given(st.one_of(RATES, st.just(144)), st.integers(0, 1000))
def test_a_spin_stays_a_spin_whatever_the_signs(rate, seed):
    random = np.random.default_rng(seed)
    spin = random.normal(size=3) * 5
    turns = np.roll(Rotation.from_rotvec(np.outer(SECONDS, spin)).as_quat(), 1, axis=1)
    result = resampled_rotations(turns * random.choice([-1, 1], (len(turns), 1)), timing(rate))
    truth = Rotation.from_rotvec(np.outer(np.arange(len(result)) / rate, spin))
    assert (scipy_rotation(result) * truth.inv()).magnitude().max() < 0.005


@given(st.one_of(RATES, st.just(240)), st.integers(1, 479))
def test_a_cut_stays_a_cut(rate, cut):
    values = SECONDS + 10 * (np.arange(len(SECONDS)) >= cut)
    result = resampled(values, timing(rate, 0, cut, len(SECONDS)))
    offsets = result - np.arange(len(result)) / rate
    assert np.minimum(np.abs(offsets), np.abs(offsets - 10)).max() < 0.005


def test_a_cycle_closes_on_a_whole_frame_even_after_a_full_turn():
    angles = np.linspace(0, 2 * np.pi, 134)
    cycle = timing(24, 0, 134, repeats=True)
    turns = np.column_stack([np.cos(angles / 2), 0 * angles, 0 * angles, np.sin(angles / 2)])
    result = resampled_rotations(turns, cycle)
    assert 2 * np.arctan2(result[:-1, 3], result[:-1, 0]) == pytest.approx(
        np.linspace(0, 2 * np.pi, 28)[:-1], abs=1e-4
    )
    values = resampled(angles + np.cos(angles), cycle)
    assert values[-1] - values[0] == pytest.approx(2 * np.pi)


def test_a_hop_between_two_new_frames_still_parts_two_plants():
    planted = np.ones((480, 1), bool)
    planted[101:104] = False
    new = resampled_contacts(Contacts((ContactPoint("Left", "Ball"),), planted), timing(24))
    assert np.flatnonzero(~new.planted).tolist() == [21]


@pytest.mark.parametrize("rate", [24, 50, 120])
def test_a_hand_stays_planted_while_the_foot_of_its_side_is_up_and_hops_on_its_own(rate):
    planted = np.ones((480, 3), bool)
    planted[:, 0], planted[101:104, 2] = False, False
    points = tuple(ContactPoint("Left", part) for part in ("Ball", "Hand", "Knee"))
    new = resampled_contacts(Contacts(points, planted), timing(rate))
    assert new.of("Left", "Hand").all() and len(measures.runs(new.of("Left", "Knee"))) == 2


def test_refuses_to_leave_a_single_frame():
    with pytest.raises(ClipError, match="check both rates"):
        timing(24, 0, 4)


@pytest.mark.parametrize("unit", [0.1, 0.01, 0.001, 0.0254, 0.0254 / 0.45])
@pytest.mark.parametrize(("leg", "scene_unit"), [(0.75, 1), (0.95, 0.3048 * 2)])
def test_a_known_unit_gives_the_true_size(unit, leg, scene_unit):
    assert real_size(leg / unit, 1, scene_unit).factor == pytest.approx(unit / scene_unit)


def test_other_sizes():
    assert real_size(0.45, 1, 1).factor == 1  # A child.
    assert real_size(54, 1, 1).factor == pytest.approx(0.01)  # A dog.
    assert real_size(90, 1, 0.01).factor == 1  # Centimetres in a scene of centimetres.
    assert real_size(0.009, 0.01, 1).factor == pytest.approx(100)  # Metres that were read as centimetres.
    assert real_size(30000, 1, 1).factor == pytest.approx(0.85 / 30000)  # No unit explains it.
    assert real_size(0.15, 0.01, 1).unit == "CMU units"  # As an FBX file, which claims centimetres.
    assert real_size(0.15, 0.01, 1, is_biped=False).factor == 1  # A cat.
    assert real_size(0.9, 1, 1, stated=0.45).factor == pytest.approx(0.5)


@pytest.mark.parametrize("leg", [0.12, 0.22, 1.5, 3, 4.5])
@pytest.mark.parametrize("in_bones", [None, 0.85, 88])
def test_a_doll_or_a_giant_keeps_its_size_however_its_object_is_scaled(leg, in_bones):
    sizing = real_size(leg, leg / (in_bones or leg), 1)
    assert (sizing.factor, sizing.leg, sizing.performer_leg) == (1, leg, 0.85)


@pytest.mark.parametrize(
    ("number", "object_scale", "is_biped", "metres"),
    [(150, 1, True, 1.5), (1500, 1, True, 1.5), (1.5, 0.01, True, 1.5), (30, 1, False, 0.3)],
)
def test_a_giant_or_an_animal_in_another_unit_is_converted_and_not_resized(
    number, object_scale, is_biped, metres
):
    leg = number * object_scale
    assert leg * real_size(leg, object_scale, 1, is_biped=is_biped).factor == pytest.approx(metres)
