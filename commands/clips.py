"""Reads and writes a command's clip as its flags say."""

from argparse import Namespace
from pathlib import Path

from bpy.types import Action

from ..formats.animation_files import file_type
from ..scene.clip import true_rate
from ..scene.context import empty_scene
from ..scene.curves import Curves
from ..scene.files.exporting import export_action
from ..scene.files.opening import OpenedFile, open_file
from ..scene.memory import check_file
from ..scene.stored import record_of
from .outcome import Outcome


def open_clip(path: Path, options: Namespace, job: str, output: Path | None) -> tuple[OpenedFile, Action]:
    """Refuses at once a clip that there is no memory to import, run the operator `job` on, and write."""
    empty_scene()  # The file before this one is freed first.
    check_file(path, [job, *([f"export {file_type(output).value}"] if output else [])])
    opened = open_file(path, options.action, getattr(options, "bvh_up", None))
    action = Curves(opened.armature).action
    record_of(action).capture_rate = options.capture_rate
    return opened, action


def write_clip(
    outcome: Outcome, opened: OpenedFile, output: Path | None, options: Namespace, name: str
) -> None:
    assert output is not None
    rate = true_rate(opened.armature) if getattr(options, "true_time", False) else None
    motion = export_action(opened.armature, output, options.up_axis or opened.up, rate, name)
    outcome.frames, outcome.rate = len(motion), motion.rate
