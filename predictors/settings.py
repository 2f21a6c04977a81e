"""Checking the settings of the built-in predictors against their annotations."""

import inspect
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(ge=1e-9)]
"""Far enough from 0 to divide by."""
Size = Annotated[int, Field(ge=1, le=1024)]
LearningRate = Annotated[float, Field(ge=1e-9, le=1)]
Dropout = Annotated[float, Field(ge=0, le=0.9)]


class CheckedSettings:
    """A base for dataclasses, which then raise `ValueError` for a setting of the wrong type or out of its range.

    They are not pydantic's own dataclasses, since a plug-in that derives a plain one from those would skip the check.
    """

    def __post_init__(self) -> None:
        kind: type = type(self)
        schema = _schema(kind)
        values = {name: getattr(self, name) for name in schema.model_fields}
        try:
            schema.model_validate({name: _plain(value) for name, value in values.items()})
        except ValidationError as error:
            problem = error.errors()[0]
            fault = problem["msg"].removeprefix("Input ").replace("a valid boolean", "true or false")
            raise ValueError(f"{problem['loc'][0]} {fault}, not {problem['input']!r}") from None


@cache
def _schema(kind: type) -> type[BaseModel]:
    """A plug-in's own annotations are left out: it was never asked to make them exact."""
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("predictors.")]
    annotations: dict[str, Any] = {name: hint for base in ours for name, hint in inspect.get_annotations(base).items()}
    return create_model(kind.__name__, __config__=ConfigDict(strict=True, allow_inf_nan=False), **annotations)


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else value
