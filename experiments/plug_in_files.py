"""The files that a plug-in's answers depend on, so that no cached answer outlives a change to one.

Those around it are known beforehand. Others are noted as it opens them, and are kept beside its answers.
"""

import inspect
import json
import logging
import os
import site
import sys
import sysconfig
import zoneinfo
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache as once
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import uuid4

from predictors.registry import Spec
from scenarios import PACKAGES, cache
from scenarios.manifest import MANIFEST

log = logging.getLogger(__name__)

Stamps = dict[str, str]
"""By path, a file's size and the time of its last change."""

MAX_FILES_AROUND = 20_000
LOGS = (".log", ".out", ".err")

_READS = "reads.json"
_COMPILED = (".pyc", ".nbi", ".nbc")
_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_OURS = tuple(str(Path(__file__).parents[1] / package) for package in PACKAGES)
_NOT_DATA = tuple(folder + os.sep for folder in (*_LIBRARIES, *_OURS, *zoneinfo.TZPATH, "/dev", "/proc", "/sys"))

# For the whole process, since a module or a fleet model is read once and serves many drivers.
_opened: Stamps = {}
_recordings: list[None] = []


def files_around(spec: Spec) -> object:
    """Part of a cache key: all files in the plug-in's package or under its folder, and those that a setting names."""
    kind = spec.load()
    source, package = Path(inspect.getfile(kind)), sys.modules[kind.__module__.partition(".")[0]]
    own = getattr(package, "__path__", None) or [source if str(source.parent) in _LIBRARIES else source.parent]
    named = [value for _, value in spec.settings if isinstance(value, str) and os.path.exists(value)]  # noqa: PTH110
    found = list(islice((file for root in (*own, *named) for file in _walk(Path(root))), MAX_FILES_AROUND + 1))
    if len(found) > MAX_FILES_AROUND:
        log.warning("%s has too many files around it to be cached. Give it a folder of its own.", spec.label)
        return uuid4().hex
    return [(file, _stamp(file)) for file in sorted(map(str, found))]


@contextmanager
def noting_reads() -> Iterator[None]:
    """Note the files that Python opens for reading in this block."""
    _listen()
    _recordings.append(None)
    try:
        yield
    finally:
        _recordings.pop()


def write_reads(folder: Path) -> None:
    """Keep what has been noted, and the imported modules that are no library's, in a cache entry."""
    modules = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
    imported = {file: _stamp(file) for file in modules if isinstance(file, str) and _is_data(file)}
    (folder / _READS).write_text(json.dumps(imported | _opened), "utf-8")


def reads_in(folders: Iterable[Path]) -> list[tuple[str, str]]:
    """The paths and stamps that these cache entries kept."""
    files = (folder / _READS for folder in folders)
    return sorted({read for file in files if file.exists() for read in json.loads(file.read_text("utf-8")).items()})


def current_key(key: str, reads_under: Callable[[str], Iterable[tuple[str, str]]]) -> str:
    """The key itself, or one derived from it if what is cached under it read a file that has changed since."""
    while changed := [(file, now) for file, then in reads_under(key) if (now := _stamp(file)) != then]:
        key = cache.digest(key, changed)
    return key


def _walk(root: Path) -> Iterator[Path]:
    """Without hidden files, logs, environments, output folders and the cache."""
    if root.is_file():
        yield root
    for folder, below, names in os.walk(root, followlinks=True):
        is_apart = MANIFEST in names or "pyvenv.cfg" in names or Path(folder).resolve() == cache.cache_root()
        if is_apart and Path(folder) != root:
            below.clear()
            continue
        below[:] = [name for name in below if not name.startswith((".", "__pycache__"))]
        yield from (Path(folder, name) for name in names if not name.startswith(".") and not name.endswith(LOGS))


def _stamp(file: str) -> str:
    try:
        status = Path(file).stat()
    except (OSError, ValueError):
        return "missing"
    return f"{status.st_size} bytes at {status.st_mtime_ns} ns"


def _is_data(file: str) -> bool:
    return not file.startswith((*_NOT_DATA, f"{cache.cache_root()}{os.sep}")) and not file.endswith(_COMPILED)


@once
def _listen() -> None:
    sys.addaudithook(_note)  # a hook cannot be taken away again


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _recordings:
        path, _, flags = arguments
        is_read = not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_CREAT)
        if is_read and _is_data(file := os.path.abspath(os.fsdecode(path))):  # noqa: PTH100
            _opened[file] = _stamp(file)
