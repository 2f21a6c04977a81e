"""Hold the simulation against real traces and published measurements."""

from pathlib import Path
from typing import Annotated

import typer
lazy import pandas as pd
lazy from matplotlib.figure import Figure

from experiments.jobs import request as options
from scenarios.runtime import command
lazy from experiments.output.csv_files import write_csv
lazy from experiments.output.folder import check_folder, default_folder, replacing
lazy from experiments.output.results import read_results
lazy from experiments.report.terminal import print_table
lazy from experiments.validate.drivers import compare_drivers, draw_habits, percentiles
lazy from experiments.validate.incidents import MANUAL_PER_LANE_H, MEASURED_TAILS_KMH, draw_incidents, measure_incidents
lazy from experiments.validate.ranking import compare_rankings, draw_rankings, rank_correlations
lazy from experiments.workers import Workers
lazy from scenarios.settings.readers import Reader

app = command.command_line()
app.info.help = __doc__


@app.command()
def drivers(
    traces: Annotated[Path, typer.Argument(help="Real traces, with 100 trips or more of each driver.")],
    scenario: options.ScenarioOption = None,
    osm: options.OsmOption = None,
    assignments: options.SetOption = None,
    seed: options.SeedOption = None,
    workers: options.WorkersOption = None,
    out: options.OutOption = None,
) -> None:
    """Measure the habits, roads and hours of real and of simulated drivers with the same code."""
    settings, out = options.read_options(scenario, osm, assignments, out)
    check_folder(out, "validate drivers", traces)
    with Workers(workers) as pool:
        compared = compare_drivers(
            traces, options.Request(scenario, osm, None, settings, seed).load(Reader.VALIDATION), pool
        )
    print_table("Median (10th to 90th percentile)", percentiles(compared.habits))
    print_table("Where and when they drive. Overlaps are with the real drivers.", compared.road_use.round(3))
    _write(out, "validate drivers", {"habits": compared.habits, "road_use": compared.road_use}, draw_habits(compared))


@app.command()
def incidents(workers: options.WorkersOption = None, out: options.OutOption = None) -> None:
    """Measure the flow past an incident, the discharge rate and the tail's speed on a straight motorway."""
    check_folder(out := out or default_folder("incidents"), "validate incidents")
    with Workers(workers) as pool:
        table = measure_incidents(pool)
    print_table(
        "Incidents of 15 minutes at a limit of 112 km/h",
        table.round(2),
        f"Capacity left is of the Highway Capacity Manual's {MANUAL_PER_LANE_H:,} cars a lane and hour.",
        "Real tails move upstream at {} to {} km/h.".format(*MEASURED_TAILS_KMH),
    )
    _write(out, "validate incidents", {"incidents": table}, draw_incidents(table))


@app.command()
def ranking(
    simulated: Annotated[Path, typer.Argument(help="The output folder of a simulation.")],
    real: Annotated[Path, typer.Argument(help="The output folder of a replay with the same predictors.")],
    out: options.OutOption = None,
) -> None:
    """Compare the order of predictors in two finished runs."""
    check_folder(out := out or default_folder("ranking"), "validate ranking", simulated, real)
    simulation = read_results(simulated)
    both = compare_rankings(simulation, read_results(real))
    rows = both[both["lead_s"] == simulation.run["settings"]["warning"]["lead_s"]]
    shown = rows.set_axis([name.removeprefix("errors_per_jam_met_") for name in rows.columns], axis=1)
    notes = [
        f"Rank correlation at a lead of {lead_s:g} s: {rho:.2f}" for lead_s, rho in rank_correlations(both).items()
    ]
    print_table("Errors per jam met", shown[["predictor", "real", "simulated"]].sort_values("real").round(3), *notes)
    _write(out, "validate ranking", {"ranking": both}, draw_rankings(rows))


def _write(out: Path, job: str, tables: dict[str, pd.DataFrame], figure: Figure) -> None:
    """The figure takes the first table's name."""
    with replacing(out, job) as draft:
        for name, table in tables.items():
            write_csv(table, draft / f"{name}.csv")
        figure.savefig(draft / f"{next(iter(tables))}.png", dpi=100)
    typer.echo(f"Results are in {out}")


if __name__ == "__main__":
    command.run(app)
