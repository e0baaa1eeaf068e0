"""Vectors, quaternions, filters and decoding, on arrays with frames on the first axis."""
