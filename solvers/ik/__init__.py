"""Inverse kinematics: analytic for two bones, and from a body's pose to a control rig's controls."""
