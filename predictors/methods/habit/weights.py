"""The three networks, and the weights that they come with."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from predictors.methods.habit.network import Network

FILE = Path(__file__).with_name("weights.npz")
FILE_DIGEST = "a8249b6b2c9cb45f0cd74244"
"""Cached forecasts follow the source code, so the source must change with the weights. A test holds it to that."""


@dataclass(frozen=True)
class Networks:
    """For the goal of a trip, the option at the end of an edge, and whether the matched edge is right."""

    goal: Network
    turn: Network
    doubt: Network

    @property
    def turn_by_unit(self) -> Network:
        """Laid out as the search reads it."""
        return Network(*(np.ascontiguousarray(layer.T) for layer in self.turn))

    def save(self, file: Path) -> None:
        np.savez(file, *self.goal, *self.turn, *self.doubt)

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as saved:
            layers = [saved[f"arr_{number}"] for number in range(9)]
        return cls(Network(*layers[:3]), Network(*layers[3:6]), Network(*layers[6:]))


@cache
def shipped() -> Networks:
    return Networks.load(FILE)
