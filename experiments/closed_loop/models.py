"""The cached stage that keeps each driver's model as it stood in the open loop at the start of each test trip.

A driver's days run side by side, each needing the model of its own date. So the models are
stored, with what they have in common stored once, and each is unpacked for the length of its trip.
"""

import pickle
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from experiments.pinning import pin
from experiments.stages.fleet_models import stage_work
from experiments.stages.forecasting import fit_driver
from experiments.study import Driver, Study
from experiments.workers import Workers
from predictors.registry import Spec
from predictors.running import Costs, DriverPredictor, PredictorError, blaming
from predictors.sharing import Shared
from scenarios import cache
from scenarios.records import Trip
from scenarios.roads import RoadGraph

# Arrays are stored in blocks, so that one which grows with each trip shares its beginning with the others.
_BLOCK_BYTES = 4096


@dataclass
class DriverModels:
    """A model for each of a driver's test trips."""

    trips: list[Trip]
    """Of the history and the tests."""
    tests: list[Trip] = field(default_factory=list)
    _pickles: list[tuple[bytes, list[list[bytes]]]] = field(default_factory=list)
    """For each, the objects and the blocks of each array."""

    def keep(self, predictor: DriverPredictor, test: Trip, blocks: dict[bytes, bytes]) -> None:
        """`blocks` are those stored so far."""
        arrays: list[list[bytes]] = []

        def store(array: pickle.PickleBuffer) -> None:
            data = array.raw()
            cut = (bytes(data[at : at + _BLOCK_BYTES]) for at in range(0, len(data), _BLOCK_BYTES))
            arrays.append([blocks.get(block) or blocks.setdefault(block, zlib.compress(block, 1)) for block in cut])

        objects = Shared(predictor.past.roads, predictor.past.fleet, singles=self.trips).dumps(predictor, store)
        self._pickles.append((zlib.compress(objects, 1), arrays))
        self.tests.append(test)

    def unpack(self, trip: str, start_s: float, roads: RoadGraph, fleet: Any) -> DriverPredictor:
        """A trip that the open loop lost gets the model of the last one before it."""
        names = [test.name for test in self.tests]
        earlier = sum(test.start_s <= start_s for test in self.tests[1:])
        objects, arrays = self._pickles[names.index(trip) if trip in names else earlier]
        buffers = [bytearray().join(map(zlib.decompress, blocks)) for blocks in arrays]
        shared = Shared(roads, fleet, singles=self.trips)
        return cast("DriverPredictor", shared.loads(zlib.decompress(objects), buffers))


@dataclass(frozen=True)
class Models:
    """A handle on one predictor's models in the cache."""

    spec: Spec
    folders: Mapping[str, Path]
    """By driver."""

    def of(self, driver: str) -> DriverModels:
        return cast("DriverModels", cache.read_record(self.folders[driver]))


def keep_models(study: Study, spec: Spec, drivers: list[str], workers: Workers) -> Models:
    tasks = [study.drivers[name] for name in drivers]
    try:
        folders = workers.make("models", stage_work(_keep, study, spec), tasks, f"models of {spec.label}"[:24])
    except PredictorError as error:
        raise PredictorError(f"{spec.label}{error}") from None
    return Models(pin(spec), dict(zip(drivers, folders, strict=True)))


def _keep(study: Study, spec: Spec, driver: Driver, folder: Path) -> None:
    history, tests = driver.split()
    models, blocks = DriverModels([observed.trip for observed in (*history, *tests)]), dict[bytes, bytes]()
    doing = f"storing its models of driver {driver.name} for the closed loop, which needs models that pickle"
    with blaming(spec.label, lambda: doing):
        predictor = fit_driver(study, spec, driver, models.trips[: len(history)])
        for test in tests:
            while (ended := models.trips[len(predictor.past.trips)]).end_s < test.trip.start_s:
                predictor.learn(ended)
            predictor.costs = Costs()
            models.keep(predictor, test.trip, blocks)
            predictor.forecast_trip(test.trip, test.match)  # a model may put off work until it is first asked
    cache.write_record(folder, models)
