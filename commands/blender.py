"""Blender as the commands use it: with Surefoot registered, and without its chatter."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib.util import find_spec
from pathlib import Path

from ..solvers.errors import SurefootError
from .command import Outcome
from .terminal import flush


def check_available() -> None:
    if "bpy" not in sys.modules and find_spec("bpy") is None:
        raise SurefootError('The bpy module is missing: install Surefoot with its "cli" extra')


def register_once() -> None:
    import bpy

    from .. import operators

    if not hasattr(bpy.types.Action, "surefoot"):
        operators.register()


def call(operator: str, outcome: Outcome, **settings: object) -> None:
    """Runs an operator. Its warnings become the outcome's, and its error is raised."""
    import bpy

    from ..operators.framework.base import warnings_to

    try:
        with warnings_to(outcome.warnings.append):
            getattr(bpy.ops.surefoot, operator)(**settings)  # type: ignore[attr-defined]
    except RuntimeError as error:  # How a script sees an operator's error report.
        raise SurefootError(str(error).removeprefix("Error: ").strip()) from error


@contextmanager
def silenced() -> Iterator[None]:
    """Discards stdout and stderr, where Blender's importers print progress and tracebacks, also from C."""
    saved = {stream: os.dup(stream) for stream in (1, 2) if (sys.stdout, sys.stderr)[stream - 1]}
    try:
        with Path(os.devnull).open("w", errors="replace") as sink:
            _redirect(dict.fromkeys(saved, sink.fileno()))
            with redirect_stdout(sink), redirect_stderr(sink):
                yield
    finally:
        _redirect(saved)
        for copy in saved.values():
            os.close(copy)


def _redirect(streams: dict[int, int]) -> None:
    flush()
    for stream, target in streams.items():
        os.dup2(target, stream)
