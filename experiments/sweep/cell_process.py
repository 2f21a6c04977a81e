"""The process that does one job. Its argument is the folder that holds the order and takes the answer."""

import os
import pickle
import sys
import threading
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from experiments.evaluation import enter_predictors
from experiments.output.results import Results
from experiments.plug_in_files import noting_reads
from experiments.request import Request
from experiments.sweep.jobs import FAILURE, ORDER, RESULTS, Job, replace_all
from experiments.sweep.parcels import Enclosed
from experiments.sweep.plug_ins import installed_code
from experiments.workers import InProcess, Workers, kill_with_children
from scenarios.errors import CrashError, InputError
from scenarios.settings import Scenario, WarningSettings


@dataclass(frozen=True)
class _LoadedRequest(Request):
    """Its scenario was read where the sweep began."""

    loaded: Scenario = field(kw_only=True)

    def load(self) -> Scenario:
        return self.loaded


def score(job: Job, parcel_folders: Mapping[str, Path], workers: Workers) -> Results:
    def opened(file: Enclosed) -> Path:
        return parcel_folders[file.parcel] / file.name

    _check_code(job)
    opened(job.working_folder).mkdir(parents=True, exist_ok=True)
    os.chdir(opened(job.working_folder))
    scenario = Scenario.model_validate(replace_all(job.scenario, Enclosed, opened))
    request = _LoadedRequest(**vars(job.request), loaded=scenario)
    with noting_reads():  # this process may make the forecasts too, and imports a plug-in only once
        enter_predictors(request.predictors, WarningSettings())
    if job.traces:
        from experiments.replaying import replay

        results = replay(opened(job.traces), request, workers, None)
    else:
        from experiments.simulation import simulate

        results = simulate(request, workers, None, closed_loop=job.closed_loop)
    _check_code(job)
    return results


def _check_code(job: Job) -> None:
    if installed_code(job.request.predictors or ()) != job.code:
        raise InputError(
            "The code here is not the code that began the sweep. Install the same queuecast, SUMO and plug-in packages "
            "on every machine, and leave them unchanged while a sweep runs."
        )


def _follow_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes, however the parent ends
    kill_with_children(os.getpid())


def main(folder: Path) -> None:
    threading.Thread(target=_follow_parent, daemon=True).start()
    job, parcel_folders, count = pickle.loads((folder / ORDER).read_bytes())
    try:
        with Workers(count) if count > 1 else InProcess() as workers:
            results = score(job, parcel_folders, workers)
        results.write(folder / RESULTS)
        failure = "\n".join(results.run["failed_predictors"].values())
    except (InputError, CrashError) as error:
        failure = str(error)
    except Exception:  # noqa: BLE001  (whatever it is, the other cells go on)
        failure = traceback.format_exc().rstrip()
    if "FileNotFoundError" in failure:
        failure += "\nPlug-ins run from a copy. List the data that they read under `files` in the sweep file."
    (folder / FAILURE).write_text(failure, "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
