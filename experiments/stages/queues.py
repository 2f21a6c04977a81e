"""The queues of all SUMO runs, laid out by test day for scoring."""

import numpy as np

from experiments.scoring.jams import Day, TimedJams, queue_tables
from experiments.stages.driving import DrivenRun
from experiments.stages.observing import day_begins_s
from scenarios.settings import Scenario
from sim.jams.jam import Jam


def simulated_jams(scenario: Scenario, zone: str, runs: list[DrivenRun]) -> TimedJams:
    jams: list[Jam] = []
    days: dict[int, Day] = {}
    for run in (run for run in runs if run.days.is_test):
        records = run.jams()
        feed, truth = queue_tables(records, len(jams))
        jams += [record.jam for record in records]
        days |= {day: Day(scenario.days.zero_hour_s(day, zone), feed, truth) for day in run.days.days}
    return TimedJams(
        names=[jam.name for jam in jams],
        edge=np.array([jam.edge for jam in jams], np.int32),
        weight=np.ones(len(jams)),
        begins_s=np.array([day_begins_s(scenario, zone, day) for day in sorted(days)]),
        days=[days[day] for day in sorted(days)],
    )
