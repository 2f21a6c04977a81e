"""The cached stage that records each jam's queue in an episode of its own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from experiments.pipeline.driving import DrivenRun, make_runs, write_run
from experiments.workers import Workers
from scenarios.city import City
from sim.episodes import drive_episode, expected_work
from sim.runs import RunSpec


def drive_episodes(city: City, jammed: Sequence[RunSpec], workers: Workers) -> list[DrivenRun]:
    """One for each jam of these runs, in their order."""
    specs = [replace(spec, jams=(jam,)) for spec in jammed for jam in spec.jams]
    return make_runs("episodes", partial(_drive, city), specs, expected_work, workers, "jams")


def _drive(city: City, spec: RunSpec, folder: Path) -> None:
    write_run(drive_episode(city, spec.settings, replace(spec.plan(()), name=spec.jams[0].name), folder), folder)
