"""Writing an output folder whole or not at all, and never over someone else's files."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from scenarios.errors import InputError

MANIFEST = ".queuecast.json"
"""The names that queuecast wrote in a folder, which a later run may therefore replace."""


def default_folder(name: str) -> Path:
    safe = "".join(letter if letter.isalnum() else "_" for letter in name)[:60]
    return Path("results", f"{safe}-{datetime.now().astimezone():%Y%m%d-%H%M%S}")


def check_folder(folder: Path) -> None:
    """Refuse, before any long work, a folder that cannot take the results."""
    try:
        held = sorted(entry.name for entry in folder.iterdir()) if folder.exists() else []
        with TemporaryDirectory(dir=next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())):
            pass
    except OSError as error:
        raise InputError(f"Cannot write results to {folder}: {error.strerror}. Give another --out.") from None
    held = [name for name in held if not name.startswith(".")]
    if held and not (folder / MANIFEST).exists():
        raise InputError(f"{folder} holds files that queuecast did not write, such as {held[0]}. Give another --out.")


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """A draft folder, whose contents take the place of the last run's when the block ends well."""
    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=folder) as scratch:
        draft = Path(scratch, "new")
        draft.mkdir()
        yield draft
        new = sorted(file.relative_to(draft).as_posix() for file in draft.rglob("*") if file.is_file())
        old = json.loads((folder / MANIFEST).read_text("utf-8")) if (folder / MANIFEST).exists() else []
        for name in (name for name in new if name not in old and (folder / name).exists()):
            raise InputError(f"{folder / name} was not written by queuecast. Move it, or give another --out.")
        (folder / MANIFEST).write_text(json.dumps(sorted({*old, *new})), "utf-8")
        for name in set(old).difference(new):
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                (folder / name).unlink(missing_ok=True)
        for name in new:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(draft / name, folder / name)
        (folder / MANIFEST).write_text(json.dumps(new), "utf-8")
