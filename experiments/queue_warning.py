"""Drive habitual drivers through a city, inject jams, and score each predictor's warnings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from experiments.jobs import request as options
from experiments.jobs.request import Request, conclude
from scenarios.runtime import command
lazy from experiments.jobs.simulation import simulate
lazy from experiments.output.results import Results
lazy from experiments.workers import Workers

app = command.command_line()


def run(
    scenario: str | Path | None = None,
    *,
    osm: str | Path | None = None,
    predictors: Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
    closed_loop: bool = False,
    gui: bool = False,
) -> Results:
    """The command's work, from Python. Without `out`, nothing is written but the cache."""
    request = Request(scenario, osm, predictors, settings or {}, seed)
    with Workers(workers) as pool:
        return simulate(request, pool, Path(out) if out else None, closed_loop=closed_loop, gui=gui)


@app.command(help=__doc__)
def main(
    scenario: options.ScenarioOption = None,
    osm: options.OsmOption = None,
    predictor: options.PredictorOption = None,
    assignments: options.SetOption = None,
    seed: options.SeedOption = None,
    workers: options.WorkersOption = None,
    out: options.OutOption = None,
    closed_loop: Annotated[
        bool, typer.Option("--closed-loop", help="Also let drivers act on the warnings, and report the effects.")
    ] = False,
    gui: Annotated[bool, typer.Option("--gui", help="Watch the test days in sumo-gui.")] = False,
) -> None:
    settings, out = options.read_options(scenario, osm, assignments, out)
    results = run(
        scenario, osm=osm, predictors=predictor, settings=settings, seed=seed, workers=workers, out=out,
        closed_loop=closed_loop, gui=gui,
    )  # fmt: skip
    conclude(results, out)


if __name__ == "__main__":
    command.run(app)
