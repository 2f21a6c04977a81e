"""Trips that were filed under more than one driver."""

from dataclasses import replace

import numpy as np

from scenarios.traces.records import Traces


def without_copies(traces: Traces) -> Traces:
    """A trip with the very fixes of another would be scored twice. It stays with the driver who sorts first."""
    first_with: dict[int, int] = {}
    for number, trip in enumerate(traces):
        first_with.setdefault(hash((trip.time_s.tobytes(), trip.lon.tobytes(), trip.lat.tobytes())), number)
    if len(kept := list(first_with.values())) == len(traces):
        return traces
    fixes = np.diff(traces.start)
    rows = np.repeat(np.isin(np.arange(len(traces)), kept), fixes)
    copies = {
        "trips that are copies of another driver's": len(traces) - len(kept),
        "fixes in copies of another driver's trips": int((~rows).sum()),
    }
    return replace(
        traces, driver=[traces.driver[trip] for trip in kept], name=[traces.name[trip] for trip in kept],
        start=np.append(0, fixes[kept].cumsum()), time_s=traces.time_s[rows], lon=traces.lon[rows],
        lat=traces.lat[rows], dropped=traces.dropped | copies,
    )  # fmt: skip
