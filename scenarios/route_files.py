"""The user's own SUMO route files."""

from collections.abc import Iterable
from pathlib import Path

from scenarios.errors import InputError


def require_route_files(files: Iterable[Path]) -> None:
    for file in files:
        if not file.is_file():
            raise InputError(f"background.route_files: there is no file {file}. Check its path.")
