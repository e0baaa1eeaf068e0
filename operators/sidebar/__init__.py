"""The panels that belong to no one job."""
