"""Running a stage's tasks in spawned processes, and showing how far they are."""

import atexit
import gc
import os
import pickle
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import lru_cache, partial
from multiprocessing import active_children, get_context
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Self, cast

lazy from threadpoolctl import threadpool_limits

from experiments.workers.capacity import usable_bytes, usable_cores
from experiments.workers.progress import ProgressDisplay
from scenarios.errors import CrashError
from scenarios.runtime.cache import cached_folder, entries_for, is_whole
from scenarios.runtime.processes import end_with, kill_with_children

# Each worker has one core, and a sum split over threads could round in another way.
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NPROC": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
}
# SUMO mostly waits for memory, and a tenth less with huge pages. Only Linux reads this, and only as a process starts.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}

_MOST_BY_DEFAULT = 8
_BYTES_PER_WORKER = 3e9  # as on the whole of Beijing


class WorkerLostError(CrashError):
    """A worker process ended without an answer."""


class Workers:
    """A pool for use in a `with` block. Processes start when first needed, and never outlive the block."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or _default_count()
        self.progress = ProgressDisplay()
        self._pool: ProcessPoolExecutor | None = None
        self._members: set[BaseProcess] = set()
        self._side_jobs: list[Callable[[], object]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._stop(at_once=failure is not None)

    def map[Task, Result](self, work: Callable[[Task], Result], tasks: Sequence[Task], title: str) -> list[Result]:
        """The results in the order of the tasks. `work` and the tasks must pickle."""
        if not tasks:
            return []
        try:
            with self.progress.step(title, len(tasks)) as step:
                futures = self._submit(work, tasks)
                for future in as_completed(futures):
                    future.result()
                    step.done += 1
        except BrokenProcessPool as error:
            self._stop(at_once=True)
            raise WorkerLostError(
                f"A worker died while {title}: it crashed or ran out of memory. "
                "Finished work is kept, so the same command resumes; fewer --workers need less memory. "
                "A script must start its run under `if __name__ == '__main__':`."
            ) from error
        except Exception:
            self._stop(at_once=True)  # or the next stage would wait for tasks that may loop as this one did
            raise
        return [future.result() for future in futures]

    def make[Task](
        self, stage: str, work: Callable[[Task, Path], object], tasks: Sequence[Task], title: str
    ) -> list[Path]:
        """Each task's entry, `entry_for(stage, work, task)`. `work(task, folder)` writes those that are missing."""
        entries = entries_for(stage, work, tasks)
        self.fill(work, dict(zip(entries, tasks, strict=True)), title)
        return entries

    def fill[Task](self, work: Callable[[Task, Path], object], entries: Mapping[Path, Task], title: str) -> None:
        """Make the cache entries that are missing. `work` gets an entry's task and the folder to write in."""
        missing = [(folder, task) for folder, task in entries.items() if not is_whole(folder)]
        self.map(partial(_fill, work), missing, title)

    def beside_next(self, job: Callable[[], object]) -> None:
        """Have one of several workers do an optional job when tasks next come. Nobody waits for it or sees it fail."""
        if self.count > 1:
            self._side_jobs.append(job)

    def _submit[Task, Result](self, work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Future[Result]]:
        if self._pool is None:
            self._pool = ProcessPoolExecutor(self.count, get_context("spawn"), _start_worker, (os.getpid(),))
        packed = pickle.dumps(work)  # once, since it grows with the drivers, as the tasks do
        with _by_default(HUGE_PAGES), self._noting_members():
            while self._side_jobs:
                self._pool.submit(self._side_jobs.pop())
            return [self._pool.submit(_do, packed, task) for task in tasks]

    @contextmanager
    def _noting_members(self) -> Iterator[None]:
        """The pool starts its processes as tasks are submitted, and has no public list of them."""
        earlier = active_children()
        try:
            yield
        finally:
            self._members |= set(active_children()).difference(earlier)

    def _stop(self, *, at_once: bool) -> None:
        if self._pool is not None:
            if at_once:
                for worker in self._members.intersection(active_children()):
                    kill_with_children(cast("int", worker.pid))
            self._pool.shutdown(cancel_futures=True)
            self._pool = None


class InProcess(Workers):
    """No pool and no progress display, for a process that is one of many working side by side."""

    def __init__(self) -> None:
        super().__init__(1)
        self.progress = ProgressDisplay(quiet=True)

    def map[Task, Result](self, work: Callable[[Task], Result], tasks: Sequence[Task], title: str) -> list[Result]:
        return [work(task) for task in tasks]

    def fill[Task](self, work: Callable[[Task, Path], object], entries: Mapping[Path, Task], title: str) -> None:
        # Entries that a neighbour has begun come last, so that a shared stage is shared out instead of waited for.
        for folder, task in entries.items():
            if not folder.with_suffix(".draft").exists():
                _fill(work, (folder, task))
        super().fill(work, entries, title)


def _default_count() -> int:
    """One for each usable core, and past two, as far as the memory goes."""
    return min(usable_cores(), _MOST_BY_DEFAULT, max(2, int(usable_bytes() // _BYTES_PER_WORKER)))


@contextmanager
def _by_default(environment: Mapping[str, str]) -> Iterator[None]:
    added = {name: value for name, value in environment.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


_unpacked = lru_cache(maxsize=1)(pickle.loads)


def _do(packed_work: bytes, task: object) -> Any:
    return _unpacked(packed_work)(task)


def _fill[Task](work: Callable[[Task, Path], object], entry: tuple[Path, Task]) -> None:
    cached_folder(entry[0], partial(work, entry[1]))


def _start_worker(parent_id: int) -> None:
    os.environ.update(ONE_THREAD)
    threadpool_limits(1)
    gc.set_threshold(50_000)  # each full collection walks all of numba and JAX
    atexit.register(gc.freeze)  # as would those at the exit
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    end_with(parent_id)
