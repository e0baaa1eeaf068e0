"""A body with mass."""

from dataclasses import dataclass

from ...maths.vectors import Floats, freeze

GRAVITY = 9.81  # m/s²


@dataclass(frozen=True, eq=False)
class MassModel:
    """A body's mass as rigid segments. Each is fixed to one of `bones`, and a bone may have several.

    `masses` (segments,) are in kg. `centres` (segments, 3) and `spreads` (segments, 3, 3) are in the
    bone's own axes, so that they scale as it does. The columns of a spread E are the standard deviations
    of the segment's mass along its main axes: with S = E Eᵀ, its inertia is m (trace(S) - S).
    A unit of the world is so many `metres`.
    """

    bones: tuple[str, ...]
    masses: Floats
    centres: Floats
    spreads: Floats
    metres: float

    def __post_init__(self) -> None:
        freeze(self)

    @property
    def mass(self) -> float:
        return float(self.masses.sum())

    @property
    def gravity(self) -> float:
        """Gravity in world units per second squared."""
        return GRAVITY / self.metres
