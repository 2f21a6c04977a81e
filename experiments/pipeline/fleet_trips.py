"""All drivers' past trips, as a predictor's `fit_fleet` gets them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from tempfile import TemporaryFile
from typing import overload

import numpy as np

from experiments.pipeline.study import Study
from scenarios.records import Fixes, Trip

_NO_FIXES = Fixes(np.empty(0), np.empty((0, 2)))


class FleetTrips(Sequence[Trip]):
    """In the order of their ends, and loaded only if the predictor looks at them.

    The fixes lie in a mapped file: a large fleet's are gigabytes, of which most predictors read few or none.
    """

    def __init__(self, study: Study, until_s: float) -> None:
        self._study = study
        self._until_s = until_s

    def __reduce__(self) -> tuple[object, ...]:
        """A fleet model that keeps these is stored without their fixes."""
        return FleetTrips, (self._study, self._until_s)

    @cached_property
    def _trips(self) -> list[Trip]:
        stored, on_disk = [], next(iter(self._study.drivers.values())).folder.parent  # /tmp may be memory
        with TemporaryFile(dir=on_disk) as times, TemporaryFile(dir=on_disk) as positions:
            count = 0
            for trip in self._study.history(self._until_s):
                times.write(trip.fixes.time_s.astype(float).tobytes())
                positions.write(trip.fixes.xy_m.astype(float).tobytes())
                stored.append((trip.end_s, slice(count, count + len(trip.fixes)), replace(trip, fixes=_NO_FIXES)))
                count += len(trip.fixes)
            if not stored:
                return []
            time_s, xy_m = (np.asarray(np.memmap(file, float, "c")) for file in (times, positions))
        stored.sort(key=lambda entry: entry[0])
        return [replace(trip, fixes=Fixes(time_s[rows], xy_m.reshape(-1, 2)[rows])) for _, rows, trip in stored]

    def __len__(self) -> int:
        return len(self._trips)

    def __iter__(self) -> Iterator[Trip]:
        return iter(self._trips)

    @overload
    def __getitem__(self, which: int) -> Trip: ...
    @overload
    def __getitem__(self, which: slice) -> Sequence[Trip]: ...
    def __getitem__(self, which: int | slice) -> Trip | Sequence[Trip]:
        return self._trips[which]
