"""Checking a method's settings."""

import math
from numbers import Integral, Real


def check_range(settings: object, *names: str, least: float, most: float = math.inf, whole: bool = False) -> None:
    """Raise `ValueError` unless each of these attributes is a finite number from `least` to `most`."""
    for name in names:
        value = getattr(settings, name)
        is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
        if not (is_number and least <= value <= most and math.isfinite(value)):
            limits = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
            raise ValueError(f"{name} must be a {'whole ' * whole}number {limits}, not {value!r}")


def check_switch(settings: object, *names: str) -> None:
    for name in names:
        if not isinstance(value := getattr(settings, name), bool):
            raise ValueError(f"{name} must be true or false, not {value!r}")
