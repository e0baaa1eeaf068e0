from dataclasses import replace

import numpy as np
import pytest

from support.marker_files import walking_take


@pytest.fixture(scope="session")
def walk():
    """Twenty frames of 34 markers, with gaps in the first marker, in the last, and in a whole frame."""
    take = walking_take()[:20]
    points = take.points.copy()
    points[2:5, 0] = points[7:9, -1] = points[11] = np.nan
    return replace(take, points=points)
