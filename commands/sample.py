"""`surefoot sample`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..solvers.sample_walk import sample_walk, with_skating
from . import blender
from .flags import ANIMATION_FILE
from .terminal import interruptible

HELP = "write a generated walk whose feet skate"


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, help=ANIMATION_FILE)


def run(options: Namespace) -> str:
    with blender.silenced(), interruptible(start=blender.register_once):
        return _write(options.output)


def _write(output: Path) -> str:
    from ..scene.clip.creating import add_animated_armature
    from ..scene.context import empty_scene
    from ..scene.files.export.clips import ExportClip, ExportSettings, export_clips

    empty_scene()
    walk = with_skating(sample_walk()[0])
    clip = ExportClip("Walk", output, rate=walk.rate)
    export_clips([add_animated_armature("Walk", walk)], [clip], ExportSettings())
    return f"{len(walk)} frames of a skating walk written to {output}"
