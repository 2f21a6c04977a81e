"""The cached stage that records each jam's queue in an episode of its own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from experiments.stages.driving import DrivenRun, write_run
from experiments.workers import Workers
from scenarios.city import City
from sim.episodes import drive_episode, expected_work
from sim.runs import RunSpec


def drive_episodes(city: City, jammed: Sequence[RunSpec], workers: Workers) -> list[DrivenRun]:
    """One for each jam of these runs, in their order."""
    specs = [replace(spec, jams=(jam,)) for spec in jammed for jam in spec.jams]
    # The longest first, so that no worker is left alone with it at the end.
    by_work = sorted(specs, key=expected_work, reverse=True)
    folders = dict(zip(by_work, workers.make("episodes", partial(_drive, city), by_work, "jams"), strict=True))
    return [DrivenRun(spec.days, folders[spec]) for spec in specs]


def _drive(city: City, spec: RunSpec, folder: Path) -> None:
    write_run(drive_episode(city, spec.settings, replace(spec.plan(()), name=spec.jams[0].name), folder), folder)
