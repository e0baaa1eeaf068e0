"""Marker takes, their solves and their calibrations as Blender data."""
