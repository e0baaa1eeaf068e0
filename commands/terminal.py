"""The commands' terminal: printing and progress, which outlive a closed stream, and Ctrl+C."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TextIO

from ..solvers.errors import SurefootError

CELLS = 20


class Progress:
    """A bar on standard error. On a terminal it is drawn over itself; in a log, each time that it grows."""

    def __init__(self, total: int) -> None:
        self._total, self._done, self._start = total, 0, time.monotonic()
        self._shown, self._cells = "", -1

    def __enter__(self) -> "Progress":
        self._draw()
        return self

    def __exit__(self, *_: object) -> None:
        self._erase()

    def advance(self, lines: list[str], stream: TextIO) -> None:
        self._erase()
        say(lines, stream)
        self._done += 1
        self._draw()

    def _draw(self) -> None:
        if self._total < 2:
            return
        cells, spent = CELLS * self._done // self._total, time.monotonic() - self._start
        left = timedelta(seconds=round(spent * (self._total / max(self._done, 1) - 1)))
        bar = f"[{'#' * cells:-<{CELLS}}] {self._done}/{self._total}"
        bar += f", about {left} left" if 0 < self._done < self._total else ""
        if sys.stderr and sys.stderr.isatty():
            write(bar, sys.stderr)
            self._shown = bar
        elif cells > self._cells:
            say([bar], sys.stderr)
        self._cells = cells

    def _erase(self) -> None:
        write(f"\r{' ' * len(self._shown)}\r" if self._shown else "", sys.stderr)
        self._shown = ""


def say(lines: list[str], stream: TextIO | None) -> None:
    """Prints lines, replacing control characters, since a name could hold terminal escape codes."""
    text = "".join(f"{line}\n" for line in lines)
    write("".join(letter if letter.isprintable() or letter == "\n" else "?" for letter in text), stream)


def write(text: str, stream: TextIO | None) -> None:
    if stream:
        encoding = stream.encoding or "utf-8"
        with suppress(OSError):
            stream.write(text.encode(encoding, "replace").decode(encoding))
            stream.flush()


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        write("", stream)


@contextmanager
def interruptible(start: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Turns Ctrl+C, a closed terminal or a request to end into `KeyboardInterrupt`, so tidying can finish.

    It does so only after `start`, since Blender crashes if it is interrupted while it loads.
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
