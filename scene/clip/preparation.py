"""What the user can choose, with the defaults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Preparation:
    """`leg_length` is in the world's units. At 0 the figure's unit is guessed."""

    resample: bool = True
    real_size: bool = True
    leg_length: float = 0.0
    drop_t_pose: bool = True
