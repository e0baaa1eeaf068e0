"""The settings of Prepare Clip."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Preparation:
    """Which preparation steps to run. `leg_length` is in world units; at 0 the clip's unit is guessed."""

    resample: bool = True
    real_size: bool = True
    leg_length: float = 0.0
    drop_t_pose: bool = True
