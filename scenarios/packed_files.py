"""Opening a user's XML file, packed or not, within a limit on its size."""

import bz2
import gzip
import zlib
from io import BufferedIOBase
from pathlib import Path

from scenarios.errors import InputError

MAX_XML_BYTES = 2_000_000_000
UNPACKING_ERRORS = (EOFError, OSError, zlib.error)

# Real maps shrink 10 to 25 times. This bound spares unpacking gigabytes only to refuse them.
_MOST_SHRINKAGE = 100
_ALWAYS_ALLOWED_BYTES = 100_000_000


def open_unpacked(path: Path) -> BufferedIOBase:
    ending = path.suffix.lower()
    return gzip.open(path) if ending == ".gz" else bz2.open(path) if ending == ".bz2" else path.open("rb")


def require_bounded_xml(path: Path, advice: str) -> None:
    """Refuse a file that is too large once unpacked, without parsing or keeping any of it."""
    limit = min(MAX_XML_BYTES, max(_MOST_SHRINKAGE * path.stat().st_size, _ALWAYS_ALLOWED_BYTES))
    with open_unpacked(path) as file:
        file.seek(limit)
        if file.read(1):
            raise InputError(
                f"{path} holds over {limit / 1e6:,.0f} MB of XML. The limit is {MAX_XML_BYTES / 1e6:,.0f} MB, "
                f"and {_MOST_SHRINKAGE} times the size of a packed file. {advice}"
            )
