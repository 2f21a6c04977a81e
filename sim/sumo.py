"""Starting SUMO, and reading its cars by the quickest way that each back end has."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from importlib import import_module
from typing import Any

lazy from traci import constants

from scenarios.errors import CrashError, InputError
from scenarios.network.sumo_programs import sumo_program
from scenarios.records import Floats
from scenarios.sites.jam_sites import BRAKING_MPS2

log = logging.getLogger(__name__)


CAR_LENGTH_M = 5.0
CAR_SPACING_M = 7.5
HEADWAY_S = 1.2
OFF_CARRIAGEWAY = (
    "bicycle", "scooter", "pedestrian", "wheelchair", "tram", "subway", "rail_urban", "rail", "rail_electric",
    "rail_fast", "cable_car", "ship", "aircraft", "drone", "container",
)  # fmt: skip
"""The classes of a user's vehicles that make no queue."""

# No dawdling and no drawn speeds: one car more or less then changes only the cars that it meets.
CAR_TYPE = {
    "id": "queuecast.car",
    "length": CAR_LENGTH_M,
    "minGap": CAR_SPACING_M - CAR_LENGTH_M,
    "tau": HEADWAY_S,
    "decel": BRAKING_MPS2,
    "sigma": 0,
    "speedDev": 0,
}


def lane_capacity_per_s[Speed: (float, Floats)](speed_mps: Speed) -> Speed:
    """The flow of cars that follow as closely as they dare."""
    return speed_mps / (CAR_SPACING_M + speed_mps * HEADWAY_S)


class Sumo:
    """A running SUMO. `api` is the TraCI API; the getters answer for this second."""

    def __init__(self, api: Any) -> None:
        self.api = api
        self.position: Callable[[str], tuple[float, float]] = api.vehicle.getPosition
        self.route_index: Callable[[str], int] = api.vehicle.getRouteIndex
        self.lane_position_m: Callable[[str], float] = api.vehicle.getLanePosition
        self.speed_mps: Callable[[str], float] = api.vehicle.getSpeed

    def step(self, until_s: float) -> Sequence[str]:
        """Advance, and return the cars that entered the road."""
        self.api.simulationStep(float(until_s))
        departed: Sequence[str] = self.api.simulation.getDepartedIDList()
        return departed

    def forget(self, car: str) -> None:
        """Call before a car is removed."""


class _SocketSumo(Sumo):
    """Over a socket each getter is a round trip, so all cars are subscribed to instead."""

    def __init__(self, api: Any) -> None:
        super().__init__(api)
        self._variables = (
            constants.VAR_POSITION, constants.VAR_ROUTE_INDEX, constants.VAR_LANEPOSITION, constants.VAR_SPEED,
        )  # fmt: skip
        self.position, self.route_index, self.lane_position_m, self.speed_mps = map(self._getter, self._variables)

    def _getter(self, variable: int) -> Callable[[str], Any]:
        return lambda car: self.api.vehicle.getSubscriptionResults(car)[variable]

    def step(self, until_s: float) -> Sequence[str]:
        departed = super().step(until_s)
        for car in set(departed).difference(self.api.simulation.getArrivedIDList() if departed else ()):
            self.api.vehicle.subscribe(car, self._variables)
        return departed

    def forget(self, car: str) -> None:
        if self.api.vehicle.getSubscriptionResults(car):
            self.api.vehicle.unsubscribe(car)


@contextmanager
def start_sumo(options: Sequence[str], backend: str, *, gui: bool = False) -> Iterator[Sumo]:
    command = [sumo_program("sumo-gui" if gui else "sumo"), *options]
    in_process = _libsumo() if backend == "libsumo" and not gui else None
    api, kind = (in_process, Sumo) if in_process else (import_module("traci"), _SocketSumo)
    try:
        with open(os.devnull, "w") as silence, redirect_stdout(silence):  # noqa: PTH123
            api.start([*command, "--start", "--quit-on-end"] if gui else command)
    except (api.TraCIException, api.FatalTraCIError) as error:
        raise InputError(f"SUMO did not start ({error}). Its own message, if any, is above.") from None
    try:
        yield kind(api)
    except (api.TraCIException, api.FatalTraCIError, ConnectionError) as error:
        raise CrashError(f"SUMO stopped: {error} Finished runs are kept, so the same command resumes.") from None
    finally:
        with suppress(api.FatalTraCIError, OSError):
            api.close()


def _libsumo() -> Any:
    try:
        # It warns of any pyarrow but the one that it was built with, though it loads an Arrow of its own.
        with redirect_stdout(None):
            import libsumo
    except ImportError as error:
        log.warning("libsumo does not load (%s), so SUMO runs over a socket: the same results, more slowly", error)
        return None
    return libsumo
