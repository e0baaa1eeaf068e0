"""What the commands have in common."""

import argparse
from pathlib import Path
from typing import Any

from ..solvers.errors import FileError, SurefootError
from ..solvers.motion import Motion

ANIMATION_FILE = "a .bvh, .fbx, .glb or .gltf file"


def add_capture_rate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--capture-rate",
        type=between(0, 2000),
        default=0,
        metavar="HZ",
        help="default: from the file and its steps",
    )


def between(lowest: float, highest: float) -> Any:
    def number(text: str) -> float:
        if not lowest <= float(text) <= highest:
            raise argparse.ArgumentTypeError(f"{text} is not from {lowest:g} to {highest:g}")
        return float(text)

    return number


def check_output(output: Path, *inputs: Path) -> None:
    from ..scene.file_types import file_type

    file_type(output)
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise FileError(f'"{output}" is the input too: name another file for the output')


def call(operator: str, **settings: object) -> None:
    import bpy

    try:
        getattr(bpy.ops.surefoot, operator)(**settings)  # type: ignore[attr-defined]
    except RuntimeError as error:  # How a script sees an operator's error report.
        raise SurefootError(str(error).removeprefix("Error: ").strip()) from error


def written(motion: Motion, output: Path) -> str:
    return f"{len(motion)} frames at {motion.rate:.4g} Hz written to {output}"
