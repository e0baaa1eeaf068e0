"""The main loop of a worker process.

Its standard input has a line of JSON with the command's arguments, and then a line for each file: the
input, the output and where to put the answer. It ends when that closes, and so when its leader dies.
"""

import gc
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from ...formats.whole_files import whole_file
from ...solvers.errors import SurefootError
from .. import blender
from ..outcome import Outcome, reason_for
from ..parser import COMMANDS, make_parser

SERVE = "--serve"


def serve() -> None:
    options = make_parser().parse_args(json.loads(sys.stdin.readline()))
    with _on_one_core():
        blender.register_once()
    gc.freeze()  # So that collecting after each file is quick.
    for line in iter(sys.stdin.readline, ""):
        source, output, answer = json.loads(line)
        try:
            with blender.silenced():
                outcome = COMMANDS[options.name].process(Path(source), output and Path(output), options, True)
        except (SurefootError, OSError, MemoryError) as error:
            outcome = Outcome(failure=reason_for(error))
        with whole_file(Path(answer)) as draft:
            draft.write_text(json.dumps(asdict(outcome)))
        gc.collect()  # The importers leave large cycles behind, which would pile up for dozens of files.


@contextmanager
def _on_one_core() -> Iterator[None]:
    """Pins the process to one core. The bpy module has no `--threads`, but counts its cores at start.

    Its idle threads spin after each frame, and would take their time from the other workers.
    """
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {cores[os.getpid() % len(cores)]})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
