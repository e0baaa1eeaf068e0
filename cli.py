"""The `surefoot` command, through the `bpy` module or as `blender --command surefoot`."""

import os
import sys
import traceback
from collections.abc import Sequence
from typing import Any, NoReturn

from .commands import blender, sample
from .commands.batch.running import run_command
from .commands.batch.workers import SERVE, serve
from .commands.command import reason_for
from .commands.parser import make_parser
from .commands.terminal import flush, say
from .solvers.errors import SurefootError

INTERRUPTED = 130  # As shells report Ctrl+C.

_handles: list[Any] = []


def main() -> NoReturn:
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        # Blender's names and paths are UTF-8 under any locale, and its own Python runs in this mode too.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    status = 1
    try:
        status = _status(sys.argv[1:])
    except BaseException:  # noqa: BLE001
        traceback.print_exc()
    finally:
        flush()
        os._exit(status)  # The bpy module can crash or hang on a normal exit.


def run(arguments: Sequence[str]) -> int:
    """Returns the exit status. The scene is discarded."""
    if list(arguments) == [SERVE]:
        serve()
        return 0
    options = make_parser().parse_args(arguments)
    try:
        blender.check_available()
        if options.name == "sample":
            say([sample.run(options)], sys.stdout)
            return 0
        return 0 if run_command(options, arguments) else 1
    except (SurefootError, OSError, MemoryError) as error:
        say([f"surefoot: {reason_for(error)}"], sys.stderr)
        return 1
    except KeyboardInterrupt:
        say(["surefoot: interrupted; no file is left half written"], sys.stderr)
        return INTERRUPTED


def register() -> None:
    import bpy

    _handles.append(bpy.utils.register_cli_command("surefoot", _status))


def unregister() -> None:
    import bpy

    bpy.utils.unregister_cli_command(_handles.pop())


def _status(arguments: Sequence[str]) -> int:
    try:
        return run(arguments)
    except SystemExit as stop:  # After help, or bad flags.
        return int(stop.code or 0)


if __name__ == "__main__":
    main()
