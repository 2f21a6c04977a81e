"""`python -m experiments.reproduce STUDY`: run a paper's own protocol, and print our figures beside its."""

import csv
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from experiments.jobs.request import WorkersOption
from experiments.output.folder import check_folder, replacing
from experiments.reproduce.study import StudyOptions, StudyTable
from scenarios.errors import InputError, suggestion
from scenarios.runtime.command import command_line, run
lazy from experiments.workers import Workers

# Each is a module or folder beside this file, with `run(options: StudyOptions) -> list[StudyTable]`.
STUDIES = (
    "thesis",
    "markov_vs_hmm",
    "poi_hmm",
    "route_hmm",
    "bilstm",
)
_COLUMNS = ("table", "figure", "column", "published", "measured")

app = command_line()


@app.command()
def reproduce(
    study: Annotated[str, typer.Argument(help=f"One of {', '.join(STUDIES)}.")],
    data: Annotated[Path | None, typer.Option(help="The study's traces: a file or a folder.")] = None,
    osm: Annotated[Path | None, typer.Option(help="The map, for a study that needs one.")] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for STUDY.md and STUDY.csv.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="For splits and weights that the paper leaves open.")] = 0,
    workers: WorkersOption = None,
) -> None:
    """Run a paper's own protocol, and print the measured figures beside the published ones."""
    if study not in STUDIES:
        raise InputError(f"There is no study '{study}'.{suggestion(study, STUDIES)} Choose from {', '.join(STUDIES)}.")
    if out:
        check_folder(out, f"reproduce {study}", data, osm)

    with Workers(workers) as pool:
        tables: list[StudyTable] = import_module(f"experiments.reproduce.{study}").run(
            StudyOptions(data, osm, pool, seed)
        )
    text = "\n".join(table.markdown() for table in tables)
    typer.echo(text)
    if out:
        with replacing(out, f"reproduce {study}") as draft:
            (draft / f"{study}.md").write_text(text, encoding="utf-8")
            with (draft / f"{study}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([_COLUMNS, *(record for table in tables for record in table.records())])


if __name__ == "__main__":
    run(app)
