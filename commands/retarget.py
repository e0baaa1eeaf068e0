"""`surefoot retarget`."""

import argparse
from pathlib import Path

from ..formats.animation_files import SUFFIXES, FileType, plain_stem
from . import flags
from .blender import call
from .command import Command
from .outcome import Outcome


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    flags.add_files(parser, "CLIP", flags.ANIMATION_FILE, flags.OUTPUT)
    add("--onto", type=Path, required=True, metavar="CHARACTER", help="such a file, or a .blend")
    add("--armature", help="the character's, where its file has several")
    add("--map", type=Path, metavar="FILE", help="a saved .json bone map; default: the bones are found")
    flags.add_clip(parser)
    flags.add_export(parser, "the character's, or FBX for a .blend", "the character's")


def process(path: Path, output: Path | None, options: argparse.Namespace, measures: bool) -> Outcome:
    from ..scene.curves import Curves
    from ..scene.retarget.character_files import add_character
    from ..scene.retarget.presets import load_map
    from ..scene.stored import record_of
    from .clips import open_clip, write_clip
    from .measuring import measure_input, measure_output

    (opened, action), outcome = open_clip(path, options, "retarget", output), Outcome()
    label = f"{path.name}, {action.name}" if opened.other_actions(action.name) else path.name
    if measures:
        measure_input(outcome, opened.armature)
    source, character = add_character(options.onto, opened.armature, options.armature)
    if options.map:
        load_map(options.map, source, character.armature)
    call("retarget", outcome, source=source.name)
    outcome.summary = [f"{label}: {record_of(Curves(character.armature).action).summary}"]
    if measures:
        measure_output(outcome, character.armature)
    write_clip(outcome, character, output, options, options.action or plain_stem(path))
    return outcome


def _usual_ending(_clip: Path, options: argparse.Namespace) -> str:
    ending: str = options.onto.suffix
    return ending if ending.lower() in SUFFIXES else FileType.FBX.value


COMMAND = Command(
    help="put clips on a character, and lock its planted feet",
    add_flags=add_flags,
    process=process,
    reads=SUFFIXES,
    writes=_usual_ending,
)
