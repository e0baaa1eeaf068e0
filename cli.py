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
from .formats.marker_files import UNITS, UP_AXES, MarkerFile, read_markers
from .formats.marker_set_files import read_marker_set
from .solvers.errors import FileError, SurefootError
from .solvers.feet import Floor, Settings
from .solvers.markers.solve import Settings as SolveSettings
from .solvers.markers.take import Take
from .solvers.sample_walk import sample_walk, with_skating

OPERATOR_FLAGS = ("correct_root", "floor", "floor_height", "strength", "frame_start", "frame_end")
SOLVE_FLAGS = ("refit", "repair", "smoothing")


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

    _add_solve(
        commands.add_parser("solve", help="turn the markers of a C3D or TRC file into a moving skeleton")
    )

    sample = commands.add_parser("sample", help="write a generated walk whose feet skate")
    sample.set_defaults(command=_sample)
    sample.add_argument("-o", "--output", type=Path, required=True, help="a .bvh, .fbx, .glb or .gltf file")
    return parser


def _add_solve(solve: argparse.ArgumentParser) -> None:
    solve.set_defaults(command=_solve)
    add = solve.add_argument
    add("input", type=Path, metavar="TAKE", help="a .c3d or .trc file")
    add("-o", "--output", type=Path, required=True, help="a .bvh, .fbx, .glb or .gltf file")
    add("--actor", help="whom to solve, where the file has several")
    add("--calibration", type=Path, metavar="TAKE", help="a static or other take, for one skeleton in all")
    add("--refit", action="store_true", help="keep that skeleton, but find the markers' places on it anew")
    add(
        "--marker-set",
        type=Path,
        metavar="FILE",
        help="a saved .toml set; default: recognised from the labels",
    )
    add("--units", choices=list(UNITS), help="default: from the file")
    add(
        "--up",
        type=str.upper,
        choices=UP_AXES,
        help="as --up=-Z for a negative one; default: from the markers",
    )
    add("--repair", action=argparse.BooleanOptionalAction, help="mend swaps, spikes and gaps (default)")
    add("--smoothing", type=_between(0, 5), help=f"from 0 to 5; default: {SolveSettings().smoothing:g}")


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
    from .scene.importing import open_file
    from .scene.stored import record_of

    _check_output(options.output, options.input)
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


def _solve(options: argparse.Namespace) -> list[str]:
    from .scene.context import empty_scene, fps_settings, select_only, set_clock
    from .scene.exporting import export_action
    from .scene.markers.layouts import assign_sites, marker_sets
    from .scene.markers.stored import take_record
    from .scene.markers.takes import add_take, check_size

    paths = [path for path in (options.calibration, options.input) if path]
    _check_output(options.output, *paths)
    chosen = read_marker_set(options.marker_set) if options.marker_set else None
    settings = {name: value for name in SOLVE_FLAGS if (value := getattr(options, name)) is not None}
    empty_scene()
    sets, lines = marker_sets()
    for path in paths:
        file = read_markers(path, options.units, options.up)
        markers = _actor_of(
            file, path, None if path != options.input and len(file.takes) == 1 else options.actor
        )
        check_size(path.name, markers)
        set_clock(fps_settings(markers.rate))
        take = add_take(path.stem, markers)
        assign_sites(take, sets, chosen)
        select_only([take])
        _call("solve_markers", **settings)
        record = take_record(take)
        settings["armature"] = record.result.name
        lines += [*file.warnings, f"{path.name}: {record.summary}", *record.warnings.splitlines()]
    motion = export_action(record.result, options.output, name=options.input.stem)
    return [*lines, f"{len(motion)} frames at {motion.rate:.4g} Hz written to {options.output}"]


def _actor_of(file: MarkerFile, path: Path, actor: str | None) -> Take:
    """A file of one nameless actor is anyone's."""
    if len(file.takes) == 1 and (actor is None or "" in file.takes):
        return next(iter(file.takes.values()))
    if actor not in file.takes:
        raise FileError(
            f'"{path.name}" has the markers of {" and ".join(file.takes)}: choose one with --actor'
        )
    return file.takes[actor]


def _check_output(output: Path, *inputs: Path) -> None:
    from .scene.file_types import file_type

    file_type(output)
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise FileError(f'"{output}" is the input too: name another file for the output')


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
