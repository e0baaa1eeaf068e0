"""The schedule along a path, and the retiming that keeps a route to it."""

from dataclasses import dataclass

import numpy as np
from scipy import integrate

from ...animation.clip_database import SAMPLE_RATE
from ...errors import GraphError
from ...maths import signals
from ...maths.vectors import Floats
from .settings import FollowSettings

MAX_RETIMING = 1.3  # Played more than this many times too fast or too slowly, a gait looks wrong.
RETIMING_SECONDS = 0.5
CRAWL = 0.15  # Leg lengths a second. No step is slower.


@dataclass(frozen=True, eq=False)
class Schedule:
    """The `distances` along a path, in leg lengths, that are wanted at even times, over `seconds` in all."""

    distances: Floats
    seconds: float

    @classmethod
    def at_speeds(cls, distances: Floats, speeds: Floats) -> "Schedule":
        """A schedule from the speed at each distance."""
        times = integrate.cumulative_trapezoid(1 / speeds, distances, initial=0)
        return cls(np.interp(_even_times(times[-1]), times, distances), float(times[-1]))

    @classmethod
    def by_speed_curve(cls, speeds: Floats, rate: float, length: float) -> "Schedule":
        """A schedule from the speed at each frame. The last speed holds for the rest of the path."""
        speeds = np.maximum(speeds, CRAWL)
        distances = integrate.cumulative_trapezoid(speeds, dx=1 / rate, initial=0)
        times = np.arange(len(speeds)) / rate
        distances, times = (
            np.append(distances, distances[-1] + length),
            np.append(times, times[-1] + length / speeds[-1]),
        )
        seconds = float(np.interp(length, distances, times))
        return cls(np.interp(_even_times(seconds), times, distances), seconds)

    def adjusted(self, travel: FollowSettings) -> "Schedule":
        """The schedule eased in and out, then scaled to the duration, if there is one."""
        easing = travel.ease_in + travel.ease_out
        seconds = travel.duration or self.seconds + easing / 2
        if easing > seconds:
            raise GraphError(
                f"Easing takes {easing:g} s, but the whole path only {seconds:.3g} s: shorten it"
            )
        times = _even_times(seconds)
        pace = signals.ease(times, -1e-9, travel.ease_in) * signals.ease(times[::-1], -1e-9, travel.ease_out)
        shares = integrate.cumulative_trapezoid(pace, initial=0)
        return Schedule(
            np.interp(shares / shares[-1], np.linspace(0, 1, len(self.distances)), self.distances), seconds
        )

    def speed_at(self, distances: Floats) -> Floats:
        speeds = np.gradient(self.distances) * (len(self.distances) - 1) / self.seconds
        return np.maximum(np.interp(distances, self.distances, speeds), CRAWL)


def retimed(distances: Floats, clock: Floats, schedule: Schedule) -> Floats:
    """The times at which to reach the even readings of a route's `clock`, which is at `distances` then.

    They follow the schedule's speeds as far as a gait can be hurried or held back.
    """
    step = (clock[1] - clock[0]) / SAMPLE_RATE
    wanted = schedule.speed_at((distances[1:] + distances[:-1]) / 2)
    factors = np.clip(wanted / np.maximum(np.diff(distances) / step, CRAWL), 1 / MAX_RETIMING, MAX_RETIMING)
    factors = np.clip(signals.smooth(factors, RETIMING_SECONDS / step), 1 / MAX_RETIMING, MAX_RETIMING)
    return np.cumsum(np.append(0, step / factors))


def _even_times(seconds: float) -> Floats:
    return np.linspace(0, seconds, int(np.clip(seconds * SAMPLE_RATE, 100, 100_000)))
