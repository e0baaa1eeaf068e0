"""Estimates the capture rate of a clip that may be on its side, noisy, and from a video."""

from ...animation import Motion
from ...animation.capture_rate import RATE_ODDS, RateGuess, guess_rate
from ...character import Character
from ...contacts.sole_fitting import fit_soles
from ...contacts.soles import track_feet
from .travel import is_sound
from .up import find_up, stood_up

VIDEO_ODDS = {30.0: 6.0, 60.0: 0.3}  # A Kinect, a webcam and most phones run at 30 Hz.


def find_rate(played: Motion, body: Character, was_dropped: bool) -> RateGuess:
    """As `guess_rate`, on the clip stood up. One whose feet are never still is taken to be from a camera."""
    upright = stood_up(played, body, find_up(played, body))
    is_from_studio = is_sound(track_feet(upright, fit_soles(upright, body.legs)))
    return guess_rate(upright, body.legs, was_dropped, RATE_ODDS if is_from_studio else VIDEO_ODDS)
