"""Run a grid of scenario settings and seeds, on this machine or a cluster, and gather one table."""

from pathlib import Path
from typing import Annotated

import typer

from experiments import request as options
from experiments.output.folder import default_folder
from experiments.sweep import run
from scenarios import command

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
    results = run(sweep, workers=workers, scheduler=scheduler, out=out)

    from experiments.output.console import print_table
    from experiments.sweep.report import error_rows

    if len(results.curves):
        print_table("Errors per jam met, with 95% intervals", error_rows(results))
    typer.echo(f"Results are in {out}")
    for cell, failure in results.failures.items():
        typer.echo(f"\nerror: {cell}: {failure}", err=True)
    if results.failures:
        raise typer.Exit(1)


if __name__ == "__main__":
    command.run(app)
