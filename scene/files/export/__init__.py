"""Writes what plays, or many clips, as BVH, FBX or glTF."""
