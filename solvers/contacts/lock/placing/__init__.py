"""Puts plants that hold somewhere else: onto uneven ground, or onto footprints that were moved."""
