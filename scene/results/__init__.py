"""A job's result as a new action: its source, its companions, and its place in the NLA."""
