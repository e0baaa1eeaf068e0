"""Puts one humanoid's motion on another, and locks its contacts there. docs/retarget.md has the method."""
