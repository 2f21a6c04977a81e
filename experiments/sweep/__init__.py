"""Run a grid of scenario settings and seeds, on this machine or a cluster, and gather one table."""

from pathlib import Path

lazy from experiments.sweep.sweep_file import read_sweep
lazy from experiments.sweep.sweeping import run_sweep
lazy from experiments.sweep.tables import SweepResults


def run(
    sweep: str | Path, *, workers: int | None = None, scheduler: str | None = None, out: str | Path | None = None
) -> SweepResults:
    """The command's work, from Python. Without `out`, nothing is written but the cache."""
    grid = read_sweep(Path(sweep))  # a bad file fails here, before the heavy imports

    return run_sweep(grid, workers, scheduler, Path(out) if out else None)
