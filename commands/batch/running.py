"""Runs a command on its files, and tells how they fared."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from ...formats.whole_files import make_folder
from ...solvers.errors import FileError
from .. import blender
from ..command import Outcome
from ..parser import COMMANDS
from ..terminal import Progress, interruptible, say
from . import plan
from .page import tally
from .plan import Task
from .report import Report, without_earlier_outputs
from .workers import run_tasks

Recorder = Callable[[Task, Outcome], None]


def run_command(options: Namespace, arguments: Sequence[str]) -> bool:
    """Runs a command, and returns whether every file succeeded. Raises before any work on a bad request."""
    command = COMMANDS[options.name]
    for path in plan.other_files(options).values():
        if not path.is_file():
            raise FileError(f'"{path}" does not exist or cannot be read: check the name and the folder')
    folder = plan.output_folder(command, options)
    if options.skip_done and not folder:
        raise FileError("Only a folder's report tells what is done: name a folder, or leave out --skip-done")
    report_folder = folder or plan.pattern_folder(command, options)
    report = Report(report_folder, options, is_hidden=not folder) if report_folder else None
    tasks = plan.find_inputs(command, options, report.outputs() if report else ())
    tasks = without_earlier_outputs(tasks, options)
    if report:
        report.follow_moves(tasks)
    if folder and report:
        tasks = plan.with_outputs_in(folder, tasks, command, options, report.owners())
        plan.check_keeps_inputs(tasks, options)
        with interruptible():
            return _run_with_report(tasks, report, options, arguments)
    tasks = plan.with_named_outputs(tasks, options) if command.writes else tasks
    plan.check_keeps_inputs(tasks, options)
    if report:
        report.check_replaces_only_its_own(tasks)
    with _recorded(tasks, report) as record:
        if len(tasks) == 1:
            record(tasks[0], _run_in_this_process(tasks[0], options))
            return True
        with interruptible():
            return _run_without_page(tasks, options, arguments, record)


@contextmanager
def _recorded(tasks: list[Task], report: Report | None) -> Iterator[Recorder]:
    if report is None:
        yield lambda *_: None
        return
    make_folder(report.folder)
    report.add_waiting(tasks)
    report.save()
    try:
        yield report.finish
    finally:
        report.close()


def _run_in_this_process(task: Task, options: Namespace) -> Outcome:
    if task.output and plan.CLIP_NAME in options.output:
        make_folder(task.output.parent)
    with blender.silenced(), interruptible(start=blender.register_once):
        outcome = COMMANDS[options.name].process(task.input, task.output, options, False)
    say([*outcome.summary, *outcome.details(task.output)], sys.stdout)
    return outcome


def _run_without_page(
    tasks: list[Task], options: Namespace, arguments: Sequence[str], record: Recorder
) -> bool:
    """Runs tasks with no HTML report, and prints all outcomes at the end, as one error if any failed."""
    outcomes: dict[Task, Outcome] = {}

    def keep(task: Task, outcome: Outcome) -> None:
        outcomes[task] = outcome
        record(task, outcome)

    _run_in_workers(tasks, options, arguments, keep, tells_each=False)
    failed = [task for task in tasks if outcomes[task].failure]
    lines = [f"{task.input.name} was left out. {outcomes[task].failure}" for task in failed]
    for task in (task for task in tasks if not outcomes[task].failure):
        lines += [_headline(task, outcomes[task]), *outcomes[task].details(task.output)]
    say(lines, sys.stderr if failed and tasks[0].output else sys.stdout)
    return not failed


def _run_with_report(tasks: list[Task], report: Report, options: Namespace, arguments: Sequence[str]) -> bool:
    to_do = [task for task in tasks if not (options.skip_done and report.is_done(task))]
    with _recorded(to_do, report) as record:
        try:
            _run_in_workers(to_do, options, arguments, record, tells_each=True)
        finally:
            rows = [report.row_of(task) for task in tasks]
            skipped = f" ({len(tasks) - len(to_do)} done before)" if len(to_do) < len(tasks) else ""
            say([f"{tally(rows)}{skipped}: see {report.html}"], sys.stdout)
    return not any(row.outcome.failure for row in rows)


def _run_in_workers(
    tasks: list[Task], options: Namespace, arguments: Sequence[str], record: Recorder, tells_each: bool
) -> None:
    # The largest go first, so that no worker is left alone with one at the end.
    order = sorted(tasks, key=lambda task: -_size(task.input)) if options.jobs > 1 else tasks
    outcomes = run_tasks(order, arguments, options.jobs, options.time_limit)
    with Progress(len(tasks)) as progress, closing(outcomes):
        for task, outcome in outcomes:
            record(task, outcome)
            lines = [_headline(task, outcome)] if tells_each else []
            if lines and task.output and task.output.stem != task.input.stem and not outcome.failure:
                lines.append(f"{task.name} is written to {task.output}, since its own name is taken")
            progress.advance(lines, sys.stderr if outcome.failure else sys.stdout)


def _headline(task: Task, outcome: Outcome) -> str:
    if outcome.failure:
        return f"{task.name} failed: {outcome.failure}"
    words = outcome.summary[-1]  # Some commands' lines name their input already.
    if words.startswith(task.input.name):
        return f"{task.name}{words.removeprefix(task.input.name)}"
    return f"{task.name}: {words}"


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
