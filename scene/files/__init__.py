"""Animation files in and out of the scene, through Blender's importers and exporters."""
