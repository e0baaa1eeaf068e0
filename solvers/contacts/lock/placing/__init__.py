"""Moves locked plants onto uneven ground, or onto edited footprints."""
