import pytest

from surefoot.solvers.jobs.markers.take import is_unlabelled, plain

PLACEHOLDERS = (
    *("*115", "*12 (2)", "Unlabeled_3", "Unlabelled 1043", "UNLABELED", "Unidentified 7", "uname*4"),
    *("Marker 12", "Marker_1", "M012", "New 0001", "U_3", "Point7", "17", "", "  "),
)


@pytest.mark.parametrize("label", PLACEHOLDERS)
def test_placeholders_are_not_names(label):
    assert is_unlabelled(label)


@pytest.mark.parametrize(
    "label", ["C7", "T10", "S2", "L5", "LMT5", "MT1", "R_FM1", "r knee 1", "頭", "Marker_LASI"]
)
def test_names_are_kept(label):
    assert not is_unlabelled(label)


def test_spellings_of_one_name_are_alike():
    assert {plain(label) for label in ("R.ASIS", "r asis", "R_Asis")} == {"rasis"}
