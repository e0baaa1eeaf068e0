"""Pins, their list and their solve."""

CLASSES = ()
HOOKS = ()
