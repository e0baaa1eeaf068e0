"""Actions, their F-curves and keys, and the NLA."""
