"""The distance matrix as a picture, with the clips and the transitions marked."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ...animation.pose_distance import DistanceMatrix
from ...database.library import build_library
from ...database.metric import Metric, PointCloud
from ...database.shots import SourceClip
from ...maths.vectors import Flags, Floats
from ...progress import Steps, stage
from .pruning import PrunedGraph

LARGEST, SMALLEST = 2048, 600  # Pixels to a side of the matrix.
MARGIN = 14
FAR = 0.4  # The distance that is black, in leg lengths.
KEPT, PRUNED, BANNED = (0.1, 0.9, 0.1), (1.0, 0.65, 0.0), (1.0, 0.0, 0.0)
BORDER, OWN_CLIP, MIRRORED_CLIP = (0.15, 0.35, 0.9), (0.85, 0.85, 0.85), (0.6, 0.75, 1.0)
# Three by five pixels each, row by row from the top; an octal digit is a row.
DIGITS = (0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71111, 0o75757, 0o75717)


def draw_distances(
    cloud: PointCloud, recordings: Sequence[SourceClip], pruned: PrunedGraph, metric: Metric
) -> Steps[Floats]:
    """Draws the distance matrix: RGB (rows, columns, 3) from the top left. Rows are sources, columns targets.

    Bright is near. Each clip's number in the library, from 1, is in the margins.
    """
    library = yield from stage(build_library(cloud, recordings, metric.radius()), 0, 0.4)
    distances = library.distances(pruned.graph.radius)
    count = distances.count
    size = int(np.clip(count, SMALLEST, LARGEST))
    nearest = yield from stage(_pooled(distances, min(count, size)), 0.4, 1)
    pixel_of = np.arange(size) * len(nearest) // size
    brightness = 1 - np.sqrt(np.clip(nearest, 0, FAR**2))[np.ix_(pixel_of, pixel_of)] / FAR
    picture = np.zeros((size + MARGIN, size + MARGIN, 3))
    matrix = picture[MARGIN:, MARGIN:]
    matrix[:] = 0.75 * brightness[..., None] ** 2

    database, transitions = pruned.database, pruned.graph.transitions
    edges = database.starts * size // count
    for segment, start, stop in zip(database.segments, edges, edges[1:], strict=False):
        matrix[start] = matrix[:, start] = BORDER
        tint = MIRRORED_CLIP if segment.mirrored else OWN_CLIP
        label = np.tile(tint, (MARGIN, max(stop - start - 1, 0), 1))
        number = _number(segment.clip + 1)
        if number.shape[1] + 2 <= label.shape[1]:
            label[2:12, 2 : 2 + number.shape[1]][number] = 0
        picture[:MARGIN, MARGIN + start + 1 : MARGIN + stop] = label
        picture[MARGIN + start + 1 : MARGIN + stop, :MARGIN] = np.rot90(label, -1)
    for colour, which in (
        (PRUNED, pruned.allowed),
        (KEPT, pruned.within(pruned.usable, forced_too=True)),
        (BANNED, ~pruned.allowed),
    ):
        is_marked = np.zeros((size, size), bool)
        ends = np.stack([transitions.source[which], transitions.target[which]])
        is_marked[*((ends + 0.5) * size / count).astype(int)] = True
        matrix[ndimage.binary_dilation(is_marked)] = colour
    return picture


def _pooled(distances: DistanceMatrix, size: int) -> Steps[Floats]:
    """(size, size): the least mean squared distance in each pixel."""
    pixel_of = np.arange(distances.count) * size // distances.count
    nearest = np.full((size, size), np.inf, np.float32)
    for tile in distances.tiles():
        yield distances.share_done(tile)
        block, pixels = tile.rimmed[1:-1, 1:-1], []
        for axis, start in enumerate((tile.row, tile.column)):
            own, firsts = np.unique(pixel_of[start : start + block.shape[axis]], return_index=True)
            block = np.minimum.reduceat(block, firsts, axis)
            pixels.append(slice(own[0], own[-1] + 1))
        nearest[*pixels] = np.minimum(nearest[*pixels], block)
    return np.minimum(nearest, nearest.T)


def _number(number: int) -> Flags:
    """A number as a bitmap, 10 pixels high and 8 wide per digit."""
    bits = [(DIGITS[int(digit)] >> np.arange(14, -1, -1) & 1).reshape(5, 3) for digit in str(number)]
    return np.hstack([np.pad(glyph, [(0, 0), (0, 1)]) for glyph in bits]).repeat(2, 0).repeat(2, 1) > 0
