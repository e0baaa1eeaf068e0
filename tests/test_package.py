import ast
import tomllib
from pathlib import Path

import bpy
import pytest

import surefoot
from support import stage

ROOT = Path(surefoot.__file__).parent
# Imports run one way, from the first of these to the last.
LAYERS = ("cli", "commands", "operators", "scene", "formats", "solvers")


def imported_names(path):
    """The first part of each import: a library, or one of the package's own layers."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1] if node.level else ()
            yield (*start, *(node.module or node.names[0].name).split("."))[0]


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_imports_run_one_way(layer):
    banned = {
        *LAYERS[: LAYERS.index(layer)],
        *(("bpy", "mathutils") if layer in ("formats", "solvers") else ()),
        *(("pathlib",) if layer == "solvers" else ()),
    }
    found = {name for path in (ROOT / layer).rglob("*.py") for name in imported_names(path)}
    assert found & {"numpy", "solvers"}
    assert not found & banned


def test_the_manifest_and_the_python_package_agree():
    manifest, project = (
        tomllib.loads((ROOT / name).read_text()) for name in ("blender_manifest.toml", "pyproject.toml")
    )
    assert manifest["version"] == project["project"]["version"]
    folders = [
        path.parent.relative_to(ROOT) for layer in LAYERS for path in (ROOT / layer).rglob("__init__.py")
    ]
    packages = {"surefoot", *(".".join(("surefoot", *folder.parts)) for folder in folders)}
    assert set(project["tool"]["setuptools"]["packages"]) == packages


def test_registers_again_and_leaves_nothing_behind(blender):
    handlers = len(bpy.app.handlers.depsgraph_update_post)
    surefoot.unregister()
    try:
        assert not hasattr(bpy.types.Action, "surefoot")
        assert not [name for name in dir(bpy.types) if name.startswith("SUREFOOT")]
        assert len(bpy.app.handlers.depsgraph_update_post) == handlers - 3
    finally:
        surefoot.register()
    stage.add_walk()
    assert bpy.ops.surefoot.clean_feet() == {"FINISHED"}


def test_every_operator_and_setting_is_explained_and_documented(blender):
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert "clean_feet" in dir(bpy.ops.surefoot)
    for name in dir(bpy.ops.surefoot):
        operator = getattr(bpy.ops.surefoot, name).get_rna_type()
        assert operator.description and f"`{name}" in reference
        for setting in operator.properties:
            if setting.identifier != "rna_type" and not setting.is_hidden:
                assert setting.description and setting.identifier in reference
