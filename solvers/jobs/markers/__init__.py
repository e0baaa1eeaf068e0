"""From optical markers to a calibrated, moving skeleton. docs/markers.md gives the method."""
