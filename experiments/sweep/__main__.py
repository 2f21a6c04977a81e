"""Run a grid of scenario settings and seeds, on this machine or a cluster, and gather one table."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.jobs import request as options
from experiments.output.folder import default_folder
from experiments.sweep.sweep_file import read_sweep
from scenarios.runtime import command
lazy from experiments.sweep.report import print_sweep
lazy from experiments.sweep.sweeping import run_sweep

app = command.command_line()


@app.command(help=__doc__)
def main(
    sweep: Annotated[Path, typer.Argument(metavar="SWEEP.toml", help="A scenario, predictors and a [grid].")],
    workers: options.WorkersOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, such as tcp://HOST:8786.")
    ] = None,
    out: options.OutOption = None,
) -> None:
    out = out or default_folder(sweep.stem)
    grid = read_sweep(sweep)  # a bad file fails here, before the heavy imports

    results = run_sweep(grid, workers, scheduler, out)
    print_sweep(grid, results)
    typer.echo(f"Results are in {out}")
    for cell, failure in results.failures.items():
        typer.echo(f"\nerror: {cell}: {failure}", err=True)
    if results.failures:
        raise typer.Exit(1)


if __name__ == "__main__":
    command.run(app)
