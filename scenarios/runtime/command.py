"""What all commands share: a user's mistake ends in a message and status 2, not in a traceback."""

import io
import logging
import os
import sys
from pathlib import Path

import typer

from scenarios import PACKAGES
from scenarios.errors import NO_ROOM, CrashError, InputError


def command_line() -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def run(app: typer.Typer) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a street's name may not fit the terminal's encoding
    logging.basicConfig(format="%(message)s")
    for package in PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        _check_nothing_hides_us()
        app()
    except (InputError, CrashError) as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        typer.echo(f"error: Cannot write {error.filename or 'a file'}: {os.strerror(error.errno)}.", err=True)
        sys.exit(2)


def _check_nothing_hides_us() -> None:
    """`python -m` looks in the working folder first, and our packages have common names."""
    for package in PACKAGES:
        if Path(f"{package}.py").is_file():
            raise InputError(f"{package}.py in this folder hides queuecast's package of that name. Rename the file.")
