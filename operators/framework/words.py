"""Figures as reports and panels give them."""


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def rate_in_doubt(rate: float) -> str:
    return f"its steps do not show the capture rate, so {rate:.4g} Hz was assumed: enter the real one"


def millimetres(metres: float) -> str:
    return f"{1000 * metres:.{1 if metres < 0.00995 else 0}f} mm"
