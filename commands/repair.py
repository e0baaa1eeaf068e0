"""`surefoot repair`."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ..formats.animation_files import INPUT_SUFFIXES, written_suffix
from ..formats.performance_files import is_other_data
from ..solvers.jobs.capture import RepairSettings
from . import flags
from .blender import call
from .command import Command, Outcome

if TYPE_CHECKING:
    from bpy.types import Object

DEFAULTS = asdict(RepairSettings())


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    flags.add_files(parser, "CLIP", flags.ANIMATION_FILE, flags.OUTPUT)
    flags.add_clip(parser, true_time=False)
    add("--stand-up", action=BooleanOptionalAction, help="find the up axis and the camera's tilt (default)")
    add("--fix-poses", action=BooleanOptionalAction, help="repair flips, jitter and frozen ends (default)")
    add(
        "--rebuild-travel", action=BooleanOptionalAction, help="take the root's path from the steps (default)"
    )
    add("--leg-length", type=flags.between(0, 100), metavar="METRES", help="default: the unit is guessed")
    parser.set_defaults(**DEFAULTS)
    flags.add_export(parser, "the input's", "the input's")


def process(path: Path, output: Path | None, options: Namespace, measures: bool) -> Outcome:
    from ..scene.context import fps_settings, set_clock
    from .clips import open_clip, rewrite_takes

    assert output is not None
    opened = open_clip(path, options, "repair_capture", output)
    if options.capture_rate:  # Every pose is then kept, and written at that rate.
        set_clock(fps_settings(options.capture_rate))
    return rewrite_takes(
        opened, output, options, lambda actor: _repair(actor, options, measures), retimes=True
    )


def _repair(actor: "Object", options: Namespace, measures: bool) -> Outcome:
    """Repairs what the active armature plays."""
    from ..scene.results.results import assigned
    from ..scene.stored import record_of
    from .measuring import measure_input, measure_output

    outcome = Outcome()
    if measures:
        measure_input(outcome, actor)
    call("repair_capture", outcome, **flags.given(options, *DEFAULTS, "leg_length"))
    outcome.summary = [record_of(assigned(actor)).summary]
    if measures:
        measure_output(outcome, actor)
    return outcome


COMMAND = Command(
    help="repair clips from one camera or a Kinect",
    add_flags=add_flags,
    process=process,
    reads=INPUT_SUFFIXES,
    skips=is_other_data,
    writes=lambda path, _: written_suffix(path),
)
