"""Installs a zip in a Blender that has no scipy, and cleans a walk with it: from_zip.py ZIP."""

import importlib
import importlib.util
import os
import sys

import bpy

assert importlib.util.find_spec("scipy") is None, "this Blender has a scipy of its own"
bpy.ops.extensions.package_install_files(filepath=sys.argv[-1], repo="user_default", enable_on_install=True)

walks = importlib.import_module("bl_ext.user_default.surefoot.solvers.sample_walk")
creating = importlib.import_module("bl_ext.user_default.surefoot.scene.creating")
rig = creating.add_animated_armature("Walk", walks.with_skating(walks.sample_walk()[0]))
assert bpy.ops.surefoot.clean_feet() == {"FINISHED"}
plants = rig.animation_data.action.surefoot.plants
assert max(plant.slide_after for plant in plants) < 0.001 < max(plant.slide_before for plant in plants)

print(f"The zip installs and runs on Blender {bpy.app.version_string}", flush=True)
os._exit(0)  # The bpy module can crash or hang on a normal exit.
