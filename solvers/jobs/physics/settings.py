"""What the user can choose, with the defaults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PhysicsSettings:
    """`mass` is in kilograms, and `leg_length` in real metres, or 0 to guess the unit."""

    mass: float = 70.0
    leg_length: float = 0.0
    friction: float = 1.0
