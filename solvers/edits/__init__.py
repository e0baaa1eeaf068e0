"""Edits of a whole clip that need a solver of their own."""
