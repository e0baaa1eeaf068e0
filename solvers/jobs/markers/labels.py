"""Tells a marker's name from the placeholder that a capture system gives to a nameless trajectory."""

import re

_NAMELESS = r"un(?:label+ed|named|identified|known|assigned)|uname|ghost|noname"
_NUMBERED = r"marker|mkr|mrk|point|pt|traj(?:ectory)?|track|new|m|p|u"
# No other letter may come before a number: C7, T10, L5 and S2 are vertebrae.
_PLACEHOLDER = re.compile(rf"(?:(?:{_NAMELESS})(?:{_NUMBERED})?s?|marker|point)\d*|(?:{_NUMBERED})\d+|\d*")


def is_unlabelled(label: str) -> bool:
    """True for `*115`, `Unlabeled_3`, `Marker 12`, `M012`, a bare number, a blank and the like."""
    return _PLACEHOLDER.fullmatch(plain(label)) is not None


def plain(label: str) -> str:
    """Only the letters and digits, in lower case: `R.ASIS` and `r_asis` are both `rasis`."""
    return "".join(filter(str.isalnum, label.lower()))
