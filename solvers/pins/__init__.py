"""Pins as spacetime constraints."""
