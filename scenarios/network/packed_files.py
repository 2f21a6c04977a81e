"""Opening a user's XML file, packed or not, within a limit on its size."""

import bz2
import gzip
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from xml.etree import ElementTree as ET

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


def top_elements(path: Path) -> Iterator[ET.Element]:
    """The root without its children, and then each child whole. Only one is in memory at a time."""
    try:
        require_bounded_xml(path, "Give a smaller file.")
        with open_unpacked(path) as file:
            events, depth = ET.iterparse(file, ("start", "end")), 0
            _, root = next(events)
            yield ET.Element(root.tag, root.attrib)
            for event, element in events:
                if (depth := depth + (1 if event == "start" else -1)) == 0:
                    yield element
                    root.remove(element)
    except (ET.ParseError, *UNPACKING_ERRORS) as error:
        raise InputError(f"{path} is not a whole XML file ({error}). Mend it, or copy it again.") from None
