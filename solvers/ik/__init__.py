"""Inverse kinematics: analytic for two bones, by least squares for a whole body, and for a control rig.

Least squares minimises a sum of `terms` over the DOFs of a `JointTree`: each frame on its own (`per_frame`),
or all frames at once with a cost on smoothness (`spacetime`). docs/architecture.md tells how to add a term.
"""
