"""Imports and exports animation files, through Blender's importers and exporters."""
