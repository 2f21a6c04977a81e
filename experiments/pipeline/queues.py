"""The recorded queues, laid out for scoring: on their own days, or shifted to every test trip."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from experiments.pipeline.driving import DrivenRun
from experiments.pipeline.observing import day_begins_s
from experiments.pipeline.study import Study
from experiments.scoring.jams import Day, TimedJams, queue_tables
from experiments.scoring.reception import Reception
from experiments.scoring.shifted_jams import ShiftedJams
from scenarios.records import Floats
from scenarios.settings.drivers import DaySettings
from sim.jams.jam import Jam


def jams_as_driven(
    study: Study, days: DaySettings, zone: str, range_m: float | None, runs: Sequence[DrivenRun]
) -> TimedJams:
    jams: list[Jam] = []
    by_day: dict[int, Day] = {}
    for run in (run for run in runs if run.days.is_test):
        records = run.jams()
        feed, truth = queue_tables(records, len(jams))
        jams += [record.jam for record in records]
        by_day |= {day: Day(days.zero_hour_s(day, zone), feed, truth) for day in run.days.days}
    return TimedJams(
        names=[jam.name for jam in jams],
        edge=np.array([jam.edge for jam in jams], np.int32),
        weight=np.ones(len(jams)),
        begins_s=np.array([day_begins_s(days, zone, day) for day in sorted(by_day)]),
        days=[by_day[day] for day in sorted(by_day)],
        reception=Reception(study.city, range_m) if range_m else None,
    )


def jams_for_every_trip(
    study: Study, days: DaySettings, zone: str, range_m: float | None, episodes: Sequence[DrivenRun],
    chance_by_hour: Sequence[Floats],
) -> ShiftedJams:  # fmt: skip
    tests = range(days.history, days.total)
    jams = ShiftedJams.of(
        [record for episode in episodes for record in episode.jams()],
        np.reshape(chance_by_hour, (-1, 2, 24)),
        begins_s=np.array([day_begins_s(days, zone, day) for day in tests]),
        zero_s=np.array([days.zero_hour_s(day, zone) for day in tests]),
        is_weekend=np.array([days.is_weekend(day) for day in tests]),
        seed=study.seed,
    )
    return replace(jams, reception=Reception(study.city, range_m) if range_m else None)
