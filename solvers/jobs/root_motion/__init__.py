"""Root motion: extracts a body's smoothed path, and moves it between the hips, a root bone and the object."""
