"""The definition of a command that processes files."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from .outcome import Outcome


@dataclass(frozen=True)
class Command:
    """A command. `process` takes an input, any output, the options, and whether to measure for a report.

    It `reads` files with these endings from a folder. If it `writes`, that gives the usual ending of an
    input's output. Figures that it `cannot_mend` are shown, but are not held against a file.
    """

    help: str
    add_flags: Callable[[ArgumentParser], None]
    process: Callable[[Path, Path | None, Namespace, bool], Outcome]
    reads: Collection[str]
    writes: Callable[[Path, Namespace], str] | None = None
    cannot_mend: Collection[str] = ()
