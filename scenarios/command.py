"""What all commands share: a user's mistake ends in a message and status 2, not in a traceback."""

import io
import logging
import sys

import typer

from scenarios.errors import CrashError, InputError


def command_line() -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def run(app: typer.Typer) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a street's name may not fit the terminal's encoding
    logging.basicConfig(format="%(message)s")
    for package in ("agents", "experiments", "predictors", "scenarios", "sim"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        app()
    except (InputError, CrashError) as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
