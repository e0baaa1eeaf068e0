"""A body with mass: its support and ground reactions, its physical faults, and its corrected flights."""
