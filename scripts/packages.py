"""Builds the extension's zips, and tries the ways in which users install Surefoot."""

import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from environments import BLENDERS, C3D, ROOT, VENVS, bare_blender_python, environment, run, tools_python

SHIPPED = (
    "__init__.py",
    "cli.py",
    "commands",
    "operators",
    "scene",
    "formats",
    "solvers",
    "LICENSE",
    "README.md",
    "CHANGELOG.md",
)
WHEEL_PLATFORMS = {
    "linux-x64": ("manylinux_2_28_x86_64", "manylinux2014_x86_64"),
    "windows-x64": ("win_amd64",),
    "macos-arm64": ("macosx_12_0_arm64",),
    "macos-x64": ("macosx_12_0_x86_64",),
}


def build_zips(output: Path) -> list[Path]:
    """With Blender's own packer, which gives each platform's zip only that platform's wheels."""
    python = bare_blender_python("4.5")
    packer = next(python.parents[1].rglob("bl_pkg/cli/blender_ext.py"))
    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        stage = Path(folder)
        for name in SHIPPED:
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, stage / name, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(ROOT / name, stage)
        _download_wheels(stage / "wheels")
        wheels = json.dumps(sorted(f"./wheels/{wheel.name}" for wheel in (stage / "wheels").iterdir()))
        manifest = (ROOT / "blender_manifest.toml").read_text()
        (stage / "blender_manifest.toml").write_text(f"wheels = {wheels}\n{manifest}")
        run(python, packer, "build", "--source-dir", stage, "--output-dir", output, "--split-platforms")
    zips = sorted(output.glob("*.zip"))
    for built in zips:
        run(python, packer, "validate", built)
    return zips


def try_installing(zips: list[Path]) -> None:
    """On Linux: the zip in each Blender without scipy, then pip from the path and from a git URL."""
    linux = next(built for built in zips if "linux" in built.name)
    for version in BLENDERS:
        with TemporaryDirectory() as folder:
            os.environ["BLENDER_USER_RESOURCES"] = folder
            run(bare_blender_python(version), ROOT / "tests" / "from_zip.py", linux)
    del os.environ["BLENDER_USER_RESOURCES"]

    for source in (f"{ROOT}[cli]", f"surefoot[cli] @ git+{ROOT.as_uri()}"):
        shutil.rmtree(VENVS / "installed", ignore_errors=True)
        python = environment("installed", BLENDERS["4.5"].python, "--refresh-package=surefoot", source)
        with TemporaryDirectory() as folder:
            run(python.with_name("surefoot"), "sample", "-o", f"{folder}/walk.fbx")
            run(python.with_name("surefoot"), "clean", f"{folder}/walk.fbx", "-o", f"{folder}/clean.glb")
            run(python.with_name("surefoot"), "check", folder, "-o", f"{folder}/report")


def _download_wheels(folder: Path) -> None:
    for python, scipy in {(blender.python, blender.scipy) for blender in BLENDERS.values()}:
        for tags in WHEEL_PLATFORMS.values():
            wanted = [f"--python-version={python}", *(f"--platform={tag}" for tag in tags), scipy, C3D]
            only_it = ["--quiet", "--no-deps", "--only-binary=:all:", f"--dest={folder}"]
            run(tools_python(), "-m", "pip", "download", *only_it, *wanted)
