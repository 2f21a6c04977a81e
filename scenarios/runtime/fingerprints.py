"""Hashes of files, of our source, and of values spelt out in full."""

import dataclasses
import hashlib
import inspect
import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Set
from datetime import date, time, timedelta, tzinfo
from enum import Enum
from functools import cache, partial
from pathlib import Path
from typing import Any
lazy from importlib.metadata import version

import numpy as np
from pydantic import BaseModel
lazy import pandas as pd

from scenarios import PACKAGES
from scenarios.errors import InputError

_LIBRARIES = (
    "eclipse-sumo", "jax", "jaxlib", "matplotlib", "mesa", "networkx", "numba", "numpy", "optax", "osmium", "osmnx",
    "pandas", "pyarrow", "pyproj", "scikit-learn", "scipy", "shapely", "simpy", "tzdata", "tzfpy",
)  # fmt: skip
_SOURCE_ROOT = Path(__file__).parents[2]
_OURS = rf"(?:{'|'.join(PACKAGES)})\b[\w.]*"
_OWN_IMPORT = re.compile(rf"^ *(?:lazy )?(?:from|import) ({_OURS})(?: import (\([^)]*\)|.*))?", re.MULTILINE)
_PLAIN = (type(None), bool, int, float, str, bytes, range, date, time, timedelta, tzinfo)


def digest(*parts: Any) -> str:
    """The hash of values that JSON or `repr` spells out in full, such as other hashes."""
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def content_digest(path: Path) -> str:
    """Of a file and its endings, which say how it is read, or of all files under a folder and their names."""
    try:
        if not path.is_dir():
            return digest(path.suffixes, file_digest(path))
        files = sorted(file for file in path.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
        return digest([(file.relative_to(path).as_posix(), file_digest(file)) for file in files])
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Check its path.") from None


@cache
def library_versions() -> dict[str, str]:
    """Of those that can change a result."""
    return {library: version(library) for library in _LIBRARIES}


@cache
def code_digest(*modules: str) -> str:
    """The hash of these modules or whole packages, all of ours that they import, the data beside, and the libraries."""
    waiting = [source for module in modules for source in _sources_of(module)]
    found = set(waiting)
    while waiting:
        waiting += (new := _needed_by(waiting.pop()) - found)
        found |= new
    return digest(sorted(map(_source_digest, found)), library_versions())


def spelling(value: Any, spell_path: Callable[[Path], str]) -> Iterator[bytes]:
    """Bytes that differ between any two values that differ. A value that could hide something raises."""
    kind, parts = _parts(value, spell_path)
    if isinstance(parts, bytes):
        yield f"{kind} {len(parts)}:".encode()
        yield parts
    else:
        yield f"{kind} {len(parts)}[".encode()
        for part in parts:
            yield from spelling(part, spell_path)


def _parts(value: Any, spell_path: Callable[[Path], str]) -> tuple[str, bytes | list[Any]]:
    """A value's kind, and its bytes or the values that it is made of."""
    match value:
        case Enum():
            return _code_name(type(value)), [value.value]
        case np.ndarray() | np.generic():
            return f"{value.dtype}{value.shape}", [value.tolist()] if value.dtype.hasobject else value.tobytes()
        case _ if isinstance(value, _PLAIN):
            return "plain", repr(value).encode()
        case Path():
            return "path", spell_path(value).encode()
        case partial():
            return "partial", [value.func, sorted(value.keywords.items()), value.args]
        case _ if isinstance(value, type) or inspect.isfunction(inspect.unwrap(value)):
            return _code_name(value), []
        case BaseModel():
            return _code_name(type(value)), list(value)
        case _ if dataclasses.is_dataclass(value):
            return _code_name(type(value)), [getattr(value, field.name) for field in dataclasses.fields(value)]
        case tuple() | list():
            return _code_name(type(value)), list(value)
        case Mapping():
            return "mapping", list(value.items())
        case Set():
            return "set", sorted(b"".join(spelling(member, spell_path)) for member in value)
    return _table_parts(value)


def _table_parts(value: Any) -> tuple[str, list[Any]]:
    if isinstance(value, pd.DataFrame):
        return "table", [value.index, value.columns, *(column for _, column in value.items())]
    if isinstance(value, pd.Series | pd.Index):
        labels = value.index if isinstance(value, pd.Series) else list(value.names)
        return "column", [value.name, repr(value.dtype), labels, value.to_numpy()]
    if value is pd.NA:
        return "missing", []
    raise TypeError(f"A cache key cannot spell out a {type(value).__qualname__}. Give a dataclass or plain values.")


def _code_name(code: Any) -> str:
    """A function or class by its name and its source."""
    if "<" in code.__qualname__ or inspect.ismethod(code):
        raise TypeError(f"A cache key cannot see what {code.__qualname__} holds. Define it at a module's top level.")
    return f"{code.__qualname__}@{code_digest(code.__module__)}"


def _sources_of(module: str) -> set[Path]:
    if module.partition(".")[0] not in PACKAGES:
        file = getattr(sys.modules[module], "__file__", None)
        return {Path(file)} if file and Path(file).is_file() else set()
    path = _SOURCE_ROOT.joinpath(*module.split("."))
    return {*path.rglob("*.py"), *path.parent.glob(f"{path.name}.py")}


@cache
def _needed_by(source: Path) -> frozenset[Path]:
    """Our modules that a file imports, and if it is ours, the data beside it, such as a network's weights."""
    if source.suffix != ".py":
        return frozenset()
    files = []
    for package, names in _OWN_IMPORT.findall(source.read_text("utf-8", "replace")):
        path = _SOURCE_ROOT.joinpath(*package.split("."))
        for module in (path, *(path / name for name in re.findall(r"\w+", names) if path.is_dir())):
            files += [module.with_suffix(".py"), module / "__init__.py"]
    if any(source.is_relative_to(_SOURCE_ROOT / package) for package in PACKAGES):
        files += _data_in(source.parent)
    return frozenset(file for file in files if file.is_file())


@cache
def _data_in(folder: Path) -> list[Path]:
    return [file for file in folder.glob("[!.]*.*") if file.suffix != ".py"]


# Once in a process, which goes on running the code that it has imported.
_source_digest = cache(file_digest)
