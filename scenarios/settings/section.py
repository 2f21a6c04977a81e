"""What all tables of a scenario file share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

Share = Annotated[float, Field(ge=0, le=1)]

_TAKE_WORDS = (
    "backend",
    "direction",
    "driving_side",
    "kind",
    "kinds",
    "message",
    "placement",
    "profile",
    "regularity",
    "scoring",
)


def as_list(value: object) -> object:
    """For a key that takes one value or several."""
    return value if isinstance(value, list | tuple) else [value]


class SettingsSection(BaseModel):
    """A table of the scenario file. The docstring under each key is its entry in docs/scenario-keys.md."""

    # Defaults are validated so that 0 becomes 0.0, as a given value does, and has the same cache key.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, use_attribute_docstrings=True
    )

    @field_validator(*_TAKE_WORDS, mode="before", check_fields=False)
    @classmethod
    def _words_take_any_case(cls, value: object) -> object:
        if isinstance(value, list):
            return list(map(cls._words_take_any_case, value))
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("is no switch: give it a value other than true or false")
        return value
