"""Which way is up in a take of keypoints. Many have no floor, being in a camera's axes or about the hips."""

import numpy as np

from ....character.keypoints import disproportions, keypoint_name
from ....character.posture import plank_normal, rising
from ....maths.vectors import mean_of_seen, unit
from ..take import Take
from ..upright import UP_AXES, upright_rotation

ON_THE_FLOOR = 0.15  # Metres.
MISFIT_LEEWAY = 0.05  # In the links' logarithms, beyond the lower quartile of the frames.
UPRIGHT = 0.6  # The cosine of the body's usual lean.


def posture_axis(take: Take, guess: str) -> str | None:
    """The axis along which the body rises, or on which it does push-ups, whichever fits better.

    It is None if the performer is on a floor at zero along the `guess`. The take is in metres, and in its
    file's axes.
    """
    lowest = np.fmin.reduce(take.points @ upright_rotation(guess)[2], axis=1)
    if np.mean(np.abs(lowest[np.isfinite(lowest)]) < ON_THE_FLOOR) > 0.5:
        return None
    names = [keypoint_name(label) for label in take.labels]
    # Where an estimator has lost its person, the body has other proportions and points anywhere.
    misfits = np.nan_to_num(mean_of_seen(np.abs(disproportions(take.points, names))), nan=np.inf)
    points = take.points[misfits <= np.sort(misfits)[len(misfits) // 4] + MISFIT_LEEWAY]
    if not (ups := [unit(it) for find in (rising, plank_normal) if (it := find(points, names)) is not None]):
        return None
    cosines = {axis: max(ups @ upright_rotation(axis)[2]) for axis in UP_AXES}
    best = max(cosines, key=cosines.__getitem__)
    return best if cosines[best] > UPRIGHT else None
