"""Who drove, when no column says so."""

import calendar
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from scenarios.errors import InputError
from scenarios.traces.files import stem_of

SOURCES = {
    "@folder": "one driver for each top folder",
    "@file": "one driver for each file",
    "@author": "one driver for each GPX author",
    "@one": "one driver for all fixes",
}
_MONTHS = "|".join([*calendar.month_name[1:], *calendar.month_abbr[1:]])
_DATE = re.compile(rf"(19|20)\d\d([-_.]?[01]\d([-_.]?[0-3]\d)?)?|({_MONTHS})[-_ ]?\d*", re.IGNORECASE)


def driver_of(file: Path, root: Path, source: str, author: str = "") -> str:
    """`source` is one of `SOURCES`. Where it gives no name, the driver is the folder that was given."""
    folders = file.relative_to(root).parts[:-1]
    names = {"@folder": folders[0] if folders else "", "@file": stem_of(file), "@author": author}
    return names.get(source) or root.resolve().name or "driver"


def gpx_source(authors: Mapping[Path, str], root: Path) -> str:
    """Whether folders or authors tell the drivers of these GPX files apart. An author is often just an app."""
    folders = {file: file.relative_to(root).parts[:-1] for file in authors}
    by_top: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for file, author in authors.items():
        by_top[folders[file][:1]].add(author)
    signed = set(authors.values()) - {""}
    is_one_each = all(len(names) == 1 for names in by_top.values()) and len(signed) == len(by_top)
    if is_one_each and len(by_top) > 1:
        return "@author"
    if len(by_top) == 1 and len(signed) > 1 and all(authors.values()):
        return "@author"
    if shared := next((names - {""} for names in by_top.values() if len(names - {""}) > 1), None):
        raise InputError(
            f"In {root}, GPX files of the authors {' and '.join(sorted(shared)[:2])} share a folder. Set "
            "replay.columns.driver to @author or to @folder, whichever names the drivers."
        )
    if len(by_top) > 1 and all(_DATE.fullmatch(top[0]) for top in by_top if top):
        raise InputError(
            f"The folders in {root}, such as {max(by_top)[0]}, look like dates. Set replay.columns.driver to @one if "
            "all fixes are of one car, or to @folder or @file if each top folder or file is a driver."
        )
    below = sorted({parts[1] for parts in folders.values() if len(parts) > 1 and not _DATE.fullmatch(parts[1])})
    if len(by_top) == 1 and len(below) > 1 and not all(re.fullmatch(r"[01]\d", name) for name in below):
        (top,) = max(by_top)
        raise InputError(
            f"In {root}, the driver may be {top}, or its folders {below[0]} and {below[1]} may be drivers. Set "
            f"replay.columns.driver to @folder for the first, or give {root / top} for the second."
        )
    return "@author" if is_one_each and all(authors.values()) and not any(folders.values()) else "@folder"
