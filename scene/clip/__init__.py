"""Reads an action as a `Motion`, and writes one as keys."""
