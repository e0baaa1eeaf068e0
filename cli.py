"""The `surefoot` command: imports a file, calls operators and exports, through the `bpy` module."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NoReturn

from . import register
from .solvers.errors import FileError, SurefootError
from .solvers.feet import Floor, Settings
from .solvers.sample_walk import sample_walk, with_skating

OPERATOR_FLAGS = ("correct_root", "floor", "floor_height", "strength", "frame_start", "frame_end")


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
    defaults = Settings()
    parser = argparse.ArgumentParser(prog="surefoot", description="Motion capture cleanup through Blender.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    clean = commands.add_parser("clean", help="hold the planted feet of a BVH, FBX or glTF file still")
    clean.set_defaults(command=_clean)
    add = clean.add_argument
    add("input", type=Path, help="a .bvh, .fbx, .glb or .gltf file")
    add("-o", "--output", type=Path, required=True, help="the file to write; its ending decides the type")
    add("--action", help="which animation to clean, where the file has several")
    add(
        "--capture-rate",
        type=_between(0, 2000),
        default=0,
        metavar="HZ",
        help="default: from the file and its steps",
    )
    add(
        "--correct-root",
        action=argparse.BooleanOptionalAction,
        help="take drift out of the root's path (default)",
    )
    add(
        "--floor",
        type=str.upper,
        choices=[floor.value for floor in Floor],
        help=f"default: {defaults.floor.value}",
    )
    add("--floor-height", type=_between(-1e9, 1e9), metavar="Z", help="implies --floor HEIGHT")
    add("--strength", type=_between(0, 1), help=f"from 0 to 1; default: {defaults.strength:g}")
    add("--frame-start", type=int, metavar="FRAME", help="the first frame to clean")
    add("--frame-end", type=int, metavar="FRAME", help="the last frame to clean")

    sample = commands.add_parser("sample", help="write a generated walk whose feet skate")
    sample.set_defaults(command=_sample)
    sample.add_argument("-o", "--output", type=Path, required=True, help="a .bvh, .fbx, .glb or .gltf file")
    return parser


def _between(lowest: float, highest: float) -> Any:
    def number(text: str) -> float:
        if not lowest <= float(text) <= highest:
            raise argparse.ArgumentTypeError(f"{text} is not from {lowest:g} to {highest:g}")
        return float(text)

    return number


def _clean(options: argparse.Namespace) -> list[str]:
    from .operators.feet.clean import cleaned_action
    from .operators.feet.reports import no_plants
    from .scene.clip import read_clip
    from .scene.curves import Curves
    from .scene.exporting import export_action
    from .scene.file_types import file_type
    from .scene.importing import open_file
    from .scene.stored import record_of

    file_type(options.output)
    if options.output.exists() and options.input.exists() and options.output.samefile(options.input):
        raise FileError(f'"{options.output}" is the input too: name another file for the output')
    opened = open_file(options.input, options.action)
    source = Curves(opened.armature).action
    other_actions = opened.other_actions(source.name)
    record_of(source).capture_rate = options.capture_rate
    settings = {name: value for name in OPERATOR_FLAGS if (value := getattr(options, name)) is not None}
    if "floor_height" in settings:
        settings.setdefault("floor", Floor.HEIGHT.value)

    _call("clean_feet", **settings)
    result = cleaned_action(opened.armature)
    lines = [record_of(result).summary if result else no_plants(read_clip(opened.armature))]

    motion = export_action(opened.armature, options.output, opened.up, name=source.name)
    lines.append(f"{len(motion)} frames at {motion.rate:.4g} Hz written to {options.output}")
    if other_actions:
        lines.append(f"Actions left out, which --action can choose: {', '.join(other_actions)}")
    if other_objects := opened.other_objects():
        lines.append(f"Objects left out, being no part of the character: {', '.join(other_objects)}")
    return lines


def _sample(options: argparse.Namespace) -> list[str]:
    from .scene.context import empty_scene
    from .scene.creating import add_animated_armature
    from .scene.exporting import export_action

    empty_scene()
    walk = with_skating(sample_walk()[0])
    export_action(add_animated_armature("Walk", walk), options.output, rate=walk.rate)
    return [f"{len(walk)} frames of a skating walk written to {options.output}"]


def _register_once() -> None:
    import bpy

    if not hasattr(bpy.types.Action, "surefoot"):
        register()


def _call(operator: str, **settings: object) -> None:
    import bpy

    try:
        getattr(bpy.ops.surefoot, operator)(**settings)  # type: ignore[attr-defined]
    except RuntimeError as error:  # How a script sees an operator's error report.
        raise SurefootError(str(error).removeprefix("Error: ").strip()) from error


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
