"""A body with mass: what bears it, what is wrong with its motion, and its flights put right."""
