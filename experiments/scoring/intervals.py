"""A bootstrap for counts that are clustered both by driver and by jam."""

from collections.abc import Sequence

import numpy as np

from scenarios.records import Floats, Ints
from scenarios.seeds import stream

RESAMPLES = 1000
LEAST_CLUSTERS = 10
"""Of drivers, and of jams. Resampling fewer gives intervals that are far too narrow."""
LEAST_MEETINGS = 30


class Bootstrap:
    """Drivers and jams are drawn anew independently, and the changes that each side makes to a sum add up.

    The variance is then that by driver plus that by jam. It counts a single pair's luck twice, and so errs wide.
    The draws depend only on the seed and the two sizes, so all predictors meet the same ones.
    """

    def __init__(self, drivers: int, jams: int, seed: int) -> None:
        self._drivers, self._jams = (
            stream(seed, "bootstrap", name).multinomial(size, np.full(size, 1 / size), RESAMPLES).T.astype(float)
            for name, size in (("drivers", drivers), ("jams", jams))
        )

    @property
    def driver_draws(self) -> Floats:
        """How often each driver is in each resample."""
        return np.asarray(self._drivers)

    def totals(self, driver: Ints, jam: Ints, values: Floats, by_driver: Floats | None = None) -> Floats:
        """The sum of the values in each resample. `by_driver` replaces the sums that the drivers' draws alone give."""
        (plain,), (by_jam,) = self._sides([(driver, jam, values)])
        return np.asarray((plain if by_driver is None else by_driver) + by_jam - np.sum(values))

    def many_totals(self, sums: Sequence[tuple[Ints, Ints, Floats]]) -> Floats:
        """A row of `totals` for each driver, jam and values, in one pass over the draws."""
        by_driver, by_jam = self._sides(sums)
        return np.asarray(by_driver + by_jam - np.array([np.sum(values) for *_, values in sums])[:, None])

    def _sides(self, sums: Sequence[tuple[Ints, Ints, Floats]]) -> list[Floats]:
        def drawn(clusters: list[Ints], draws: Floats) -> Floats:
            rows = [np.bincount(np.asarray(c, int), s[2], len(draws)) for c, s in zip(clusters, sums, strict=True)]
            return np.asarray(np.reshape(rows, (-1, len(draws))) @ draws)

        return [drawn([s[0] for s in sums], self._drivers), drawn([s[1] for s in sums], self._jams)]


def has_enough(clusters: Ints) -> bool:
    return len(np.unique(clusters)) >= LEAST_CLUSTERS


def ratio(numerator: Floats | float, denominator: Floats | float) -> Floats:
    """NaN where the denominator is 0."""
    return np.asarray(numerator / np.where(denominator == 0, np.nan, denominator))


def interval(resampled: Floats) -> tuple[float, float]:
    """The central 95% of the resamples in which the figure exists."""
    defined = resampled[~np.isnan(resampled)]
    low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (np.nan, np.nan)
    return float(low), float(high)
