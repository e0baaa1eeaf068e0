import ast
import re
import tomllib
from importlib import import_module
from pathlib import Path

import bpy
import pytest

import surefoot
from support import stage

ROOT = Path(surefoot.__file__).parent
# Imports run one way, from the first of these to the last.
LAYERS = ("cli", "commands", "operators", "scene", "formats", "solvers")
SOLVER_LAYERS = ("api", "jobs", "dynamics", "database", "contacts", "ik", "character", "animation", "maths")


def imports_of(path):
    """Each import as the parts of its name: from a library's, or from one of the package's own layers."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1] if node.level else ()
            module = (*start, *(node.module.split(".") if node.module else ()))
            yield from ((*module, alias.name) for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_imports_run_one_way(layer):
    banned = {
        *LAYERS[: LAYERS.index(layer)],
        *(("bpy", "mathutils") if layer in ("formats", "solvers") else ()),
        *(("pathlib",) if layer == "solvers" else ()),
    }
    found = {name[0] for path in (ROOT / layer).rglob("*.py") for name in imports_of(path)}
    assert found & {"numpy", "solvers"}
    assert not found & banned


@pytest.mark.parametrize("layer", SOLVER_LAYERS[1:])
def test_the_solvers_layers_import_one_way(layer):
    names = [name for path in (ROOT / "solvers" / layer).rglob("*.py") for name in imports_of(path)]
    found = {name[1] for name in names if name[0] == "solvers"}
    assert "maths" in found and not found & set(SOLVER_LAYERS[: SOLVER_LAYERS.index(layer)])


def test_a_job_imports_another_only_from_its_entry_point():
    jobs = ROOT / "solvers" / "jobs"
    across = [
        name
        for path in jobs.rglob("*.py")
        for name in imports_of(path)
        if name[:2] == ("solvers", "jobs") and name[2] != path.relative_to(jobs).parts[0]
    ]
    assert across
    for _, _, job, *names in across:
        assert len(names) == 1 and names[0] in import_module(f"surefoot.solvers.jobs.{job}").__all__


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
    def own_handlers():
        events = (getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers))
        handlers = (handler for event in events if isinstance(event, list) for handler in event)
        return [handler for handler in handlers if handler.__module__.startswith("surefoot")]

    assert own_handlers()
    surefoot.unregister()
    try:
        assert not hasattr(bpy.types.Action, "surefoot")
        assert not [name for name in dir(bpy.types) if name.startswith("SUREFOOT")]
        assert not own_handlers()
    finally:
        surefoot.register()
    stage.add_walk()
    assert bpy.ops.surefoot.clean_feet() == {"FINISHED"}


def test_every_operator_and_setting_is_explained_and_documented(blender):
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    (for_each_selected,) = (it for it in reference.split("\n\n") if "also take `all_selected" in it)
    assert "clean_feet" in dir(bpy.ops.surefoot)
    for name in dir(bpy.ops.surefoot):
        operator = getattr(bpy.ops.surefoot, name).get_rna_type()
        (arguments,) = re.findall(rf"`{name}\((.*?)\)`", reference)
        documented = {
            *re.findall(r"(\w+)=", arguments),
            *["all_selected"] * (f"`{name}`" in for_each_selected),
        }
        settings = [it for it in operator.properties if it.identifier != "rna_type" and not it.is_hidden]
        assert operator.description and all(setting.description for setting in settings)
        assert {it.identifier for it in settings} <= documented <= set(operator.properties.keys()), name
