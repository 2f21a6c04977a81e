"""Pickling a model without what it shares with others: the map, the fleet's model and the raw trips."""

import io
import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import cloudpickle

Route = tuple[object, ...]
"""The names that lead to a part. They are the same in every process."""

_DEEPEST = 4
_MOST_ENTRIES = 100


class Shared:
    """Objects that a pickle names instead of holding. The parts of `wholes` are named too, as a model may keep one."""

    def __init__(self, *wholes: object, singles: Iterable[object] = ()) -> None:
        self._parts = dict(_parts((), dict(enumerate(wholes))))
        self._parts |= {("single", number): single for number, single in enumerate(singles)}
        self._routes = {id(part): route for route, part in self._parts.items()}

    def dumps(self, model: object, store: Callable[[pickle.PickleBuffer], object] | None = None) -> bytes:
        """`store` takes the arrays' data, which `loads` then needs as `buffers`."""
        routes = self._routes

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, part: object) -> Route | None:
                return routes.get(id(part))

        Pickler(file := io.BytesIO(), 5, store).dump(model)
        return file.getvalue()

    def loads(self, data: bytes, buffers: Iterable[bytearray] = ()) -> Any:
        parts = self._parts

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, route: Route) -> object:
                return parts[route]

        return Unpickler(io.BytesIO(data), buffers=buffers).load()


def _parts(route: Route, whole: Any) -> Iterator[tuple[Route, object]]:
    for name, part in _named_members(whole).items() if len(route) < _DEEPEST else ():
        if not isinstance(part, int | float | str | None):
            yield (*route, name), part
            yield from _parts((*route, name), part)


def _named_members(whole: Any) -> dict[object, object]:
    if is_dataclass(whole):
        return {field.name: getattr(whole, field.name, None) for field in fields(whole)}
    if isinstance(whole, dict | tuple) and len(whole) <= _MOST_ENTRIES:
        members = whole.items() if isinstance(whole, dict) else enumerate(whole)
        return {name: part for name, part in members if isinstance(name, int | str)}
    return {}
