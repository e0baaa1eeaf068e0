"""Rigid-body dynamics of a kinematic tree, in spatial vectors, for all frames at once.

`spatial` is the algebra, `joints` and `model` describe a tree, and `inverse` is its inverse dynamics.
"""

from .inverse import inverse_dynamics
from .joints import Ball, Free, Joint, Prismatic, Revolute
from .model import Link, Model
from .spatial import Inertia, Transform

__all__ = [
    "Ball",
    "Free",
    "Inertia",
    "Joint",
    "Link",
    "Model",
    "Prismatic",
    "Revolute",
    "Transform",
    "inverse_dynamics",
]
