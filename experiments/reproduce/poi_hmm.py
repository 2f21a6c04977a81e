"""The Borlänge study of the next place and the time of arrival, on other drivers, since its own are private."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from experiments.reproduce.study import Row, StudyOptions, StudyTable
from predictors.methods.poi_hmm import PoiHmm
from predictors.methods.poi_hmm.chain import PoiChain, Visits, slot_of
from predictors.methods.poi_hmm.points import find_points
from scenarios.city import City
from scenarios.errors import InputError
from scenarios.records import Bools, Floats, Ints
from scenarios.settings.drivers import DaySettings, DriverSettings
from scenarios.traces import Traces, read_traces
lazy from agents.population import Population

_DRIVERS = 91
_MIN_POINTS = 100
_HOME_CLUSTERS = 26
_SLOTS = 48
_TRAINING_SHARE = 0.8
_LEAST_TRIPS = 10
_BLEND_RATES = (1e-2, 1e-3, 1e-4)


@dataclass(frozen=True)
class Arrivals:
    """Where and when one driver's trips ended."""

    xy_m: Floats
    when: Sequence[datetime]

    @property
    def training(self) -> int:
        return int(len(self.when) * _TRAINING_SHARE)


class StepScores(NamedTuple):
    """Accuracies on the test steps. The state is known unless the name says otherwise."""

    place: float
    place_unknown: float
    slot: float
    slot_unknown: float
    median_place: float
    median_slot: float
    on_moving: float | None
    not_updated: float
    own_model: float
    passes: int


# Each figure's label, and what the paper gives for schemes 1 and 2.
_FIGURES = (
    ("Next place, state known", "82%", None),
    ("Next place, state unknown", None, None),
    ("Next slot, state known", "over 80% for some", None),
    ("Next slot, state unknown", None, None),
    ("Next place, median over the places", "over 75%", None),
    ("Next place, median over the slots", "over 70%", "about 50%"),
    ("Next place, where it is another than the present", None, None),
    ("Next place, without the iterative update", None, None),
    ("Next place, with a model for each driver", None, None),
    ("Passes of the update that were kept", "7", None),
)


def run(options: StudyOptions) -> list[StudyTable]:
    path, city = options.data_path("VED's weekly files"), options.city("Ann Arbor, Michigan")
    groups = {
        "recorded": recorded_arrivals(read_traces(path, "poi_hmm", city.time_zone), city),
        "simulated": simulated_arrivals(city, options.seed),
    }
    counts, columns, tasks, baselines = [], [], [], []
    for name, drivers in groups.items():
        ends = [driver.xy_m[: driver.training] for driver in drivers]
        points = find_points(
            ends, min_points=_MIN_POINTS, home_clusters=_HOME_CLUSTERS, radius_m=200, seed=options.seed
        )
        size = len(points) + 1
        places = [points.locate(driver.xy_m) % size for driver in drivers]
        counts.append((len(drivers), sum(map(len, places)), size, float(np.mean(np.concatenate(places) == size - 1))))
        for reading, steps in (("trips", by_trip), ("half hours", by_half_hour)):
            training, test = zip(
                *map(_train_and_test, drivers, places, [steps] * len(drivers), strict=True), strict=True
            )
            columns.append(f"{name}, by {reading}")
            tasks += [(training, test, size, scheme) for scheme in (1, 2)]
            baselines.append(_baselines(Visits.join(training), Visits.join(test)))
    scores = options.workers.map(measure, tasks, "fitting")
    facts = ("Drivers", 91, ",d"), ("Trips", 11_415, ",d"), ("Places, with 'none'", 49, "d"), ("At none", None, ".1%")
    return [
        StudyTable(
            "Drivers and places",
            [Row(label, paper, ours, style) for (label, paper, style), *ours in zip(facts, *counts, strict=True)],
            list(groups),
            "The Borlänge data is private. These are the drivers with most trips in --data, and simulated ones.",
        ),
        *(
            StudyTable(
                f"Scheme {scheme}: the {hidden} is hidden",
                [
                    Row(label, published[scheme - 1], ours, "d" if label.startswith("Passes") else ".1%")
                    for (label, *published), *ours in zip(_FIGURES, *scores[scheme - 1 :: 2], strict=True)
                ],
                columns,
            )
            for scheme, hidden in ((1, "place"), (2, "slot"))
        ),
        StudyTable(
            "The next place without a model",
            [
                Row(label, None, ours)
                for label, *ours in zip(("The present one", "The commonest"), *baselines, strict=True)
            ],
            columns,
            "The paper leaves open whether a step is a trip or a half hour, so both are given. One model serves all "
            "drivers. It and the places come from the first 80% of each driver's trips, and are tested on the rest.",
        ),
    ]


