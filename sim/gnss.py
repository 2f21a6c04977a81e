"""The GNSS receiver: true positions in, fixes out."""

import math

import numpy as np

from scenarios.records import Bools, Fixes, Floats
from scenarios.runtime.compiling import compiled
from scenarios.settings.gnss import GnssProfile


class Receiver:
    """One car's receiver during one trip.

    Each second takes the same number of draws whatever the profile, so the fixes do not depend on how the
    trip is cut into chunks, and two profiles with one seed differ only in what their values change.
    """

    def __init__(self, profile: GnssProfile, rng: np.random.Generator) -> None:
        self._profile = profile
        self._normal, self._uniform = rng.spawn(2)
        self._error = self._normal.standard_normal(2)  # in sigmas; drawn, so that a trip starts in the steady state
        self._in_outage = False
        self._seconds = 0

    def observe(self, time_s: Floats, xy_m: Floats) -> Fixes:
        """The fixes for the trip's next true positions, which are one second apart."""
        profile, count = self._profile, len(time_s)
        normal, uniform = self._normal.standard_normal((count, 4)), self._uniform.random((count, 2))
        error_m = profile.sigma_m * _drift(self._error, normal, math.exp(-1 / profile.correlation_s))
        error_m += profile.outlier_m * normal[:, 2:] * (uniform[:, :1] < profile.outlier_share)
        lost = _outages(self._in_outage, self._seconds, uniform, profile.outages_per_h / 3600, 1 / profile.outage_s)
        kept = ~lost & ((self._seconds + np.arange(count)) % profile.interval_s == 0)
        if count:
            self._in_outage = bool(lost[-1])
            self._seconds += count
        return Fixes(np.asarray(time_s, float)[kept], (xy_m + error_m)[kept])


@compiled()
def _drift(error: Floats, normal: Floats, memory: float) -> Floats:
    """Advance `error`, a Gauss-Markov process of variance 1 on each axis, and return its course."""
    course = np.empty((len(normal), 2))
    for second in range(len(normal)):
        for axis in range(2):
            error[axis] = course[second, axis] = memory * error[axis] + math.sqrt(1 - memory**2) * normal[second, axis]
    return course


@compiled()
def _outages(in_outage: bool, elapsed: int, uniform: Floats, begin_chance: float, end_chance: float) -> Bools:
    lost = np.empty(len(uniform), np.bool_)
    for second in range(len(uniform)):
        draw = uniform[second, 1]
        in_outage = draw >= end_chance if in_outage else (draw < begin_chance and elapsed + second > 0)
        lost[second] = in_outage
    return lost
