"""Ctrl+C, a closed terminal or a request to end, as a `KeyboardInterrupt` that lets tidying up finish."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..solvers.errors import SurefootError


@contextmanager
def interruptible(start: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Raises `KeyboardInterrupt` on a signal, but only after `start`: Blender crashes if interrupted while it
    loads.
    """
    received: list[int] = []

    def note(number: int, _frame: object) -> None:
        received.append(number)

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        if not isinstance(sys.exception(), KeyboardInterrupt | GeneratorExit):
            raise KeyboardInterrupt

    before = {number: signal.signal(number, note) for number in _signals()}
    try:
        start()
        for number in before:  # Only now, since Blender takes Ctrl+C for itself as it loads.
            signal.signal(number, interrupt)
        if received:
            raise KeyboardInterrupt
        yield
    except SurefootError:
        if received:  # Blender turns one inside an operator into that operator's failure.
            raise KeyboardInterrupt from None
        raise
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)


def _signals() -> list[int]:
    """The signals to handle. SIGHUP is left alone under nohup."""
    hang_up = getattr(signal, "SIGHUP", None)
    heeded = [hang_up] if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *heeded]
