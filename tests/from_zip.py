"""Installs a zip in a Blender without scipy, then cleans a walk and solves a take: from_zip.py ZIP."""

import importlib
import importlib.util
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy

assert importlib.util.find_spec("scipy") is None, "this Blender has a scipy of its own"
bpy.ops.extensions.package_install_files(filepath=sys.argv[-1], repo="user_default", enable_on_install=True)

walks = importlib.import_module("bl_ext.user_default.surefoot.solvers.sample_walk")
creating = importlib.import_module("bl_ext.user_default.surefoot.scene.clip.creating")
rig = creating.add_animated_armature("Walk", walks.with_skating(walks.sample_walk()[0]))
assert bpy.ops.surefoot.clean_feet() == {"FINISHED"}
plants = rig.animation_data.action.surefoot.plants
assert max(plant.slide_after for plant in plants) < 0.001 < max(plant.slide_before for plant in plants)

# Reading C3D needs its wheel, and solving needs the marker sets' data files.
sys.modules["surefoot"] = importlib.import_module("bl_ext.user_default.surefoot")
sys.path.insert(0, str(Path(__file__).parent))
performers, files = (importlib.import_module(f"support.{name}") for name in ("performers", "marker_files"))
with TemporaryDirectory() as folder:
    path = files.write_c3d(Path(folder, "take.c3d"), performers.perform(seconds=1).take)
    bpy.ops.surefoot.import_markers(filepath=str(path))
take = bpy.context.object
assert bpy.ops.surefoot.solve_markers() == {"FINISHED"}
assert 0 < max(marker.error for marker in take.surefoot_take.markers) < 0.01

print(f"The zip installs and runs on Blender {bpy.app.version_string}", flush=True)
os._exit(0)  # The bpy module can crash or hang on a normal exit.
