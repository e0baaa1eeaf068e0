"""`surefoot retarget`."""

import argparse
from pathlib import Path

from ..solvers.errors import FileError, SurefootError
from .common import ANIMATION_FILE, add_capture_rate, call, check_output, written

HELP = "put clips on a character, and lock its planted feet"
CLIP_NAME = "{clip}"


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("clips", type=Path, nargs="+", metavar="CLIP", help=ANIMATION_FILE)
    add("--onto", type=Path, required=True, metavar="CHARACTER", help="such a file, or a .blend")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        help=f"the file to write; {CLIP_NAME} stands for the clip's name",
    )
    add("--action", help="which animation to take, where a clip's file has several")
    add("--armature", help="the character's, where its file has several")
    add("--map", type=Path, metavar="FILE", help="a saved .json bone map; default: the bones are found")
    add_capture_rate(parser)


def run(options: argparse.Namespace) -> list[str]:
    """One bad clip does not keep the others from being written."""
    outputs = [Path(str(options.output).replace(CLIP_NAME, clip.stem)) for clip in options.clips]
    if len(set(outputs)) < len(outputs):
        raise FileError(
            f"Several clips would be written to one file: put {CLIP_NAME} in the output's name, "
            "and give the clips different names"
        )
    for output in outputs:
        check_output(output, *options.clips, options.onto)
    lines, failures = [], []
    for clip, output in zip(options.clips, outputs, strict=True):
        try:
            lines += _retarget(clip, output, options)
        except SurefootError as error:
            failures.append(error if len(outputs) == 1 else f"{clip.name} was left out. {error}")
    if failures:
        raise SurefootError("\n".join(map(str, [*failures, *lines])))
    return lines


def _retarget(clip: Path, output: Path, options: argparse.Namespace) -> list[str]:
    from ..scene.curves import Curves
    from ..scene.exporting import export_action
    from ..scene.importing import open_file
    from ..scene.retarget.character_files import add_character
    from ..scene.retarget.presets import load_map
    from ..scene.stored import record_of

    opened = open_file(clip, options.action)
    action = Curves(opened.armature).action
    record_of(action).capture_rate = options.capture_rate
    label = f"{clip.name}, {action.name}" if opened.other_actions(action.name) else clip.name
    source, character = add_character(options.onto, opened.armature, options.armature)
    if options.map:
        load_map(options.map, source, character.armature)
    call("retarget", source=source.name)
    summary = record_of(Curves(character.armature).action).summary
    motion = export_action(character.armature, output, character.up, name=options.action or clip.stem)
    return [f"{label}: {summary}", written(motion, output)]
