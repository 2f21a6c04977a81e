"""Score predictors on real traces: each driver's past is history, and the rest is tested."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from experiments.jobs import request as options
from experiments.jobs.request import Request, conclude
from scenarios.runtime import command
lazy from experiments.jobs.real_traces import replay
lazy from experiments.output.results import Results
lazy from experiments.workers import Workers

app = command.command_line()


def run(
    traces: str | Path,
    scenario: str | Path | None = None,
    *,
    osm: str | Path | None = None,
    predictors: Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
) -> Results:
    """The command's work, from Python. Without `out`, nothing is written but the cache."""
    with Workers(workers) as pool:
        return replay(
            Path(traces), Request(scenario, osm, predictors, settings or {}, seed), pool, Path(out) if out else None
        )


@app.command(help=__doc__)
def main(
    traces: Annotated[Path, typer.Argument(help="A file or folder of GeoLife, VED, GPX, CSV or Parquet traces.")],
    scenario: options.ScenarioOption = None,
    osm: options.OsmOption = None,
    predictor: options.PredictorOption = None,
    assignments: options.SetOption = None,
    seed: options.SeedOption = None,
    workers: options.WorkersOption = None,
    out: options.OutOption = None,
) -> None:
    settings, out = options.read_options(scenario, osm, assignments, out)
    conclude(
        run(traces, scenario, osm=osm, predictors=predictor, settings=settings, seed=seed, workers=workers, out=out),
        out,
    )


if __name__ == "__main__":
    command.run(app)
