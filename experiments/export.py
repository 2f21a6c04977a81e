"""Simulate a scenario and write its GNSS fixes, their true and matched routes, and the roads. No predictor runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from experiments.jobs import request as options
from experiments.jobs.request import Request
from scenarios.runtime import command
lazy from experiments.jobs.simulation import simulate_trips
lazy from experiments.output.folder import check_folder, replacing
lazy from experiments.output.trace_export import Format, export_study
lazy from experiments.pipeline.timings import Timings
lazy from experiments.workers import Workers
lazy from scenarios.settings.readers import Reader

app = command.command_line()


def run(
    out: str | Path,
    scenario: str | Path | None = None,
    *,
    file_format: str = "csv",
    osm: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    workers: int | None = None,
) -> None:
    """The command's work, from Python."""
    kind = Format(file_format)
    scenario_settings = Request(scenario, osm, None, settings or {}, seed).load(Reader.EXPORT)
    check_folder(Path(out), "export", scenario_settings)
    with Workers(workers) as pool:
        study = simulate_trips(scenario_settings, pool, Timings(), trips_only=True).study
        with replacing(Path(out), "export") as draft:
            export_study(study, kind, draft, pool)


@app.command(help=__doc__)
def main(
    file_format: Annotated[Literal["csv", "gpx", "parquet"], typer.Option("--format")] = "csv",
    scenario: options.ScenarioOption = None,
    osm: options.OsmOption = None,
    assignments: options.SetOption = None,
    seed: options.SeedOption = None,
    workers: options.WorkersOption = None,
    out: options.OutOption = None,
) -> None:
    settings, out = options.read_options(scenario, osm, assignments, out)
    run(out, scenario, file_format=file_format, osm=osm, settings=settings, seed=seed, workers=workers)
    typer.echo(f"The traces are in {out}")


if __name__ == "__main__":
    command.run(app)
