"""Pickling a model without what it shares with others: the map, the fleet's model and the raw trips."""

import io
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import cloudpickle

AttributePath = tuple[object, ...]
"""The names that lead to a part. They are the same in every process."""

_DEEPEST = 4
_MOST_ENTRIES = 100


class Shared:
    """Objects that a pickle names instead of holding: the `leaves`, and the `containers` with all their parts."""

    def __init__(self, *containers: object, leaves: Iterable[object] = ()) -> None:
        self._parts = dict(_parts((), dict(enumerate(containers))))
        self._parts |= {("leaf", number): leaf for number, leaf in enumerate(leaves)}
        self._paths = {id(part): path for path, part in self._parts.items()}

    def dumps(self, model: object) -> bytes:
        paths = self._paths

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, part: object) -> AttributePath | None:
                return paths.get(id(part))

        Pickler(file := io.BytesIO(), 5).dump(model)
        return file.getvalue()

    def loads(self, data: bytes) -> Any:
        parts = self._parts

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, path: AttributePath) -> object:
                return parts[path]

        return Unpickler(io.BytesIO(data)).load()


def _parts(path: AttributePath, container: Any) -> Iterator[tuple[AttributePath, object]]:
    for name, part in _named_members(container).items() if len(path) < _DEEPEST else ():
        if not isinstance(part, int | float | str | None):
            yield (*path, name), part
            yield from _parts((*path, name), part)


def _named_members(container: Any) -> dict[object, object]:
    if is_dataclass(container):
        return {field.name: getattr(container, field.name, None) for field in fields(container)}
    if isinstance(container, dict | tuple) and len(container) <= _MOST_ENTRIES:
        members = container.items() if isinstance(container, dict) else enumerate(container)
        return {name: part for name, part in members if isinstance(name, int | str)}
    return {}
