"""Finding the trace files under a path, and opening them."""

import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from scenarios.errors import InputError
from scenarios.runtime.manifest import read_manifest

MAX_BYTES = 50 * 10**9
MAX_EXPANSION = 150
"""Real traces unpack to at most some 30 times their size."""
_CHUNK_BYTES = 32 << 20
_FORMATS = (".csv", ".tsv", ".txt", ".parquet", ".gpx", ".plt")
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_PACKED = (*_CODECS, ".zip")
_ARCHIVES = (".xz", ".7z", ".rar")
_EXPORTED = ("traces.*", "*.gpx")


@dataclass(frozen=True)
class TraceFiles:
    """What lies under a path, in a fixed order. Hidden files and queuecast's own results are in neither list."""

    root: Path
    """The folder that was given, or the one that holds the file that was given."""
    readable: list[Path]
    skipped: list[Path]

    def name(self, file: Path) -> str:
        return Path(os.path.relpath(file, self.root)).as_posix()


def find_files(path: Path) -> TraceFiles:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. Check its path.")
    try:
        found = sorted(_walk(path, set())) if path.is_dir() else [path]
        readable = [file for file in found if format_of(file) in _FORMATS]
        labels = {labels_of(file) for file in readable if format_of(file) == ".plt"}  # these may lie above the path
        readable += sorted(filter(Path.is_file, labels.difference(map(Path.absolute, readable))))
        size = sum(file.stat().st_size for file in readable)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    skipped = [file for file in found if format_of(file) not in _FORMATS]
    for file in skipped:
        inner = file.with_suffix("")
        if file.suffix.casefold() in _ARCHIVES and format_of(inner) in _FORMATS and inner not in readable:
            raise InputError(f"{file} is an archive that is not read. Unpack it.")
    if not readable:
        raise InputError(
            f"{path} holds no traces. Give {', '.join(_FORMATS)} files, plain or packed as {', '.join(_PACKED)}, "
            "or a folder of them."
        )
    if size > MAX_BYTES:
        raise InputError(f"{path} holds {size / 1e9:.0f} GB, and the limit is {MAX_BYTES / 1e9:.0f}. Give fewer files.")
    return TraceFiles(path if path.is_dir() else path.parent, readable, skipped)


def geolife_user(plt: Path) -> Path:
    folder = plt.absolute().parent
    return folder.parent if folder.name.casefold() == "trajectory" else folder


def labels_of(plt: Path) -> Path:
    return geolife_user(plt) / "labels.txt"


def format_of(file: Path) -> str:
    return _unpacked(file).suffix.casefold()


def stem_of(file: Path) -> str:
    return _unpacked(file).stem


def unchecked_stream(file: Path) -> pa.NativeFile:
    """For a look at a file's start."""
    if file.suffix.casefold() == ".zip":
        return _unzipped(file)
    return pa.input_stream(file, compression=_CODECS.get(file.suffix.casefold()))


def open_stream(file: Path) -> pa.NativeFile:
    """The unpacked bytes. A small file that would fill the memory is refused before any of it is parsed."""
    if codec := _CODECS.get(file.suffix.casefold()):
        with pa.OSFile(str(file)) as packed, pa.CompressedInputStream(packed, codec) as stream:
            chunk, start = stream.read_buffer(_CHUNK_BYTES), 0
            if chunk.size < _CHUNK_BYTES:
                return pa.BufferReader(chunk)
            while chunk.size == _CHUNK_BYTES:
                if chunk.size > MAX_EXPANSION * (packed.tell() - start):
                    raise _too_large(file)
                start, chunk = packed.tell(), stream.read_buffer(_CHUNK_BYTES)
    return unchecked_stream(file)


def _unzipped(file: Path) -> pa.NativeFile:
    try:
        with ZipFile(file) as archive:
            members = [one for one in archive.infolist() if not one.is_dir() and Path(one.filename).name[0] != "."]
            if len(members) != 1:
                raise InputError(f"{file} is an archive of {len(members)} files. Unpack it.")
            if members[0].file_size > max(_CHUNK_BYTES, MAX_EXPANSION * members[0].compress_size):
                raise _too_large(file)
            return pa.BufferReader(archive.read(members[0]))
    except (BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"{file} cannot be read ({error}). Unpack it, or copy it again.") from error


def _too_large(file: Path) -> InputError:
    return InputError(
        f"{file} unpacks to over {MAX_EXPANSION} times its size, which is the limit: it mostly repeats itself. "
        "If it is the right file, unpack it."
    )


def _unpacked(file: Path) -> Path:
    return file.with_suffix("") if file.suffix.casefold() in _PACKED else file


def _walk(folder: Path, results: set[Path], above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link that leads back up
        return
    written = (folder / name for names in read_manifest(folder).values() for name in names)
    results.update(file for file in written if not any(map(file.match, _EXPORTED)))
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if entry.name[0] not in ".~"]
    for entry in visible:
        if entry.is_dir():
            yield from _walk(folder / entry.name, results, above | {real})
        elif folder / entry.name not in results:
            yield folder / entry.name
