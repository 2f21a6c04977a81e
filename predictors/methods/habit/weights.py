"""The networks, and the weights that they come with."""

from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from predictors.methods.habit.network import Perceptron

FILE = Path(__file__).with_name("weights.npz")


@dataclass(frozen=True)
class Networks:
    """Each answers one question."""

    cost: Perceptron
    """What does a turn seem to cost?"""
    place: Perceptron
    """To which of the driver's places is a trip bound, if to any?"""
    zone: Perceptron
    """If to none, to which zone?"""
    turn: Perceptron
    """Which option is taken at the end of an edge?"""

    def save(self, file: Path) -> None:
        np.savez(file, *(layer for network in vars(self).values() for layer in network))

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as saved:
            layers = iter(saved.values())
            return cls(*(Perceptron(*(next(layers) for _ in Perceptron._fields)) for _ in fields(cls)))


@cache
def pretrained() -> Networks:
    return Networks.load(FILE)
