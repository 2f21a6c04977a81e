"""The six variants, and the size and training of their networks."""

from dataclasses import dataclass
from typing import Literal, get_args

from pydantic import PositiveInt

from predictors.settings import CheckedSettings, Dropout, LearningRate, Size

Variant = Literal["static_dnn", "dynamic_dnn", "lstm", "bilstm", "lstm_attention", "bilstm_attention"]
VARIANTS: tuple[Variant, ...] = get_args(Variant)


@dataclass(frozen=True, kw_only=True)
class WindowSettings(CheckedSettings):
    """The paper's values, but for the bound on training and the date."""

    variant: Variant = "bilstm_attention"
    window: Size = 20
    units: Size = 32
    dropout: Dropout = 0.1
    learning_rate: LearningRate = 0.001
    batch: Size = 32
    patience: PositiveInt = 10
    epochs: PositiveInt = 3
    epoch_windows: PositiveInt = 3200
    """An epoch is a new sample of at most this many windows. Neighbouring windows are nearly the same."""
    date: bool = False
    """Whether the network is told the date, as in the paper. It names past trips, and misleads on later ones."""

    @property
    def steps(self) -> int:
        return 1 if self.variant == "static_dnn" else self.window
