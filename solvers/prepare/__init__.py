"""A clip at another rate and at its real size."""
