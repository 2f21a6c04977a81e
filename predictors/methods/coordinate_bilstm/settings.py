"""The six variants, and the size and training of their networks."""

from dataclasses import dataclass

from predictors.limits import check_range, check_switch

VARIANTS = ("static_dnn", "dynamic_dnn", "lstm", "bilstm", "lstm_attention", "bilstm_attention")


@dataclass(frozen=True, kw_only=True)
class WindowSettings:
    """The paper's values, but for the bound on training and the date."""

    variant: str = "bilstm_attention"
    window: int = 20
    units: int = 32
    dropout: float = 0.1
    learning_rate: float = 0.001
    batch: int = 32
    patience: int = 10
    epochs: int = 3
    epoch_windows: int = 3200
    """An epoch is a new sample of at most this many windows. Neighbouring windows are nearly the same."""
    date: bool = False
    """Whether the network is told the date, as in the paper. It names past trips, and misleads on later ones."""

    @property
    def steps(self) -> int:
        return 1 if self.variant == "static_dnn" else self.window

    def check_network(self) -> None:
        if self.variant not in VARIANTS:
            raise ValueError(f"variant must be one of {', '.join(VARIANTS)}, not {self.variant!r}")
        check_range(self, "window", "units", "batch", least=1, most=1024, whole=True)
        check_range(self, "epochs", "epoch_windows", "patience", least=1, whole=True)
        check_range(self, "dropout", least=0, most=0.9)
        check_range(self, "learning_rate", least=1e-9, most=1)
        check_switch(self, "date")
