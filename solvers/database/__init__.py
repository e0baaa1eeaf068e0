"""Builds a clip database from a character's clips, and reads poses back from it.

Lengths are in leg lengths. The database itself, which needs no character, is in `animation/clip_database.py`.
"""
