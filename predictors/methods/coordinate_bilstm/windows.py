"""The network's input: eight features for each fix, read through a moving window."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np

from scenarios.records import Fixes, Floats, Floats32, Ints
from scenarios.runtime.compiling import compiled

FEATURES = ("x", "y", "step_x", "step_y", "driver", "time", "date", "weekday")
_COUNT = len(FEATURES)
_DAY_S = 86_400
_SAMPLE = 10_000


def features(departure: datetime, fixes: Fixes, rows: Ints, driver: int = 0) -> Floats:
    """The features of these fixes of one trip. Date and weekday are those of its departure."""
    clock_s = departure.hour * 3600 + departure.minute * 60 + departure.second
    found: Floats = _features(
        fixes.time_s, fixes.xy_m, rows, driver, clock_s, departure.toordinal(), departure.weekday()
    )
    return found


@compiled()
def _features(time_s: Floats, xy_m: Floats, rows: Ints, driver: int, clock_s: int, date: int, weekday: int) -> Floats:
    found = np.empty((len(rows), _COUNT))
    for index, row in enumerate(rows):
        for axis in range(2):
            found[index, axis] = xy_m[row, axis]
            found[index, 2 + axis] = xy_m[row, axis] - xy_m[max(row - 1, 0), axis]
        found[index, 4], found[index, 5] = driver, (clock_s + time_s[row] - time_s[0]) % _DAY_S
        found[index, 6], found[index, 7] = date, weekday
    return found


@dataclass(frozen=True)
class Scaling:
    """Features centred, held to the range of the training data, and in units of their usual spread.

    Far values are drawn in, so that one trip abroad or one jump of the receiver cannot flatten all the others.
    """

    centre: Floats
    factor: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, rows: Floats, unused: Sequence[str] = ()) -> Self:
        sample = rows[:: max(len(rows) // _SAMPLE, 1)]
        centre, spread = sample.mean(axis=0), sample.std(axis=0)
        centre[:4] = np.median(sample[:, :4], axis=0)
        spread[:4] = np.quantile(np.abs(sample - centre)[:, :4].reshape(-1, 2, 2), 0.68, axis=(0, 2)).repeat(2).clip(1)
        factor = np.divide(~np.isin(FEATURES, unused), spread, out=np.zeros(_COUNT), where=spread > 1e-6)
        return cls(centre, factor, rows.min(axis=0), rows.max(axis=0))

    def __call__(self, rows: Floats) -> Floats32:
        held = np.minimum(np.maximum(rows, self.low), self.high)
        return np.asarray(np.arcsinh(((held - self.centre) * self.factor).astype(np.float32)))


@dataclass(frozen=True)
class Windows:
    """The fixes of many trips, end to end. A window is known by its last row."""

    rows: Floats
    trip: Ints
    first_row: Ints
    """Of each trip, as is `destination`."""
    destination: Ints

    @classmethod
    def of(cls, trips: Sequence[Floats], destinations: Ints) -> Self:
        counts = np.array([len(rows) for rows in trips])
        return cls(
            np.concatenate(trips), np.repeat(np.arange(len(trips)), counts), counts.cumsum() - counts, destinations
        )

    def read(self, last_rows: Ints, length: int) -> Floats:
        """Shaped (steps, windows, features). Early in a trip, its first fix fills the window up."""
        rows = last_rows + np.arange(1 - length, 1)[:, None]
        return np.asarray(self.rows[np.maximum(rows, self.first_row[self.trip[last_rows]])])

    def labels(self, last_rows: Ints) -> Ints:
        return self.destination[self.trip[last_rows]]
