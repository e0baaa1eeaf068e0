"""Runs files in worker processes, so that one which crashes Blender takes no other with it.

Blender's extensions may have no threads, and Windows cannot wait on several pipes. So the answers are files,
which the leader looks for.
"""

import gc
import json
import os
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from tempfile import gettempdir

from ...formats.whole_files import make_folder, scratch_folder, whole_file
from ...solvers.errors import SurefootError
from .. import blender
from ..command import Outcome, reason_for
from ..parser import COMMANDS, make_parser
from .plan import Task

LOOK_SECONDS = 0.01
FILES_TO_A_WORKER = 50  # So that nothing which an importer may leak can add up.
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")
SERVE = "--serve"


def run_tasks(
    tasks: Sequence[Task], arguments: Sequence[str], jobs: int, time_limit: float
) -> Generator[tuple[Task, Outcome], None, None]:
    """Yields tasks' outcomes as they finish. Closing it stops all workers, and leaves no partial file."""
    waiting = deque(tasks)
    with ExitStack() as cleanup:
        workers = []
        for _ in range(min(jobs, len(tasks))):
            scratch = cleanup.enter_context(scratch_folder(Path(gettempdir()), private=True))
            workers.append(cleanup.enter_context(closing(Worker(arguments, scratch))))
        while waiting or any(worker.task for worker in workers):
            for worker in workers:
                task = worker.task
                try:
                    if task and (outcome := worker.collect(time_limit)):
                        yield task, outcome
                    if waiting and not worker.task:
                        worker.begin(task := waiting.popleft())
                except (SurefootError, OSError) as error:
                    assert task is not None
                    yield task, Outcome(failure=reason_for(error))
            time.sleep(LOOK_SECONDS)


class Worker:
    """A worker process, started on demand. It writes only drafts, which are moved into place here."""

    def __init__(self, arguments: Sequence[str], scratch: Path) -> None:
        self.task: Task | None = None
        self._arguments = list(arguments)
        self._process: subprocess.Popen[bytes] | None = None
        self._scratch, self._answer, self._log = scratch, scratch / "answer.json", scratch / "log.txt"
        self._draft = ExitStack()
        self._started, self._files = 0.0, 0

    def close(self) -> None:
        self._stop()
        self._discard_draft()

    def begin(self, task: Task) -> None:
        draft = None
        if task.output:
            make_folder(task.output.parent)
            draft = self._draft.enter_context(whole_file(task.output))
        if self._process is None or self._process.poll() is not None or self._files == FILES_TO_A_WORKER:
            self._restart()
        self.task, self._started, self._files = task, time.monotonic(), self._files + 1
        self._send([str(task.input), draft and str(draft), str(self._answer)])

    def collect(self, time_limit: float) -> Outcome | None:
        """The task's outcome, or None while it runs. Raises if the output cannot be moved into place."""
        assert self._process is not None
        status = self._process.poll()
        if self._answer.exists():
            outcome = Outcome(**json.loads(self._answer.read_bytes()))
            self._answer.unlink()
        elif status is not None:
            outcome = Outcome(failure=self._cause_of_death(status))
        elif time.monotonic() - self._started > time_limit:
            self._stop()
            outcome = Outcome(failure=f"It was given up after {time_limit:g} s: raise --time-limit")
        else:
            return None
        self.task = None
        if outcome.failure:
            self._discard_draft()
        self._draft.close()
        return outcome

    def _discard_draft(self) -> None:
        """Discards the draft, by ending its `whole_file` block with an error."""
        with suppress(SurefootError), self._draft:
            raise SurefootError

    def _restart(self) -> None:
        self._stop()
        command, paths = _how_to_start()
        environment = ONE_THREAD | dict(os.environ) | paths | {"TMPDIR": str(self._scratch)}
        with self._log.open("wb") as log:
            # In a session of its own, so that Ctrl+C reaches only the leader.
            self._process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=environment,
                start_new_session=True,
            )
        self._files = 0
        self._send(self._arguments)

    def _send(self, message: object) -> None:
        assert self._process is not None and self._process.stdin is not None
        with suppress(OSError):  # It has died, as `collect` will find.
            self._process.stdin.write(f"{json.dumps(message)}\n".encode())

    def _stop(self) -> None:
        if self._process:
            with self._process:
                self._process.kill()
        self._answer.unlink(missing_ok=True)

    def _cause_of_death(self, status: int) -> str:
        if status < 0:
            return f"The worker died ({signal.strsignal(-status)}): check that memory is free, and try again"
        last_line = self._log.read_text("utf-8", "replace").strip().splitlines()[-1:]
        cause = "; ".join([f"status {status}", *last_line])
        return f"The worker died ({cause}): run this file alone to see more"


def _how_to_start() -> tuple[list[str], dict[str, str]]:
    """The command that starts a worker, and the environment that it needs to find this same package."""
    blender = sys.modules["bpy"].app.binary_path if "bpy" in sys.modules else ""
    if blender:
        return [blender, "--threads", "1", "--command", "surefoot", SERVE], {}
    package_parent = Path(__file__).parents[3]  # Where a script that has not installed the package has it.
    paths = [os.environ.get("PYTHONPATH")]
    if (package_parent / "surefoot").is_dir():
        paths.append(str(package_parent))
    # With -P, a stray numpy.py in the current folder is not imported.
    command = [sys.executable, "-P", "-X", "utf8", "-m", "surefoot.cli", SERVE]
    return command, {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def serve() -> None:
    """The main loop of a worker process. It ends when its input closes, and so when its leader dies.

    Standard input has a line of JSON with the command's arguments, and then a line for each file: the input,
    the output and where to put the answer.
    """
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
