"""Doing jobs on this machine."""

from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event

from experiments.sweep.jobs import Answer, Job, do_job
from experiments.sweep.parcels import Parcel


def do_locally(workers: int, jobs: Sequence[Job], parcels: Mapping[str, Parcel]) -> Generator[tuple[Job, Answer]]:
    """Jobs and their answers as they finish. With fewer jobs than workers, each job gets several."""
    # Plug-ins run from a copy, as on a cluster, and so cannot depend on a neighbour that the job's key leaves out.
    copies = {key: parcels[key].copy_to_cache() for key in {job.working_folder.parcel for job in jobs}}
    folders = {key: parcel.root for key, parcel in parcels.items()} | copies
    stop, pool = Event(), ThreadPoolExecutor(workers)
    try:
        futures = {pool.submit(do_job, job, folders, max(workers // len(jobs), 1), stop): job for job in jobs}
        for future in as_completed(futures):
            job = futures.pop(future)
            for key in job.parcels.difference(copies):
                parcels[key].check_unchanged()
            yield job, future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        stop.set()
        pool.shutdown()
