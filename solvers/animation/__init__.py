"""Skeletons and motions: kinematics, cuts, cycles, resampling, root space and the clip database."""
