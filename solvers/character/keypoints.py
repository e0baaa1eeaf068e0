"""Keypoints: what their names mean, and which layout an array of them is in."""

import re
from collections.abc import Sequence
from enum import Enum

import numpy as np

from ..errors import MarkerError
from ..maths import signals
from ..maths.vectors import Floats, Indices, length, mean_of_seen
from .keypoint_layouts import LAYOUTS, UNUSED, KeypointLayout

# The usual adult's distances between keypoints, in metres. Those of limbs and feet hold on each side.
_SIDED_LINKS = {
    ("Shoulder", "Elbow"): 0.285,
    ("Elbow", "Wrist"): 0.255,
    ("Shoulder", "Hip"): 0.51,
    ("Hip", "Knee"): 0.415,
    ("Knee", "Ankle"): 0.415,
}
LINKS = {(side + a, side + b): metres for side in "LR" for (a, b), metres in _SIDED_LINKS.items()}
LINKS |= {("LShoulder", "RShoulder"): 0.35, ("LHip", "RHip"): 0.19}
LIMB_ENDS = "Elbow", "Wrist", "Knee", "Ankle"
SAMPLED_FRAMES = 200
UNLIKE = 0.4  # The mean error of the links' logarithms beyond which points are no person in that layout.
# In metres. A rare unit must make the body so much more like an adult, in logarithms, as children are small.
USUAL_UNITS, RARE_UNITS, RARITY = (1.0, 0.01, 0.001), (0.1, 0.0254, 0.3048), 0.6
# Other names for keypoints, without their sides, in lower case.
_SYNONYMS = {
    r"midhip|chip|hipcent(er|re)": "Hip",
    r"hips|root|spinebase": "Pelvis",
    r"spinemid|spine|thorax": "Spine2",
    r"(head|top)(top|head)": "Head",
    r"wristpose": "Wrist",
    r"hand": "Palm",
    r"handtip": "HandEnd",
    r"footindex": "BigToe",
    r"foot|toe": "Ball",
    r"clavicle": "Collar",
    r"little": "Pinky",
}
_KNOWN = {label.lower(): label for layout in LAYOUTS for label in layout.labels if label != UNUSED}
_FINGER_JOINT = re.compile(r"(thumb|index|middle|ring|pinky)(?:finger)?(cmc|mcp|pip|ip|dip|tip)")


class Part(Enum):
    """The keypoints whose left and right a pose estimator mixes up as one, by their names without a side."""

    FACE = "Eye.*|Ear|Mouth"
    SHOULDER = "Shoulder|Collar"
    FINGERS = r".*(\d|Tip)"
    HIP = "Hip"
    LEG = "Knee|Ankle|Heel|Ball|.*Toe"
    ARM = ".*"


def part_of(name: str) -> Part:
    """The part of a keypoint that has a side, such as "LKnee"."""
    return next(part for part in Part if re.fullmatch(part.value, name[1:]))


def keypoint_name(label: str) -> str:
    """The usual name, such as "LWrist", of "left_wrist", "WristLeft" or "L.Wrist". It is "" if unknown."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", label)]
    sides = [word for word in words if word in ("l", "r", "left", "right")]
    side, name = "".join(word[0] for word in sides), "".join(word for word in words if word not in sides)
    if found := _FINGER_JOINT.fullmatch(name):
        joints = ("cmc", "mcp", "ip") if found[1] == "thumb" else ("mcp", "pip", "dip")
        name = found[1] + (str(1 + joints.index(found[2])) if found[2] in joints else found[2])
    name = re.sub(r"(?<=[a-z])4$", "tip", name)
    name = next((usual for other, usual in _SYNONYMS.items() if re.fullmatch(other, name)), name)
    return _KNOWN.get(side + name.lower(), "")


def twins(labels: Sequence[str]) -> Indices:
    """(labels,): for the usual names, the index of each one's mirror image, or its own if it has none."""
    mirrored = (re.sub("^[LR](?=[A-Z])", lambda side: "LR"[side[0] == "L"], label) for label in labels)
    return np.array(
        [labels.index(it) if it in labels and it != labels[own] else own for own, it in enumerate(mirrored)]
    )


