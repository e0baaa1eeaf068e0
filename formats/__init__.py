"""Marker files and marker sets as arrays and plain values. Nothing here needs Blender."""
