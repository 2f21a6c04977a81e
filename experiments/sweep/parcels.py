"""The files that cells read, named by their contents so that they mean the same on any machine."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

from scenarios.errors import InputError
from scenarios.runtime import cache

_BATCH_BYTES = 16_000_000


@dataclass(frozen=True)
class Enclosed:
    """A file or folder in a parcel."""

    parcel: str
    name: str


class FileChunk(NamedTuple):
    """Bytes to add to a file."""

    name: str
    content: bytes


@dataclass(frozen=True)
class Parcel:
    """Files below one folder, which keep their places relative to it."""

    key: str
    root: Path
    find_files: Callable[[], Iterable[Path]]
    stamps: Mapping[str, tuple[int, int]]

    @classmethod
    def of(cls, root: Path, find_files: Callable[[], Iterable[Path]]) -> Self:
        try:
            stamps = _stamps(root, find_files())
            key = cache.digest([(name, cache.file_digest(root / name)) for name in sorted(stamps)])
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}. Check its path.") from None
        return cls(key, root, find_files, stamps)

    def batches(self) -> Iterator[list[FileChunk]]:
        """All contents, a bounded amount at a time."""
        batch, size = [], 0
        for name in self.stamps:
            with (self.root / name).open("rb") as file:
                while True:
                    batch.append(FileChunk(name, content := file.read(_BATCH_BYTES)))
                    if (size := size + len(content)) >= _BATCH_BYTES:
                        yield batch
                        batch, size = [], 0
                    if len(content) < _BATCH_BYTES:
                        break
        yield batch
        self.check_unchanged()

    def check_unchanged(self) -> None:
        now = _stamps(self.root, filter(Path.exists, self.find_files()))
        for name, _ in sorted(now.items() ^ self.stamps.items()):
            raise InputError(f"{self.root / name} changed during the sweep. Start the sweep again.")

    def copy_to_cache(self) -> Path:
        pieces = chain.from_iterable(self.batches())
        return cache.cached_folder(parcel_folder(self.key), lambda draft: write_pieces(draft, pieces))


def parcel_folder(key: str) -> Path:
    return cache.entry("parcels", key)


def write_pieces(folder: Path, pieces: Iterable[FileChunk]) -> None:
    for name, content in pieces:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("ab") as file:
            file.write(content)


def _stamps(root: Path, files: Iterable[Path]) -> dict[str, tuple[int, int]]:
    return {file.relative_to(root).as_posix(): (file.stat().st_size, file.stat().st_mtime_ns) for file in files}
