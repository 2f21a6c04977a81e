"""A bootstrap for counts that are clustered both by driver and by jam."""

import numpy as np
from scipy.sparse import csr_array

from scenarios.records import Floats, Ints
from scenarios.seeds import stream

RESAMPLES = 1000


class Bootstrap:
    """Drivers and jams are drawn anew independently, and a cell counts by the product (Owen's pigeonhole bootstrap).

    The draws depend only on the seed and the two sizes, so all predictors meet the same ones.
    """

    def __init__(self, drivers: int, jams: int, seed: int) -> None:
        self._drivers, self._jams = (
            stream(seed, "bootstrap", name).multinomial(size, np.full(size, 1 / size), RESAMPLES).T.astype(np.float32)
            for name, size in (("drivers", drivers), ("jams", jams))
        )

    def totals(self, driver: Ints, jam: Ints, values: Floats) -> Floats:
        """The sum of the values in each resample."""
        cells = csr_array((values, (driver, jam)), shape=(len(self._drivers), len(self._jams)), dtype=float)
        cells.eliminate_zeros()
        return np.asarray(((cells @ self._jams) * self._drivers).sum(axis=0))


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """NaN where the denominator is 0."""
    return np.asarray(numerator / np.where(denominator == 0, np.nan, denominator))


def interval(resampled: Floats) -> tuple[float, float]:
    """The central 95% of the resamples in which the figure exists."""
    defined = resampled[~np.isnan(resampled)]
    low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (np.nan, np.nan)
    return float(low), float(high)
