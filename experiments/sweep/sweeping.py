"""The sweep job: do the cells that are not finished yet, and gather them all."""

import json
import shutil
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from experiments.output.csv_files import write_csv
from experiments.output.folder import check_folder, replacing
from experiments.sweep.cluster import connected, do_on_cluster
from experiments.sweep.jobs import Answer, Job
from experiments.sweep.local import do_locally
from experiments.sweep.packing import Packer
from experiments.sweep.parcels import FileChunk, Parcel, write_pieces
from experiments.sweep.report import write_report
from experiments.sweep.sweep_file import Sweep, SweepCell
from experiments.sweep.tables import TABLES, CellOutcome, SweepResults, gather
from experiments.workers import Workers
from predictors.harness.registry import Spec
from scenarios.errors import InputError
from scenarios.runtime import cache

Backend = Callable[[Sequence[Job], Mapping[str, Parcel]], Generator[tuple[Job, Answer]]]


def run_sweep(sweep: Sweep, workers: int | None, scheduler: str | None, out: Path | None) -> SweepResults:
    if workers is not None and scheduler is not None:
        raise InputError("Give either --workers or --scheduler: on a cluster, each worker thread does one cell.")
    if out is not None:
        check_folder(out, "sweep", sweep.traces, *(cell.scenario for cell in [*sweep.cells, sweep.tuning] if cell))
    packer = Packer(sweep)
    with ExitStack() as stack:
        backend: Backend = partial(do_locally, Workers(workers).count)
        if scheduler is not None:
            backend = partial(do_on_cluster, stack.enter_context(connected(scheduler)))
        do = partial(_do_cells, packer, backend, Path(stack.enter_context(TemporaryDirectory())), out is not None)

        tuning = do([sweep.tuning], None) if sweep.tuning else []
        if tuning and tuning[0].failure:
            outcomes = [
                CellOutcome(cell, None, "The tuning cell failed, so there are no rules.") for cell in sweep.cells
            ]
        else:
            outcomes = do(sweep.cells, tuning[0].folder if tuning else None)

        results = gather(sweep, [Spec.parse(name).label for name in packer.predictors], outcomes, tuning)
        if out is not None:
            with replacing(out, "sweep") as draft:
                _write(sweep, results, [*tuning, *outcomes], draft)
    return results


def _do_cells(
    packer: Packer,
    backend: Backend,
    scratch: Path,
    with_reports: bool,
    cells: Sequence[SweepCell],
    rules_from: Path | None,
) -> list[CellOutcome]:
    jobs = []
    for cell in cells:
        reported = replace(plain := packer.job(cell, rules_from), with_report=True)
        jobs.append(reported if with_reports or cache.is_whole(reported.entry) else plain)
    waiting = {job.key: job for job in jobs if not cache.is_whole(job.entry)}
    cell_of = {job.key: cell for job, cell in zip(jobs, cells, strict=True)}
    failed: dict[str, tuple[Path | None, str]] = {}
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    if finished := len(cell_of) - len(waiting):
        console.print(f"Finished earlier: {cells[0] if len(cells) == 1 else f'{finished} of {len(cells)} cells'}")
    with (
        Progress("cells", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=console) as progress,
        closing(backend(list(waiting.values()), packer.parcels)) as answers,
    ):
        bar = progress.add_task("", total=len(cell_of), completed=finished)
        for job, answer in answers:
            write = partial(write_pieces, pieces=[FileChunk(*file) for file in answer.files.items()])
            if answer.failure:  # not kept, so the next sweep tries it again
                write(scratch / job.key)
                failed[job.key] = scratch / job.key if answer.files else None, answer.failure
            else:
                cache.cached_folder(job.entry, write)
            console.print(f"{cell_of[job.key]} {'failed' if answer.failure else 'finished'}")
            progress.advance(bar)
    return [
        CellOutcome(cell, *failed.get(job.key, (job.entry, "")), reused=job.key not in waiting)
        for job, cell in zip(jobs, cells, strict=True)
    ]


def _write(sweep: Sweep, results: SweepResults, outcomes: Sequence[CellOutcome], folder: Path) -> None:
    for name in TABLES:
        write_csv(getattr(results, name), folder / f"{name}.csv")
    (folder / "run.json").write_text(json.dumps(results.run, indent=2, ensure_ascii=False) + "\n", "utf-8")
    for outcome in outcomes:
        if outcome.folder:
            shutil.copytree(outcome.folder, folder / "cells" / outcome.cell.name, ignore=lambda *_: [cache.CHECKSUMS])
    write_report(sweep, results, outcomes, folder)
