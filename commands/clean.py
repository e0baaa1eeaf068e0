"""`surefoot clean`."""

import argparse
from pathlib import Path

from ..solvers.feet import Floor, Settings
from .common import ANIMATION_FILE, add_capture_rate, between, call, check_output, written

HELP = "hold the planted feet of a BVH, FBX or glTF file still"
OPERATOR_FLAGS = ("correct_root", "floor", "floor_height", "ground", "strength", "frame_start", "frame_end")


def add_flags(parser: argparse.ArgumentParser) -> None:
    defaults = Settings()
    add = parser.add_argument
    add("input", type=Path, help=ANIMATION_FILE)
    add("-o", "--output", type=Path, required=True, help="the file to write; its ending decides the type")
    add("--action", help="which animation to clean, where the file has several")
    add_capture_rate(parser)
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
    add("--floor-height", type=between(-1e9, 1e9), metavar="Z", help="implies --floor HEIGHT")
    add("--ground", metavar="NAME", help="a mesh in the file for the feet to land on")
    add("--strength", type=between(0, 1), help=f"from 0 to 1; default: {defaults.strength:g}")
    add("--frame-start", type=int, metavar="FRAME", help="the first frame to clean")
    add("--frame-end", type=int, metavar="FRAME", help="the last frame to clean")


def run(options: argparse.Namespace) -> list[str]:
    from ..operators.feet.clean import cleaned_action
    from ..operators.feet.reports import no_plants
    from ..scene.clip import read_clip
    from ..scene.curves import Curves
    from ..scene.exporting import export_action
    from ..scene.importing import open_file
    from ..scene.stored import record_of

    check_output(options.output, options.input)
    opened = open_file(options.input, options.action)
    source = Curves(opened.armature).action
    other_actions = opened.other_actions(source.name)
    record_of(source).capture_rate = options.capture_rate
    settings = {name: value for name in OPERATOR_FLAGS if (value := getattr(options, name)) is not None}
    if "floor_height" in settings:
        settings.setdefault("floor", Floor.HEIGHT.value)

    call("clean_feet", **settings)
    result = cleaned_action(opened.armature)
    lines = [record_of(result).summary if result else no_plants(read_clip(opened.armature))]

    motion = export_action(opened.armature, options.output, opened.up, name=source.name)
    lines.append(written(motion, options.output))
    if other_actions:
        lines.append(f"Actions left out, which --action can choose: {', '.join(other_actions)}")
    if other_objects := opened.other_objects():
        lines.append(f"Objects left out, being no part of the character: {', '.join(other_objects)}")
    return lines
