"""Results kept on disk under the hash of all that they depend on."""

import hashlib
import json
import os
import pickle
import re
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import FileLock
from platformdirs import user_cache_path

Result = TypeVar("Result")

_RECORD = "record.pickle.lz4"
# Settings are hashed by their values.
_DECIDE_NO_RESULT = ("experiments.workers", "predictors.registry", "scenarios.errors", "scenarios.settings")
_LIBRARIES = (
    "eclipse-sumo", "jax", "mesa", "numba", "numpy", "optax", "osmium", "pandas", "pyproj", "scikit-learn", "scipy",
    "simpy",
)  # fmt: skip
_SOURCE_ROOT = Path(__file__).parent.parent
_OWN_IMPORT = re.compile(r"^ *from ((?:agents|experiments|predictors|scenarios|sim)\b[\w.]*) import (.*)", re.MULTILINE)


def cache_root() -> Path:
    return Path(os.environ.get("QUEUECAST_CACHE") or user_cache_path("queuecast")).resolve()


def digest(*parts: Any) -> str:
    """The hash of values that JSON or `repr` spells out in full, such as settings."""
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


@cache
def code_digest(*modules: str) -> str:
    """The hash of the source of these modules or packages, all of ours that they import, and the libraries."""
    found: set[Path] = set()
    waiting = list(modules)
    while waiting:
        if (module := waiting.pop()).startswith(_DECIDE_NO_RESULT):
            continue
        path = _SOURCE_ROOT.joinpath(*module.split("."))
        for source in {*path.rglob("*.py"), *path.parent.glob(f"{path.name}.py")} - found:
            found.add(source)
            for package, names in _OWN_IMPORT.findall(source.read_text("utf-8")):
                waiting += [package] if "." in package else [f"{package}.{name}" for name in names.split(", ")]
    return digest([file_digest(source) for source in sorted(found)], library_versions())


@cache
def library_versions() -> dict[str, str]:
    """Of those that can change a result."""
    from importlib.metadata import version

    return {library: version(library) for library in _LIBRARIES}


def entry(stage: str, key: str) -> Path:
    """Where a result is kept. The folder exists only once it is whole."""
    return cache_root() / stage / key


def cached_folder(folder: Path, fill: Callable[[Path], object]) -> Path:
    """Return a cache entry, having `fill` write its files first if nobody has."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                draft = folder.with_suffix(".draft")
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                fill(draft)
                draft.rename(folder)
    return folder


def store(folder: Path, make: Callable[[], object]) -> Path:
    """Make sure that a cache entry holds the record that `make` returns."""
    return cached_folder(folder, lambda draft: write_record(draft, make()))


def cached(folder: Path, make: Callable[[], Result]) -> Result:
    return cast("Result", read_record(store(folder, make)))


def write_record(folder: Path, record: object) -> None:
    import pyarrow as pa

    folder.mkdir(parents=True, exist_ok=True)
    with pa.output_stream(folder / _RECORD, compression="lz4") as file:
        pickle.dump(record, file, protocol=pickle.HIGHEST_PROTOCOL)


def read_record(folder: Path) -> Any:
    import pyarrow as pa

    with pa.input_stream(folder / _RECORD, compression="lz4") as file:
        return pickle.load(file)
