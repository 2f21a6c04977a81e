"""Writing an output folder. A command replaces only the unchanged files of its own last run, and never an input."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from scenarios.errors import InputError
from scenarios.runtime.cache import file_digest
from scenarios.runtime.manifest import MANIFEST, UNKNOWN_COMMAND, Manifest, read_manifest, write_manifest

# The names that a command may write, so that a user's file in the way is found before the work.
_RUN = ("run.json", "report.html", "*.csv", "figures/**/*")
_NAMES = {
    "queue_warning": (*_RUN, "sumo/**/*"),
    "replay": _RUN,
    "sweep": (*_RUN, "cells/**/*"),
    "export": ("traces.*", "*.gpx", "matched.*", "edges.*", "turns.*"),
    "validate drivers": ("habits.csv", "habits.png", "road_use.csv"),
    "validate incidents": ("incidents.csv", "incidents.png"),
    "validate ranking": ("ranking.csv", "ranking.png"),
}
_STUDY = "reproduce "
"""With a study's name, a command that writes two files of that name and may share its folder with anything."""


def default_folder(name: str) -> Path:
    safe = "".join(letter if letter.isalnum() else "_" for letter in name)[:60]
    return Path("results", f"{safe}-{datetime.now().astimezone():%Y%m%d-%H%M%S}")


def check_folder(folder: Path, command: str, *inputs: Path | BaseModel | None) -> None:
    """Refuse, before any long work, a folder that cannot take the results. `inputs` may be settings with paths."""
    with _writing_to(folder):
        with TemporaryDirectory(dir=next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())):
            pass
        replaced = [file.resolve() for file in _replaceable(folder, command, read_manifest(folder))]
        for path in _paths(inputs):
            source = path.resolve()
            if source.is_relative_to(folder.resolve()) and any(file.is_relative_to(source) for file in replaced):
                raise InputError(f"{path} is an input of this run, which would replace it. Give another --out.")


@contextmanager
def replacing(folder: Path, command: str) -> Iterator[Path]:
    """A draft folder, whose contents take the place of the last run's when the block ends well."""
    with _writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=".draft-", dir=folder)
    with scratch:
        draft = Path(scratch.name, "new")
        draft.mkdir()
        yield draft
        with _writing_to(folder):
            _move_in(draft, folder, command)


def _move_in(draft: Path, folder: Path, command: str) -> None:
    manifest = read_manifest(folder)
    old = _replaceable(folder, command, manifest)  # again, since a file may have been edited during the work
    new = {file.relative_to(draft).as_posix(): file_digest(file) for file in draft.rglob("*") if file.is_file()}
    for file in {folder / name for name in new}.difference(old):
        if file.exists():
            raise _not_ours(file)
    write_manifest(draft.parent, manifest | {command: new})
    # In this order, every file agrees with the manifest wherever the process is stopped.
    for file in old:
        file.unlink()
    (draft.parent / MANIFEST).replace(folder / MANIFEST)
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)


def _replaceable(folder: Path, command: str, manifest: Manifest) -> list[Path]:
    """The files of the command's last run. Raises if the folder holds anything else that is in the way."""
    if not folder.exists():
        return []
    if command.startswith(_STUDY):
        names: tuple[str, ...] = tuple(f"{command.removeprefix(_STUDY)}.{ending}" for ending in ("md", "csv"))
    else:
        names = _NAMES[command]
        _check_is_free_for(command, folder, manifest)
    own = {folder / name: digest for name, digest in manifest.get(command, {}).items() if (folder / name).exists()}
    for file in sorted(file for pattern in names for file in folder.glob(pattern)):
        if file not in own and not file.is_dir() and not file.name.startswith((".", "~$")):
            raise _not_ours(file)
    for file, digest in own.items():
        if not (file.is_file() and file.resolve().is_relative_to(folder.resolve()) and file_digest(file) == digest):
            raise InputError(f"{file} was changed after queuecast wrote it. Move it, or give another --out.")
    return list(own)


def _check_is_free_for(command: str, folder: Path, manifest: Manifest) -> None:
    held = sorted(entry.name for entry in folder.iterdir() if not entry.name.startswith("."))
    for other, names in manifest.items():
        if other != command and not other.startswith(_STUDY) and any((folder / name).exists() for name in names):
            if other == UNKNOWN_COMMAND:
                raise InputError(
                    f"{folder} was written by an earlier queuecast, which kept no record to show whether its files "
                    "were edited since. Delete the folder, or give another --out."
                )
            raise InputError(
                f"{folder} holds the output of {other}, which {command} does not replace. Give another --out."
            )
    if held and command not in manifest:
        raise InputError(f"{folder} holds files that {command} did not write, such as {held[0]}. Give another --out.")


def _not_ours(file: Path) -> InputError:
    return InputError(f"{file} was not written by queuecast in its last run here. Move it, or give another --out.")


def _paths(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, BaseModel | tuple | list):
        for item in dict(value).values() if isinstance(value, BaseModel) else value:
            yield from _paths(item)


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write results to {folder}: {error.strerror}. Give another --out.") from None
