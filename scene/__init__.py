"""Reads and writes Blender's data, and hides the differences between Blender's versions."""
