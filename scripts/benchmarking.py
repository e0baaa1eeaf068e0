"""Runs the benchmarks, and prints their methods and figures as the page docs/benchmarks.md."""

import ast
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from environments import ROOT, blender_python, peers_python, triangulators_python, uv

TAKES, CLIPS = (".c3d", ".trc"), (".bvh",)
# Name -> the title of each of its scripts, and the kinds of file that it takes.
BENCHMARKS: dict[str, dict[str, tuple[str, tuple[str, ...]]]] = {
    "markers": {
        "marker_labels": ("Markers", TAKES),
        "track_markers": ("Tracking beside its peers", TAKES),
        "marker_growth": ("Long takes", ()),
    },
    "cameras": {"triangulate": ("Triangulation beside its peers", ())},
    "labelling": {"label_markers": ("Labelling long takes", CLIPS)},
    "clean_feet": {"slide": ("Slide", CLIPS), "clean_feet": ("Clean Feet", CLIPS)},
    "denoise": {"denoise": ("Denoise", CLIPS)},
    "retarget": {"retarget": ("Retarget", CLIPS), "retarget_touches": ("Retarget with touches", CLIPS)},
    "graph": {"motion_graph": ("Motion graphs", ())},
    "physics": {"physics": ("Physics", CLIPS)},
    "pins": {"pins": ("Pins", CLIPS)},
    "memory": {"memory": ("Memory", CLIPS)},
    "batch": {"batch": ("Batches", ("folder",))},
}
WITHOUT_BLENDER = {"markers": peers_python, "cameras": triangulators_python}
CREDITS = """Of the public recordings that the manual's run uses, the numbered ones are from mocap.cs.cmu.edu,
which was created with funding from NSF EIA-0196217. Male1 is from the Open Motion Project by ACCAD / The Ohio
State University, the dog from Tencent Robotics X, the tennis from Kinetics Toolkit, and the stairs
from pyCGM. The freeform take is from Nimble, the Qualisys walk from ezc3d, the TRC files and
walking2 from OpenSim, and CGM24 and Hybrid from c3d.org."""
BLENDERS_CHATTER = re.compile(r"(Info|Warning|Error|INFO)\b|\d\d:\d\d\.\d+ |\t|parsing bvh|[\d.]+$")


def print_benchmarks(words: list[str], blender: str) -> None:
    """`words` name the benchmarks to run, and files to use in place of generated motion."""
    files = [Path(word).resolve() for word in words if word not in BENCHMARKS]
    if missing := [str(path) for path in files if not path.exists()]:
        sys.exit(f"{', '.join(missing)}: no such file or benchmark; choose from {', '.join(BENCHMARKS)}")
    command = " ".join(["python3 scripts/run.py benchmark", *(Path(word).name for word in words)])
    print(f"# Benchmarks\n\nThis is what the command printed, on {os.cpu_count()} cores of {_processor()}:\n")
    print(f"```sh\n{command}\n```\n\n{_method('bake_peer')}\n\n{CREDITS}", flush=True)
    for name in [word for word in words if word in BENCHMARKS] or BENCHMARKS:
        python = WITHOUT_BLENDER[name]() if name in WITHOUT_BLENDER else blender_python(blender)
        uv("pip", "install", "--python", python, "--no-deps", "--editable", ROOT)
        for script, (title, kinds) in BENCHMARKS[name].items():
            own = [path for path in files if ("folder" if path.is_dir() else path.suffix.lower()) in kinds]
            output = subprocess.check_output([python, _path(script), *own], cwd=ROOT, text=True)
            print(f"\n## {title}\n\n{_method(script)}\n\n{_as_markdown(output)}", flush=True)


def _path(script: str) -> Path:
    return ROOT / "benchmarks" / f"{script}.py"


def _method(script: str) -> str:
    return ast.get_docstring(ast.parse(_path(script).read_text(encoding="utf-8"))) or ""


def _as_markdown(output: str) -> str:
    """Drops Blender's reports and logs, and sets each table apart from the text around it."""
    text = "\n".join(line for line in output.splitlines() if not BLENDERS_CHATTER.match(line)).strip()
    return re.sub(r"\n{3,}|(?<=[^|\n])\n(?=\|)|(?<=\|)\n(?=[^|\n])", "\n\n", text)


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    return named[1] if named else platform.processor()
