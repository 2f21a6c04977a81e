"""What a user asks of a job, from the command line or from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import typer

lazy from experiments.output.folder import default_folder
lazy from experiments.output.results import Results
lazy from experiments.report.effects_section import print_effects
lazy from experiments.report.terminal import print_scores
lazy from scenarios.scenario_file import load_scenario, parse_assignments, spell_value
lazy from scenarios.settings.readers import Reader, refuse_unread
lazy from scenarios.settings.scenario import Scenario

ScenarioOption = Annotated[
    str | None, typer.Option(metavar="NAME|FILE.toml", help="demo, ann_arbor, beijing or a file.")
]
OsmOption = Annotated[Path | None, typer.Option(metavar="FILE", help="A local map, in place of the download.")]
PredictorOption = Annotated[
    list[str] | None,
    typer.Option(metavar="P", help="NAME or FILE.py:Class, with optional (key=value, ...). May be repeated."),
]
SetOption = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set a scenario key.")]
SeedOption = Annotated[int | None, typer.Option(min=0, metavar="N", help="Replaces the scenario's seed.")]
WorkersOption = Annotated[
    int | None,
    typer.Option(min=1, max=256, metavar="N", help="Processes; by default as cores and memory allow."),
]
OutOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The output folder; by default a new one in results/.")
]


@dataclass(frozen=True)
class Request:
    """The arguments that all jobs share."""

    scenario: str | Path | None = None
    osm: str | Path | None = None
    predictors: Sequence[str] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None

    def load(self, reader: Reader | None = None) -> Scenario:
        """A job names itself as the `reader`, and the keys that it would not read are refused."""
        scenario = load_scenario(self.scenario, osm=self.osm, settings=self.settings, seed=self.seed)
        if reader:
            refuse_unread(reader, scenario, self.settings, self.scenario)
        return scenario

    def command(self, module: str, *arguments: str) -> list[str]:
        """The command line that asks for the same."""
        options = [
            *(("--scenario", self.scenario), ("--osm", self.osm)),
            *(("--predictor", name) for name in self.predictors or ()),
            *(("--set", f"{key}={spell_value(value)}") for key, value in self.settings.items()),
            ("--seed", self.seed),
        ]
        return [
            "python",
            "-m",
            module,
            *arguments,
            *(str(word) for pair in options if pair[1] is not None for word in pair),
        ]


def read_options(
    scenario: str | None, osm: Path | None, assignments: Sequence[str] | None, out: Path | None
) -> tuple[dict[str, Any], Path]:
    """The keys that are set, and the output folder. A bad scenario fails here, before the heavy imports."""
    settings = parse_assignments(assignments or ())
    name = Request(scenario, osm, settings=settings).load().name
    return settings, out or default_folder(name)


def conclude(results: Results, out: Path) -> None:
    """Print a finished job. A predictor that failed makes the status 1, though the others' results are written."""
    print_scores(results)
    print_effects(results)
    typer.echo(f"Report: {out / 'report.html'}")
    for failure in results.run["failed_predictors"].values():
        typer.echo(f"\nerror: {failure}", err=True)
    if results.run["failed_predictors"]:
        raise typer.Exit(1)
