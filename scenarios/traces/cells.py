"""Turning a column of cells into numbers or names."""

import re
import unicodedata
from contextlib import suppress
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scenarios.errors import InputError
from scenarios.records import Floats, Ints

_EMPTY = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "NULL", "null", "None", "-"]
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def plain(cells: pa.Array) -> pa.Array:
    """Without the encodings that Parquet writers choose, such as categories."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if isinstance(cells, pa.ExtensionArray):
        cells = cells.storage
    return cells.cast(pa.string()) if cells.type in (pa.large_string(), pa.string_view()) else cells


def is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type))


def trimmed(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(cells, pa.array(_EMPTY)), None, cells)


def first(cells: pa.Array) -> str:
    """The first cell that is not empty, if there is one."""
    return str(cells.drop_null()[0]) if cells.null_count < len(cells) else ""


def is_number(text: str) -> bool:
    return bool(re.match(_NUMBER, text.replace(",", ".")))


def numbers(cells: pa.Array, where: str) -> Floats:
    """An empty cell becomes NaN."""
    with suppress(pa.ArrowInvalid):
        return _floats(cells)
    cells = pc.replace_substring(pc.replace_substring(trimmed(cells), ",", "."), "\N{MINUS SIGN}", "-")
    if odd := first(cells.filter(pc.invert(pc.match_substring_regex(cells, _NUMBER)))):
        raise InputError(f"{where} has '{odd}' where a number belongs. Write plain decimals, such as -83.7430.")
    return _floats(cells)


def labels(cells: pa.Array, where: str) -> tuple[list[str], Ints]:
    """The distinct names, and each cell's index among them."""
    coded = cells.dictionary_encode(null_encoding="encode")
    if cells.type == pa.binary(16):
        texts = [str(UUID(bytes=value)) if value else "" for value in coded.dictionary.to_pylist()]
    else:
        texts = coded.dictionary.cast(pa.string()).fill_null("").to_pylist()
    if is_text(cells) and (cut := next((text for text in texts if re.fullmatch(r"\d[.,]\d{1,5}E\+\d\d", text)), None)):
        raise InputError(f"{where} has '{cut}', an id that a spreadsheet has rounded. Export the ids as text.")
    texts = [re.sub(r"^(\d+)[.,]0$", r"\1", unicodedata.normalize("NFKC", text).strip()) for text in texts]
    index = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    return list(index), np.array([index[text] for text in texts], np.int64)[np.array(coded.indices)]


def _floats(cells: pa.Array) -> Floats:
    return np.array(cells.cast(pa.float64(), safe=False), float)
