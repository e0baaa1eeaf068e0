"""The pins of an armature."""
