"""Motion graphs, after Kovar, Gleicher and Pighin (2002). docs/motion-graphs.md has the method.

Lengths are in leg lengths. A sample is a moment of a clip, 30 of them to a second; samples are
numbered through the whole library.
"""
