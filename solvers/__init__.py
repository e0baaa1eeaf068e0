"""The mathematics, on numpy and scipy alone.

Everything here is in world space with Z up, in radians and seconds, with frames on the first axis.
"""
