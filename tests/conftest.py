import importlib.util
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

ROOT = Path(__file__).resolve().parents[1]

# The root is the package, whatever the checkout is called.
spec = importlib.util.spec_from_file_location("surefoot", ROOT / "__init__.py")
surefoot = sys.modules["surefoot"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(surefoot)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
# Hypothesis also draws from the literals of all loaded modules, so that any edit would change the examples.
providers._get_local_constants = lambda: providers.Constants()


@pytest.fixture(scope="session")
def registered():
    surefoot.register()


@pytest.fixture
def blender(registered, monkeypatch, tmp_path_factory):
    """An empty scene at 60 fps, the sample walk's rate, and none of the developer's presets."""
    from support.stage import new_scene

    monkeypatch.setenv("BLENDER_USER_SCRIPTS", str(tmp_path_factory.mktemp("scripts")))
    new_scene()


@pytest.fixture
def workers(monkeypatch, tmp_path_factory):
    """Lets a batch's worker processes find the package under its name."""
    import bpy

    if bpy.app.binary_path:
        pytest.skip("A Blender executable's workers need the installed extension")
    folder = tmp_path_factory.mktemp("path")
    (folder / "surefoot").symlink_to(ROOT, target_is_directory=True)
    monkeypatch.setenv("PYTHONPATH", str(folder))


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SUREFOOT_DATA"):
        pytest.skip("SUREFOOT_DATA does not name a folder of recordings")
    return Path(os.environ["SUREFOOT_DATA"])


def pytest_collection_modifyitems(items):
    """For other Blenders: outside `scene/`, a test's cases differ mostly in what the solvers meet."""
    if os.environ.get("SUREFOOT_FIRST_CASES"):
        firsts = {item.nodeid.partition("[")[0]: item for item in reversed(items)}
        items[:] = [item for item in items if item in firsts.values() or "scene" in item.path.parent.name]


def pytest_sessionfinish(session, exitstatus):
    session.config.status = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    if "bpy" in sys.modules and hasattr(config, "status"):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(config.status)  # The bpy module can crash or hang on a normal exit.
