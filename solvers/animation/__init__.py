"""Skeletons and motions: kinematics, cuts, capture rate, resampling and inertialization."""
