"""Which way is up in a take of keypoints. Many have no floor, being in a camera's axes or about the hips."""

import numpy as np

from ....character.keypoints import keypoint_name
from ....character.posture import rising
from ....maths.vectors import unit
from ..take import Take
from ..upright import UP_AXES, upright_rotation

ON_THE_FLOOR = 0.15  # Metres.
UPRIGHT = 0.6  # The cosine of the body's usual lean.


def posture_axis(take: Take, guess: str) -> str | None:
    """The axis along which the body rises, unless the performer is on a floor at zero along the `guess`.

    The take is in metres, and in its file's axes.
    """
    lowest = np.fmin.reduce(take.points @ upright_rotation(guess)[2], axis=1)
    if np.mean(np.abs(lowest[np.isfinite(lowest)]) < ON_THE_FLOOR) > 0.5:
        return None
    if (up := rising(take.points, [keypoint_name(label) for label in take.labels])) is None:
        return None
    cosines = {axis: unit(up) @ upright_rotation(axis)[2] for axis in UP_AXES}
    best = max(cosines, key=cosines.__getitem__)
    return best if cosines[best] > UPRIGHT else None
