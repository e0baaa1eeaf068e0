"""Root motion: the steady path of a body, and moving it between the hips, a root bone and the object."""
