"""List, write and check scenarios, and look after the cache."""

from pathlib import Path
from typing import Annotated

import typer

from scenarios.runtime import command
lazy from experiments.checking.findings import check_scenario
lazy from scenarios.key_reference import key_reference
lazy from scenarios.new_file import write_scenario
lazy from scenarios.runtime import cache_upkeep
lazy from scenarios.runtime.cache import cache_root
lazy from scenarios.scenario_file import BUILT_IN, load_scenario

app = command.command_line()
app.info.help = __doc__


@app.command("list")
def list_built_in() -> None:
    """Name the built-in scenarios."""
    for name in BUILT_IN:
        typer.echo(f"{name:<12}{load_scenario(name).description}")


@app.command()
def new(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml")],
    osm: Annotated[Path | None, typer.Option(metavar="FILE", help="A map file.")] = None,
    sumo: Annotated[Path | None, typer.Option(metavar="FILE.sumocfg", help="A SUMO scenario to run as it is.")] = None,
    place: Annotated[str | None, typer.Option(metavar="NAME", help="A place to download.")] = None,
    bbox: Annotated[
        str | None, typer.Option(metavar="W,S,E,N", help="A box to download, or to cut from --osm.")
    ] = None,
    extends: Annotated[str | None, typer.Option(metavar="NAME", help="A scenario to start from.")] = None,
) -> None:
    """Write a short, commented scenario file."""
    write_scenario(file, osm=osm, place=place, bbox=bbox, extends=extends, sumo=sumo)
    typer.echo(f"Wrote {file}")


@app.command()
def check(
    scenario: Annotated[str, typer.Argument(metavar="FILE.toml|NAME")],
    osm: Annotated[Path | None, typer.Option(metavar="FILE", help="A local map, in place of the download.")] = None,
    picture: Annotated[Path | None, typer.Option(metavar="FILE.png", help="By default, beside the scenario.")] = None,
) -> None:
    """Validate a scenario, build its network, try its placed jams, and draw it with its traffic and named drivers."""
    loaded = load_scenario(scenario, osm=osm)
    # The one import from a higher package: a command may use them all, since nothing imports a command.
    picture = picture or Path(scenario).with_suffix(".png")
    for finding in check_scenario(loaded, picture):
        typer.echo(finding)
    typer.echo(f"{scenario} is valid. Its picture is {picture}")


@app.command()
def keys() -> None:
    """Print every key of a scenario file with its default and meaning, as Markdown."""
    typer.echo(key_reference())


@app.command()
def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete all but downloaded maps. Not during a run.")] = False,
) -> None:
    """Say where the cache is and what it holds."""
    if clear:
        cache_upkeep.clear()
    sizes = cache_upkeep.bytes_by_stage()
    for stage, size in sizes.most_common():
        typer.echo(f"{size / 1e6:>10,.1f} MB  {stage}")
    typer.echo(f"{sizes.total() / 1e6:>10,.1f} MB  in {cache_root()}")


if __name__ == "__main__":
    command.run(app)
