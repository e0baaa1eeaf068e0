"""What will not fit in memory is refused before it starts."""

import subprocess
import sys

import bpy
import numpy as np
import pytest

from support import stage
from support.performers import perform
from surefoot import cli
from surefoot.formats.clip_sizes import ClipSize, size_of_file
from surefoot.scene import free_memory, memory
from surefoot.scene.fcurves.curves import Curves
from surefoot.scene.rig.armature import create_armature, read_skeleton
from surefoot.solvers.sample_walk import Gait

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot


def leave_free(monkeypatch, size):
    monkeypatch.setattr(memory, "OVERHEAD", 0)
    monkeypatch.setattr(memory, "free_bytes", lambda: size)


def test_every_job_on_an_action_has_a_cost():
    from surefoot.operators.framework.selection import SelectionJob

    def names(kind):
        own = [kind.bl_idname.partition(".")[2]] if "bl_idname" in vars(kind) else []
        return own + [name for heir in kind.__subclasses__() for name in names(heir)]

    assert set(names(SelectionJob)) <= set(memory.COSTS)
    assert {name for name in memory.COSTS if " " not in name} - set(dir(ops)) == {"read", "write"}


def test_a_job_that_will_not_fit_changes_nothing(monkeypatch, tmp_path):
    take = stage.import_take(perform(seconds=1, rate=60).take, tmp_path)
    rig, _ = stage.add_walk()
    ops.export(filepath=str(path := tmp_path / "walk.bvh"))
    hero = create_armature("Hero", read_skeleton(rig))
    leave_free(monkeypatch, 100_000)
    for obj, job, settings in (
        *((rig, job, {}) for job in ("clean_feet", "denoise", "make_loop", "fix_flight", "reduce_keys")),
        (rig, "export", {"filepath": str(tmp_path / "out.fbx")}),
        (rig, "import_clips", {"filepath": str(path)}),
        (rig, "import_markers", {"filepath": str(tmp_path / "take.c3d")}),
        (hero, "retarget", {"source": "Walk"}),
        (take, "solve_markers", {}),
    ):
        stage.activate(obj)
        stage.assert_refused("frames of .* GB of memory.*split it", getattr(ops, job), **settings)


def test_the_length_that_is_advised_fits(monkeypatch):
    stage.add_walk()
    leave_free(monkeypatch, 2e6)
    with pytest.raises(RuntimeError, match="parts of") as refusal:
        ops.clean_feet()
    frames = int(str(refusal.value).partition("parts of ")[2].split()[0])
    stage.add_walk(gait=Gait(seconds=frames / 60))
    assert ops.clean_feet() == {"FINISHED"}


def test_running_out_all_the_same_is_one_line(monkeypatch):
    stage.add_walk()
    monkeypatch.setattr("surefoot.scene.clip.reading.zeros", lambda *_: np.empty(2**60, np.uint8))
    stage.assert_refused("memory ran out")


@pytest.mark.parametrize("suffix", [".bvh", ".fbx", ".glb", ".gltf"])
def test_a_files_size_is_that_of_its_import(suffix, tmp_path):
    stage.add_walk(gait=Gait(seconds=1))
    ops.export(filepath=str(path := tmp_path / f"walk{suffix}"))
    stage.new_scene()
    real, told = memory.size_of_action(Curves(stage.import_file(path))), size_of_file(path)
    assert told.frames == real.frames == 60 and told.bones == real.bones
    assert 0.9 * real.keys < told.keys < (1.4 if suffix == ".fbx" else 1.1) * real.keys  # FBX's is a bound.
    whole = path.read_bytes()
    for cut in np.random.default_rng(0).integers(len(whole), size=20):
        path.write_bytes(whole[:cut])
        assert size_of_file(path).keys <= told.keys
    assert size_of_file(tmp_path / f"missing{suffix}") == ClipSize()


def test_a_command_refuses_before_it_imports_what_it_could_not_write(monkeypatch, tmp_path, capfd):
    stage.add_walk()
    ops.export(filepath=str(path := tmp_path / "walk.bvh"))
    leave_free(monkeypatch, 1.2 * memory.need_of_file(".bvh", size_of_file(path), []))
    assert cli.run(["clean", str(path), "-o", str(tmp_path / "out.glb")]) == 1
    assert '180 frames of "walk.bvh" need' in capfd.readouterr().err and not bpy.data.objects


@pytest.mark.skipif(sys.platform != "linux" or bool(bpy.app.binary_path), reason="It needs ulimit and Python")
def test_what_is_free_under_a_cap_can_be_had_and_no_more():
    script = f"""
import resource, runpy
resource.setrlimit(resource.RLIMIT_AS, (300_000_000,) * 2)
free = runpy.run_path({free_memory.__file__!r})["free_bytes"]()
print(len(bytes(int(0.95 * free))) > 200e6)
bytes(int(1.05 * free))
"""
    done = subprocess.run([sys.executable, "-I", "-c", script], capture_output=True, text=True, check=False)
    assert done.stdout.strip() == "True" and done.stderr.strip().endswith("MemoryError")
