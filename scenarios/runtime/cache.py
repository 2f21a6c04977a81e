"""Results kept on disk under the hash of all that they depend on."""

import hashlib
import json
import os
import pickle
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, cast

from filelock import FileLock
from platformdirs import user_cache_path
lazy import pyarrow as pa

from scenarios.errors import NO_ROOM, InputError
from scenarios.runtime.fingerprints import code_digest as code_digest  # noqa: PLC0414
from scenarios.runtime.fingerprints import content_digest, spelling
from scenarios.runtime.fingerprints import digest as digest  # noqa: PLC0414
from scenarios.runtime.fingerprints import file_digest as file_digest  # noqa: PLC0414
from scenarios.runtime.fingerprints import library_versions as library_versions  # noqa: PLC0414

CHECKSUMS = ".checksums.json"
DOWNLOADS = "downloads"
"""The one stage that cannot be worked out again, since OpenStreetMap changes."""
KEY = re.compile(r"[0-9a-f]{24}(-\w+)?")

_RECORD = "record.pickle.lz4"
_BLOCK_BYTES = 1 << 20


def cache_root() -> Path:
    return Path(os.environ.get("QUEUECAST_CACHE") or user_cache_path("queuecast")).resolve()


def entry_for(stage: str, work: Callable[..., object], *arguments: object) -> Path:
    """Where the result of `work(*arguments)` is kept. `work` is a module's function, or a `partial` of one.

    The key covers its module with all of ours that it imports, the libraries, and every argument, bound or given.
    """
    return _entries(stage, work, [arguments])[0]


def entries_for(stage: str, work: Callable[..., object], tasks: Iterable[object]) -> list[Path]:
    """`entry_for(stage, work, task)` for each task. What `work` binds is spelt out only once."""
    return _entries(stage, work, [(task,) for task in tasks])


def _entries(stage: str, work: Callable[..., object], calls: list[tuple[object, ...]]) -> list[Path]:
    root, bound = cache_root(), partial(work)

    def add(key: hashlib._Hash, values: Iterable[object]) -> hashlib._Hash:
        for value in values:
            for part in spelling(value, partial(_spell_path, root)):
                key.update(part)
        return key

    shared = add(hashlib.sha256(), [sys.version_info[:2], bound.func, sorted(bound.keywords.items()), *bound.args])
    return [root / stage / add(shared.copy(), arguments).hexdigest()[:24] for arguments in calls]


def _spell_path(root: Path, path: Path) -> str:
    """An entry's place says what it holds. The cache's folder may hold a user's files too."""
    place = path.parts[len(root.parts) :] if path.parts[: len(root.parts)] == root.parts else ()
    is_derived = len(place) > 1 and place[0] != DOWNLOADS and KEY.fullmatch(place[1])
    return "/".join(place) if is_derived else content_digest(path)


def entry(stage: str, key: str) -> Path:
    return cache_root() / stage / key


def is_whole(folder: Path) -> bool:
    """Whether an entry exists, with every file as it was written."""
    try:
        written = json.loads((folder / CHECKSUMS).read_bytes())
        return all(_checksum(folder / name) == checksum for name, checksum in written.items())
    except OSError, ValueError:
        # Version 0.1.0 wrote no checksums, and its downloads must not be lost.
        return folder.parent.name == DOWNLOADS and folder.exists() and not (folder / CHECKSUMS).exists()


def cached_folder(folder: Path, fill: Callable[[Path], object]) -> Path:
    """Return a cache entry, having `fill` write its files first if it is missing or damaged."""
    if is_whole(folder):
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.with_suffix(".lock")).acquire()
    except OSError as error:
        raise _cannot_write(error) from None
    with lock:
        if not is_whole(folder):
            _write(folder, fill)
    return folder


def _write(folder: Path, fill: Callable[[Path], object]) -> None:
    draft = folder.with_suffix(".draft")
    try:
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        fill(draft)
        files = sorted(file for file in draft.rglob("*") if file.is_file() and file.name != CHECKSUMS)
        checksums = {file.relative_to(draft).as_posix(): _checksum(file) for file in files}
        (draft / CHECKSUMS).write_text(json.dumps(checksums), "utf-8")
        if folder.exists():
            shutil.rmtree(folder)
        draft.rename(folder)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise _cannot_write(error) from None
        _require_room(folder.parent)  # SUMO and osmium tell of a full disk in errors of their own
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _require_room(folder: Path) -> None:
    try:
        with TemporaryFile(dir=folder) as file:
            file.write(bytes(_BLOCK_BYTES))
    except OSError as error:
        raise _cannot_write(error) from None


def _cannot_write(error: OSError) -> InputError:
    cause = os.strerror(error.errno) if error.errno else error
    return InputError(f"Cannot write to the cache {cache_root()}: {cause}. Set QUEUECAST_CACHE to another folder.")


def _checksum(file: Path) -> int:
    status = file.stat()
    return _checksum_once(file, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=100_000)
def _checksum_once(file: Path, _version: tuple[int, ...]) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum


def store(folder: Path, make: Callable[[], object]) -> Path:
    """Make sure that a cache entry holds the record that `make` returns."""
    return cached_folder(folder, lambda draft: write_record(draft, make()))


def cached[Result](folder: Path, make: Callable[[], Result]) -> Result:
    return cast("Result", read_record(store(folder, make)))


def write_record(folder: Path, record: object) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with pa.output_stream(folder / _RECORD, compression="lz4") as file:
        pickle.dump(record, file, protocol=pickle.HIGHEST_PROTOCOL)


def read_record(folder: Path) -> Any:
    with pa.input_stream(folder / _RECORD, compression="lz4") as file:
        return pickle.load(file)
