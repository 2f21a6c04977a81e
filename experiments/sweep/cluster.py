"""Doing jobs on dask.distributed, whose workers share no files with this machine."""

import logging
import shutil
from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

lazy from distributed import as_completed, get_worker

from experiments.sweep.jobs import Answer, Job, do_job
from experiments.sweep.parcels import FileChunk, Parcel, parcel_folder, write_pieces
from scenarios.errors import CrashError, InputError
from scenarios.runtime import cache

log = logging.getLogger(__name__)

_MOST_FAILED_DELIVERIES = 3


@dataclass(frozen=True)
class _Lacking:
    """The worker that was given a job has not got its parcels yet."""

    worker: str


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs dask.distributed. Install it with: pip install distributed") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a scheduler at {address} ({error}). Start one with `dask scheduler`, and give the address "
            "that it prints."
        ) from None
    with client:
        if not client.nthreads():
            log.warning("The scheduler has no workers yet; waiting for `dask worker %s`", address)
        yield client


def do_on_cluster(client: Any, jobs: Sequence[Job], parcels: Mapping[str, Parcel]) -> Generator[tuple[Job, Answer]]:
    """Parcels go to a worker when it first needs them, so workers may come and go."""

    def submit(job: Job, worker: str | None = None) -> None:
        wish = {"workers": [worker], "allow_other_workers": True} if worker else {}
        future = client.submit(_attempt, job, key=f"cell-{uuid4().hex}", **wish)
        submitted[future.key] = job
        running.add(future)

    submitted: dict[str, Job] = {}
    running, failed_deliveries = as_completed(loop=client.loop), Counter[str]()
    for job in jobs:
        submit(job)
    for future in running:
        job, answer = submitted.pop(future.key), _answer(future)
        future.release()  # or the scheduler would do it again if its worker died
        if isinstance(answer, Answer):
            yield job, answer
            continue
        try:
            for key in job.parcels:
                _deliver(client, parcels[key], answer.worker)
        except (OSError, KeyError) as error:  # the worker has gone, or its disk is full
            failed_deliveries[job.key] += 1
            if failed_deliveries[job.key] < _MOST_FAILED_DELIVERIES:
                submit(job)
            else:
                yield job, Answer({}, f"Its files could not be sent to the worker {answer.worker}: {error!r}")
        else:
            submit(job, answer.worker)


def _answer(future: Any) -> Answer | _Lacking:
    try:
        answer: Answer | _Lacking = future.result()
    except CancelledError:
        raise CrashError("The scheduler has gone. Finished cells are kept, so the same command resumes.") from None
    except Exception as error:  # noqa: BLE001  (whatever a worker raises, the other cells go on)
        return Answer({}, f"The cluster could not run it: {error!r}")
    return answer


def _deliver(client: Any, parcel: Parcel, worker: str) -> None:
    def on_worker(*call: Any) -> Any:
        return client.run(*call, workers=[worker])[worker]

    if not on_worker(_has, parcel.key):
        draft = f"{parcel.key}-{uuid4().hex}.draft"
        for batch in parcel.batches():
            on_worker(_receive, draft, batch)
        on_worker(_keep, draft, parcel.key)


# The rest runs on the workers.


def _attempt(job: Job) -> Answer | _Lacking:
    if not all(map(_has, job.parcels)):
        return _Lacking(get_worker().address)
    return do_job(job, {key: parcel_folder(key) for key in job.parcels})


def _has(key: str) -> bool:
    return cache.is_whole(parcel_folder(key))


def _receive(draft: str, batch: list[FileChunk]) -> None:
    parcel_folder(draft).mkdir(parents=True, exist_ok=True)
    write_pieces(parcel_folder(draft), batch)


def _keep(draft: str, key: str) -> None:
    received = parcel_folder(draft)
    cache.cached_folder(parcel_folder(key), lambda folder: [shutil.move(top, folder) for top in received.iterdir()])
    shutil.rmtree(received)
