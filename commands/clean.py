"""`surefoot clean`."""

import argparse
from pathlib import Path

from ..formats.animation_files import SUFFIXES
from ..solvers.feet import Floor, Settings
from . import flags
from .blender import call
from .command import Command
from .outcome import Outcome

OPERATOR_FLAGS = (
    "correct_root",
    "floor",
    "floor_height",
    "level_floor",
    "ground",
    "strength",
    "frame_start",
    "frame_end",
)


def add_flags(parser: argparse.ArgumentParser) -> None:
    defaults, add = Settings(), parser.add_argument
    flags.add_files(parser, "CLIP", flags.ANIMATION_FILE, flags.OUTPUT)
    flags.add_clip(parser)
    add(
        "--correct-root",
        action=argparse.BooleanOptionalAction,
        default=defaults.correct_root,
        help="take drift out of the root's path (default)",
    )
    add(
        "--floor",
        type=str.upper,
        choices=[floor.value for floor in Floor],
        help=f"default: {defaults.floor.value}",
    )
    add("--floor-height", type=flags.between(-1e9, 1e9), metavar="Z", help="implies --floor HEIGHT")
    add("--level-floor", action="store_true", default=None, help="the floor has no stairs")
    add("--ground", metavar="NAME", help="a mesh in the file for the feet to land on")
    add(
        "--strength", type=flags.between(0, 1), default=defaults.strength, help="0 to 1; default: %(default)g"
    )
    add("--frame-start", type=flags.FRAME, metavar="FRAME", help="the first frame to clean")
    add("--frame-end", type=flags.FRAME, metavar="FRAME", help="the last frame to clean")
    flags.add_export(parser, "the input's", "the input's")


def process(path: Path, output: Path | None, options: argparse.Namespace, measures: bool) -> Outcome:
    from ..operators.feet.clean import cleaned_action
    from ..operators.feet.reports import no_plants
    from ..scene.clip import read_clip
    from ..scene.stored import record_of
    from .clips import open_clip, write_clip
    from .measuring import measure_input, measure_output

    opened, source = open_clip(path, options, "clean_feet", output)
    outcome, other_actions = Outcome(), opened.other_actions(source.name)
    settings = flags.given(options, *OPERATOR_FLAGS)
    if "floor_height" in settings:
        settings.setdefault("floor", Floor.HEIGHT.value)
    floor = (options.floor_height or 0) if settings.get("floor") == Floor.HEIGHT.value else None

    if measures:
        measure_input(outcome, opened.armature, floor, bool(options.level_floor))
    call("clean_feet", outcome, **settings)
    result = cleaned_action(opened.armature)
    outcome.summary = [record_of(result).summary if result else no_plants(read_clip(opened.armature))]
    if measures:
        measure_output(outcome, opened.armature, floor, bool(options.level_floor))

    write_clip(outcome, opened, output, options, source.name)
    if other_actions:
        outcome.notes.append(f"Actions left out, which --action can choose: {', '.join(other_actions)}")
    if others := opened.other_objects():
        outcome.notes.append(f"Objects left out, being no part of the character: {', '.join(others)}")
    return outcome


COMMAND = Command(
    help="hold the planted feet of BVH, FBX or glTF files still",
    add_flags=add_flags,
    process=process,
    reads=SUFFIXES,
    writes=lambda path, _: path.suffix,
)
