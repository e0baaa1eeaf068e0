"""An armature as a skeleton and a `Character`, with its skins, constraints and controls."""
