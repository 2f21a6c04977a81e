"""Finding and running SUMO's programs, and saying what the system lacks when they do not start."""

import re
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from shutil import which

from scenarios.errors import CrashError, InputError

_INSTALL = {
    "apt-get": "sudo apt-get install -y libx11-6 libxext6 libxrender1 libgl1 libatomic1",
    "dnf": "sudo dnf install -y libX11 libXext libXrender mesa-libGL libatomic",
    "pacman": "sudo pacman -S libx11 libxext libxrender libglvnd gcc-libs",
}


@cache
def sumo_program(name: str) -> str:
    """The path of a program of the pinned SUMO, known to start."""
    import sumo  # sets SUMO_HOME and PROJ's data folder for child processes

    program = str(Path(sumo.SUMO_HOME, "bin", name))
    raise_if_library_missing(subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stderr)
    return program


def run_program(name: str, arguments: Sequence[object], folder: Path, failure: str) -> str:
    """Run a program, or a Python tool, on a user's input. Return what it prints, or raise `failure` with its errors."""
    import sumo

    start = [sys.executable, str(Path(sumo.SUMO_HOME, "tools", name))] if name.endswith(".py") else [sumo_program(name)]
    command = [*start, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if done.returncode < 0:
        raise CrashError(f"{name} crashed or ran out of memory (signal {-done.returncode}).")
    if done.returncode:
        errors = [line.strip() for line in done.stderr.splitlines() if not line.startswith(("Warning", "Quitting"))]
        raise InputError(f"{failure}: {' '.join(errors)[:1000]}")
    return done.stdout


def raise_if_library_missing(loader_message: str) -> None:
    if missing := re.search(r"(\S+\.so[.\d]*): cannot open shared object", loader_message):
        command = next((line for tool, line in _INSTALL.items() if which(tool)), _INSTALL["apt-get"])
        raise InputError(f"SUMO needs the system library {missing[1]}. Install it with: {command}")