def layout_of(points: Floats) -> KeypointLayout:
    """The layout of people's keypoints (samples, keypoints, 2 or 3), which are NaN where unseen.

    Of those with this many keypoints, it is the one whose limbs have the most human proportions. The samples
    need not be of one person, or at one scale. Raises MarkerError if none fits.
    """
    count, some = points.shape[1], points[:: len(points) // SAMPLED_FRAMES + 1]
    if not (layouts := [it for it in LAYOUTS if len(it.labels) == count]):
        known = ", ".join(map(str, sorted({len(it.labels) for it in LAYOUTS})))
        raise MarkerError(f"No known layout has {count} keypoints: use a model with {known}")
    misfits = [disproportion(some, layout.labels) for layout in layouts]
    # A camera foreshortens limbs, so only in three dimensions can a layout be ruled out.
    if min(misfits) > (UNLIKE if points.shape[2] == 3 else 2 * UNLIKE):
        names = " or ".join(layout.name for layout in layouts)
        raise MarkerError(f"The {count} keypoints are no person in the order of {names}: check the model")
    return layouts[int(np.argmin(misfits))]


def disproportion(points: Floats, labels: Sequence[str]) -> float:
    """How far the links between keypoints (samples, labels, n) usually are from a person's, at any scale."""
    errors = mean_of_seen(np.abs(disproportions(points, labels)))
    return float(np.median(known)) if len(known := errors[np.isfinite(errors)]) else np.inf


def disproportions(points: Floats, labels: Sequence[str]) -> Floats:
    """(samples, links): the logarithm of each link's length over the usual one at that size, or NaN."""
    return np.asarray(np.log(_ratios(points, labels) / sizes_of(points, labels)[:, None]))


def sizes_of(points: Floats, labels: Sequence[str]) -> Floats:
    """(samples,): as multiples of the usual adult in metres, or NaN where under four links are seen."""
    ratios = np.pad(_ratios(points, labels), [(0, 0), (0, 1)], constant_values=np.nan)  # There may be none.
    return np.where(np.isfinite(ratios).sum(axis=1) >= 4, signals.quantiles(ratios.T, 0.5), np.nan)


def likeliest_unit(size: float, is_human: bool = True) -> float:
    """In metres, the unit of a body whose `sizes_of` is `size`. Only a human's size tells a rare one."""
    units = USUAL_UNITS + RARE_UNITS * is_human
    return min(units, key=lambda metres: abs(np.log(metres * size)) + RARITY * (metres in RARE_UNITS))


def keypoint_error(points: Floats, labels: Sequence[str]) -> float:
    """How far keypoints (samples, labels, 3) usually err, in their unit, by how limbs change in length."""
    some = points[:: len(points) // SAMPLED_FRAMES + 1]
    limbs = [ends for ends in LINKS if set(ends) <= set(labels) and ends[1][1:] in LIMB_ENDS]
    lengths = np.reshape(
        [length(some[:, labels.index(a)] - some[:, labels.index(b)]) for a, b in limbs], (-1, len(some))
    ).T
    ranges = signals.quantiles(lengths, 0.9) - signals.quantiles(lengths, 0.1)
    # That range is 2.56 deviations of a length, which has two errors along one of three axes.
    return float(np.median(known) / 2.56 * np.sqrt(3 / 2)) if len(known := ranges[np.isfinite(ranges)]) else 0


def _ratios(points: Floats, labels: Sequence[str]) -> Floats:
    """(samples, links): each link's length over the usual adult's, or NaN."""
    links = {ends: metres for ends, metres in LINKS.items() if set(ends) <= set(labels)}
    first, second = np.array([[*map(labels.index, ends)] for ends in links], int).reshape(-1, 2).T
    ratios = length(points[:, first] - points[:, second]) / list(links.values())
    return np.where(ratios > 0, ratios, np.nan)
