"""Remarks that both Detect Contacts and Clean Feet make."""

from ...scene.clip import Clip
from ...solvers.feet.detect import up_direction


def no_plants(clip: Clip) -> str:
    if up_direction(clip.motion, clip.legs)[2] == 0:
        return "No plants, since the figure lies on its side: rotate it, or import it with another up axis"
    return "No plants, so nothing to fix: if a foot is down, use Detect Contacts and then Plant"


def rate_remark(clip: Clip) -> str:
    if not clip.rate_is_known:
        return f"no steps show the capture rate, so {clip.motion.rate:.4g} Hz was assumed"
    return f"taken as {clip.motion.rate:.4g} Hz" * (abs(clip.motion.rate / clip.played_rate - 1) > 0.01)
