"""An armature as a body with mass."""
