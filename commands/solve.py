"""`surefoot solve`."""

import argparse
from pathlib import Path

from ..formats.marker_files import UNITS, UP_AXES, MarkerFile, read_markers
from ..formats.marker_set_files import read_marker_set
from ..solvers.errors import FileError
from ..solvers.markers.solve import Settings
from ..solvers.markers.take import Take
from .common import ANIMATION_FILE, between, call, check_output, written

HELP = "turn the markers of a C3D or TRC file into a moving skeleton"
OPERATOR_FLAGS = ("refit", "repair", "smoothing")


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="TAKE", help="a .c3d or .trc file")
    add("-o", "--output", type=Path, required=True, help=ANIMATION_FILE)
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
    add("--smoothing", type=between(0, 5), help=f"from 0 to 5; default: {Settings().smoothing:g}")


def run(options: argparse.Namespace) -> list[str]:
    from ..scene.context import empty_scene, fps_settings, select_only, set_clock
    from ..scene.exporting import export_action
    from ..scene.markers.layouts import assign_sites, marker_sets
    from ..scene.markers.stored import take_record
    from ..scene.markers.takes import add_take, check_size

    paths = [path for path in (options.calibration, options.input) if path]
    check_output(options.output, *paths)
    chosen = read_marker_set(options.marker_set) if options.marker_set else None
    settings = {name: value for name in OPERATOR_FLAGS if (value := getattr(options, name)) is not None}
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
        call("solve_markers", **settings)
        record = take_record(take)
        settings["armature"] = record.result.name
        lines += [*file.warnings, f"{path.name}: {record.summary}", *record.warnings.splitlines()]
    motion = export_action(record.result, options.output, name=options.input.stem)
    return [*lines, written(motion, options.output)]


def _actor_of(file: MarkerFile, path: Path, actor: str | None) -> Take:
    """A file of one nameless actor is anyone's."""
    if len(file.takes) == 1 and (actor is None or "" in file.takes):
        return next(iter(file.takes.values()))
    if actor not in file.takes:
        raise FileError(
            f'"{path.name}" has the markers of {" and ".join(file.takes)}: choose one with --actor'
        )
    return file.takes[actor]
