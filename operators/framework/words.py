"""Wording that reports and panels share: counts, lengths and optional remarks."""

from collections.abc import Mapping


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def capitalised(text: str) -> str:
    """The text with its first letter in upper case. Unlike `str.capitalize`, it leaves the others."""
    return text[:1].upper() + text[1:]


def that_apply(remarks: Mapping[str, object]) -> list[str]:
    """The remarks whose conditions are true, in order."""
    return [remark for remark, applies in remarks.items() if applies]


def rate_in_doubt(rate: float) -> str:
    return f"its steps do not show the capture rate, so {rate:.4g} Hz was assumed: enter the real one"


def millimetres(metres: float) -> str:
    return f"{1000 * metres:.{1 if metres < 0.00995 else 0}f} mm"