def recorded_arrivals(traces: Traces, city: City) -> list[Arrivals]:
    last, zone = traces.start[1:] - 1, ZoneInfo(city.time_zone)
    xy_m, names = city.roads.projection.to_xy(traces.lon[last], traces.lat[last]), np.array(traces.driver)
    owned = [names == name for name, trips in Counter(traces.driver).most_common(_DRIVERS) if trips >= _LEAST_TRIPS]
    if not owned:
        raise InputError(f"No driver in these traces has {_LEAST_TRIPS} trips. Give more of them.")
    if not np.isfinite(xy_m).all():
        raise InputError("These traces lie too far from the map. Give the map of their city with --osm.")
    return [Arrivals(xy_m[own], [datetime.fromtimestamp(s, zone) for s in traces.time_s[last][own]]) for own in owned]


def simulated_arrivals(city: City, seed: int) -> list[Arrivals]:
    """The planned trips of eight weeks, driven at the speed limits."""
    roads, days, zone = city.roads, DaySettings(history=28, test=28), ZoneInfo(city.time_zone)
    found: dict[str, list[tuple[Floats, datetime]]] = {}
    for trip in Population(city, DriverSettings(count=_DRIVERS), days, seed, range(_DRIVERS)).plan():
        arrival_s = days.zero_hour_s(trip.day, city.time_zone) + trip.depart_s + roads.travel_s[trip.route].sum()
        xy_m = roads.position(trip.route[-1], roads.offset_of(trip.route[-1], trip.end_lane_m))
        found.setdefault(trip.driver, []).append((xy_m, datetime.fromtimestamp(arrival_s, zone)))
    enough = (zip(*own, strict=True) for own in found.values() if len(own) >= _LEAST_TRIPS)
    return [Arrivals(np.array(xy_m), when) for xy_m, when in enough]


def by_trip(places: Ints, when: Sequence[datetime]) -> Visits:
    """A step for each arrival."""
    return Visits(places, np.array([slot_of(each, _SLOTS) for each in when]), np.arange(len(when)) > 0)


def by_half_hour(places: Ints, when: Sequence[datetime]) -> Visits:
    """A step for each half hour of the days with a trip, at the place last arrived at."""
    arrived = np.maximum.accumulate([each.toordinal() * _SLOTS + slot_of(each, _SLOTS) for each in when])
    steps = (np.unique(arrived // _SLOTS)[:, None] * _SLOTS + np.arange(_SLOTS)).ravel()
    steps = steps[steps >= arrived[0]]
    follows = np.append(False, np.diff(steps) == 1)
    return Visits(places[np.searchsorted(arrived, steps, "right") - 1], steps % _SLOTS, follows)


def _train_and_test(
    driver: Arrivals, places: Ints, steps: Callable[[Ints, Sequence[datetime]], Visits]
) -> list[Visits]:
    """Training and test steps. The test begins at the last training visit, which is given and not scored."""
    first = driver.training
    return [steps(places[:first], driver.when[:first]), steps(places[first - 1 :], driver.when[first - 1 :])]


def measure(task: tuple[Sequence[Visits], Sequence[Visits], int, int]) -> StepScores:
    trainings, tests, size, scheme = task
    training, test = Visits.join(trainings), Visits.join(tests)
    counted = PoiHmm(scheme=scheme, most_passes=0)
    # The paper tuned its rate and does not give it. Here the training steps choose it.
    updated = [PoiHmm(scheme=scheme, blend_rate=rate).fit_chain(training, size) for rate in _BLEND_RATES]
    chain = max(updated, key=lambda chain: chain.accuracy(training))
    (place, slot), (place_unknown, slot_unknown) = (_hits(chain, test, known) for known in (True, False))
    scored = test.follows[1:]
    moving = (test.place[1:] != test.place[:-1])[scored]
    own = [_hits(counted.fit_chain(past, size), future, True)[0] for past, future in zip(trainings, tests, strict=True)]
    return StepScores(
        float(place.mean()),
        float(place_unknown.mean()),
        float(slot.mean()),
        float(slot_unknown.mean()),
        _median_by(test.place[1:][scored], place),
        _median_by(test.slot[1:][scored], place),
        float(place[moving].mean()) if moving.any() else None,
        float(_hits(counted.fit_chain(training, size), test, True)[0].mean()),
        float(np.concatenate(own).mean()),
        chain.passes,
    )


def _hits(chain: PoiChain, visits: Visits, state_known: bool) -> tuple[Bools, Bools]:
    expected, scored = chain.next_after(visits, state_known=state_known), visits.follows[1:]
    return (
        (expected.place.argmax(axis=1)[:-1] == visits.place[1:])[scored],
        (expected.slot.argmax(axis=1)[:-1] == visits.slot[1:])[scored],
    )


def _median_by(group: Ints, hits: Bools) -> float:
    return float(np.median([hits[group == each].mean() for each in np.unique(group)]))


def _baselines(training: Visits, test: Visits) -> tuple[float, float]:
    present, following = test.place[:-1][test.follows[1:]], test.place[1:][test.follows[1:]]
    return float(np.mean(following == present)), float(np.mean(following == np.bincount(training.place).argmax()))
