"""Reads OpenPose's JSON, a file for each frame, as Pose2Sim's pose estimation writes it too."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...solvers.character.keypoint_layouts import LEFT_HAND, RIGHT_HAND
from ...solvers.errors import FileError
from ...solvers.maths.vectors import Singles
from ...solvers.progress import Steps
from .views import MAX_KEYPOINTS, View, check_samples, singles, view_of

NUMBERED = re.compile(r"(?P<stem>.*?)(?P<frame>[0-9]+)[^0-9]*\.json", re.IGNORECASE)
HANDS = tuple(f"{LEFT_HAND} {RIGHT_HAND}".split())
FILES_AT_A_TIME = 500
MAX_BYTES = 2**24


def sequences(folder: Path, names: Iterable[str]) -> dict[str, dict[int, str]]:
    """A folder's numbered JSON files: for each stem, the file's name by its frame."""
    found: dict[str, dict[int, str]] = {}
    for name in names:
        if match := NUMBERED.fullmatch(name):
            files = found.setdefault(match["stem"], {})
            if (other := files.setdefault(int(match["frame"]), name)) != name:
                raise FileError(f'"{name}" and "{other}" in "{folder.name}" are of one frame: remove one')
    return found


def read_sequence(name: str, folder: Path, files: Mapping[int, str]) -> Steps[list[View]]:
    """One camera's people. Hands follow the body's keypoints, if anyone has them."""
    frames: list[int] = []
    bodies: list[Singles] = []
    hands: dict[tuple[int, int], Singles] = {}
    for done, (frame, file) in enumerate(files.items()):
        for body, *own_hands in _people(folder / file):
            if bodies and len(body) != len(bodies[0]):
                raise FileError(
                    f'"{file}" has {len(body)} keypoints, and others have {len(bodies[0])}: use one model'
                )
            hands |= {(len(bodies), side): hand for side, hand in enumerate(own_hands) if len(hand)}
            frames.append(frame)
            bodies.append(body)
        if done % FILES_AT_A_TIME == 0:
            check_samples(name, len(bodies) and len(bodies) * len(bodies[0]))
            yield done / len(files)
    labels, count = HANDS * bool(hands), len(bodies[0]) if bodies else 0
    points = np.zeros((len(bodies), count + len(labels), 3), np.float32)
    points[:, :count] = bodies or 0
    for (person, side), hand in hands.items():
        points[person, count + side * len(hand) :][: len(hand)] = hand
    return [view_of(name, frames, points, labels)._replace(first=min(files), last=max(files))]


def _people(path: Path) -> list[list[Singles]]:
    """Each person's body, left hand and right hand, as (keypoints, 3)."""
    try:
        with path.open("rb") as file:
            people = json.loads(file.read(MAX_BYTES))["people"]
        # Pose2Sim leaves an empty entry for a person whom this camera does not see.
        found = [
            [_keypoints(it, part) for part in ("pose", "hand_left", "hand_right")] for it in people if it
        ]
    except (json.JSONDecodeError, UnicodeError) as error:
        raise FileError(
            f'"{path.name}" is cut short or damaged ({error}): copy or export it again'
        ) from error
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise FileError(
            f'"{path.name}" does not list people as OpenPose does: export it in that format'
        ) from error
    if any(len(body) > MAX_KEYPOINTS or {*map(len, hands)} - {0, len(HANDS) // 2} for body, *hands in found):
        raise FileError(f'"{path.name}" has an unknown number of keypoints: check the model')
    return [person for person in found if len(person[0])]


def _keypoints(person: Mapping[str, Any], part: str) -> Singles:
    # Before version 1.3 of OpenPose, the keys had no "_2d".
    values = person.get(f"{part}_keypoints_2d", person.get(f"{part}_keypoints"))
    if values is None and part == "pose" and "person_id" not in person:
        raise KeyError(part)
    return singles(values or ()).reshape(-1, 3)
