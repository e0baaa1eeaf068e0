"""Builds the extension's zips, and tries the ways in which users install Surefoot."""

import json
import os
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZipFile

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


class Platform(NamedTuple):
    """The tags of its wheels, and the scipy for each Python that its Blenders have."""

    tags: tuple[str, ...]
    scipy: dict[str, str]


USUAL_SCIPY = {blender.python: blender.scipy for blender in BLENDERS.values()}
PLATFORMS = {
    "linux-x64": Platform(("manylinux_2_28_x86_64", "manylinux2014_x86_64"), USUAL_SCIPY),
    "windows-x64": Platform(("win_amd64",), USUAL_SCIPY),
    # scipy has wheels for it from 1.16, which needs the numpy of Blender 4.5, the first that is built for it.
    "windows-arm64": Platform(("win_arm64",), USUAL_SCIPY | {"3.11": "scipy==1.16.3"}),
    "macos-arm64": Platform(("macosx_12_0_arm64",), USUAL_SCIPY),
    # The last Blender for Intel Macs is 4.5.
    "macos-x64": Platform(("macosx_12_0_x86_64",), {"3.11": USUAL_SCIPY["3.11"]}),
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
    version, zips = re.findall(r'(?m)^version = "(.+)"', manifest)[0], []
    for name, platform in PLATFORMS.items():
        zips.append(output / f"surefoot-{version}-{name.replace('-', '_')}.zip")
        run(python, packer, "validate", zips[-1])
        check_wheels(zips[-1], platform)
    return zips


def try_installing(zips: list[Path]) -> None:
    """On Linux: the zip in each Blender without scipy, then pip from the path and from a git URL."""
    linux = next(built for built in zips if "linux" in built.name)
    for version in BLENDERS:
        with TemporaryDirectory() as folder:
            os.environ["BLENDER_USER_RESOURCES"] = folder
            run(bare_blender_python(version), ROOT / "tests" / "from_zip.py", linux)
    del os.environ["BLENDER_USER_RESOURCES"]

    shutil.rmtree(ROOT / "build" / "lib", ignore_errors=True)  # setuptools would ship its old modules.
    for source in (f"{ROOT}[cli]", f"surefoot[cli] @ git+{ROOT.as_uri()}"):
        shutil.rmtree(VENVS / "installed", ignore_errors=True)
        python = environment("installed", BLENDERS["4.5"].python, "--refresh-package=surefoot", source)
        with TemporaryDirectory() as folder:
            run(python.with_name("surefoot"), "sample", "-o", f"{folder}/walk.fbx")
            run(python.with_name("surefoot"), "clean", f"{folder}/walk.fbx", "-o", f"{folder}/clean.glb")
            run(python.with_name("surefoot"), "check", folder, "-o", f"{folder}/report")


def check_wheels(built: Path, platform: Platform) -> None:
    """Exits unless the zip has c3d, a scipy for each Python of its platform, and no other wheel."""
    with ZipFile(built) as archive:
        wheels = [Path(name).stem.split("-") for name in archive.namelist() if name.endswith(".whl")]
    systems = {_system(tag) for tag in platform.tags}
    found = [
        (f"{name}=={version}", python if system != "any" else "")
        for name, version, python, _, system in wheels
        if system == "any" or systems.issuperset(map(_system, system.split(".")))
    ]
    wanted = [(C3D, ""), *((pin, f"cp{python.replace('.', '')}") for python, pin in platform.scipy.items())]
    if len(found) < len(wheels) or sorted(found) != sorted(wanted):
        raise SystemExit(f"{built.name} has the wheels {['-'.join(it) for it in wheels]}, but needs {wanted}")


def _system(tag: str) -> str:
    """A platform tag without the system's version."""
    return re.sub(r"(?<=manylinux)\d+|(?<=manylinux)_\d+_\d+|(?<=macosx)_\d+_\d+", "", tag)


def _download_wheels(folder: Path) -> None:
    for platform in PLATFORMS.values():
        for python, scipy in platform.scipy.items():
            wanted = [f"--python-version={python}", *(f"--platform={it}" for it in platform.tags), scipy, C3D]
            only_it = ["--quiet", "--no-deps", "--only-binary=:all:", f"--dest={folder}"]
            run(tools_python(), "-m", "pip", "download", *only_it, *wanted)
