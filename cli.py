"""The `surefoot` command: imports a file, calls operators and exports, through the `bpy` module."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib.util import find_spec
from tempfile import TemporaryFile
from typing import NoReturn

from . import register
from .commands import clean, retarget, sample, solve
from .solvers.errors import SurefootError

COMMANDS = {"clean": clean, "solve": solve, "retarget": retarget, "sample": sample}


def main() -> NoReturn:
    status = run(sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # The bpy module can crash or hang on a normal exit.


def run(arguments: Sequence[str]) -> int:
    """Returns the exit status. The scene is discarded."""
    options = _parser().parse_args(arguments)
    try:
        if "bpy" not in sys.modules and find_spec("bpy") is None:
            raise SurefootError('The bpy module is missing: install Surefoot with its "cli" extra')
        with _blender_silenced():
            _register_once()
            lines = options.command(options)
    except SurefootError as error:
        print(f"surefoot: {error}", file=sys.stderr)
        return 1
    print(*lines, sep="\n")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="surefoot", description="Motion capture cleanup through Blender.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        flags = subparsers.add_parser(name, help=command.HELP)
        flags.set_defaults(command=command.run)
        command.add_flags(flags)
    return parser


def _register_once() -> None:
    import bpy

    if not hasattr(bpy.types.Action, "surefoot"):
        register()


@contextmanager
def _blender_silenced() -> Iterator[None]:
    """Blender's importers print progress, and a traceback for a damaged file, from Python and from C."""
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    with TemporaryFile("w", errors="replace") as sink, redirect_stdout(sink), redirect_stderr(sink):
        _redirect(dict.fromkeys(saved, sink.fileno()))
        try:
            yield
        finally:
            _redirect(saved)
            for copy in saved.values():
                os.close(copy)


def _redirect(streams: dict[int, int]) -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    for stream, target in streams.items():
        os.dup2(target, stream)
