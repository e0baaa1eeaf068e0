"""Reads an armature for root motion, and keys its root bone, its object and its hips."""
