"""Run a grid of scenario settings and seeds, on this machine or a cluster, and gather one table."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from experiments.sweep.tables import SweepResults


def run(
    sweep: str | Path, *, workers: int | None = None, scheduler: str | None = None, out: str | Path | None = None
) -> SweepResults:
    """The command's work, from Python. Without `out`, nothing is written but the cache."""
    from experiments.sweep.sweep_file import read_sweep

    grid = read_sweep(Path(sweep))  # a bad file fails here, before the heavy imports

    from experiments.sweep.sweeping import run_sweep

    return run_sweep(grid, workers, scheduler, Path(out) if out else None)
