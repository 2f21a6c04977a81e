"""Measuring and clearing the cache."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from scenarios.runtime.cache import DOWNLOADS, KEY, cache_root

_ENTRY = re.compile(rf"{KEY.pattern}(\.lock|\.draft)?")


def bytes_by_stage() -> Counter[str]:
    sizes = Counter[str]()
    for entry in _entries():
        sizes[entry.parent.name] += sum(file.stat().st_size for file in entry.rglob("*") if file.is_file())
    return sizes


def clear() -> None:
    """Delete all that can be worked out again. A downloaded map cannot: OpenStreetMap has changed since."""
    for entry in [entry for entry in _entries() if entry.parent.name != DOWNLOADS]:
        if entry.is_dir():
            # Renamed first, or a stop midway would leave a part that passes for the whole.
            draft = entry.with_suffix(".draft")
            if draft != entry:
                shutil.rmtree(draft, ignore_errors=True)
            shutil.rmtree(entry.rename(draft))
        else:
            entry.unlink(missing_ok=True)


def _entries() -> Iterator[Path]:
    """Only ours, since QUEUECAST_CACHE may name a folder that holds other things."""
    return (path for path in cache_root().glob("*/*") if _ENTRY.fullmatch(path.name) and not path.is_symlink())
