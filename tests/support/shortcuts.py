"""Ways round the fixed costs of a run, for tests that are about something else. Each is a decorator or a `with`.

A new process spends a second or more on imports, and a report several seconds on its figures.
"""

import sys
from contextlib import chdir, contextmanager
from pathlib import Path
from subprocess import DEVNULL
from types import SimpleNamespace

import pytest
from matplotlib.figure import Figure

from experiments.sweep import cell_process
from experiments.workers import InProcess, Workers

_ISOLATING = (
    "experiments.pipeline.fleet_models",
    "experiments.pipeline.pinning",
    "predictors.harness.checking.properties",
)


@contextmanager
def without_workers():
    """The test's process does the workers' tasks. A plug-in still gets processes of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Workers, "map", InProcess.map)
        yield


@contextmanager
def in_one_process():
    """Plug-ins run in the test's process too, where a file is imported only once and nothing stops a loop."""
    with without_workers(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", sys.path.copy())  # a plug-in's folder is added to it
        for module in _ISOLATING:
            patch.setattr(f"{module}.isolated", lambda _label, work, *arguments: work(*arguments))
        yield


@contextmanager
def cells_in_this_process():
    """For a sweep with one worker."""

    @contextmanager
    def run_cell(command, **_):
        with chdir(Path.cwd()):  # the cell moves to its own folder
            cell_process.main(Path(command[-2]), int(command[-1]))
        yield SimpleNamespace(poll=lambda: 0)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("experiments.sweep.jobs.subprocess", SimpleNamespace(Popen=run_cell, DEVNULL=DEVNULL))
        patch.setattr(cell_process, "end_with", lambda _: None)
        yield


@contextmanager
def with_blank_figures():
    """Each chart is still plotted from its data, but not laid out and rendered."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("experiments.report.figures._draw", _plot_only)
        yield


def _plot_only(task, folder):
    draw, _ = task
    draw(Figure(layout="constrained"))
    (folder / "figure.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="900" height="360"/>')
    (folder / "figure.png").touch()
