"""The process that does one job. Its arguments are the folder for the order and the answer, and its parent's id."""

import gc
import os
import pickle
import shutil
import sys
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from experiments.jobs.request import Request
from experiments.output.results import Results
from experiments.pipeline.pinning import pin
from experiments.sweep.jobs import FAILURE, ORDER, RESULTS, Job, replace_all
from experiments.sweep.parcels import Enclosed
from experiments.sweep.plug_ins import BRING_FILES, installed_code
from experiments.workers import InProcess, Workers
from predictors.harness.registry import Spec
from predictors.harness.running import PredictorError
from scenarios.errors import CrashError, InputError
from scenarios.runtime.manifest import MANIFEST
from scenarios.runtime.processes import end_with
from scenarios.settings.readers import Reader
from scenarios.settings.scenario import Scenario
lazy from experiments.jobs.real_traces import replay
lazy from experiments.jobs.simulation import simulate

_DRAFT = "draft"
_NOT_KEPT = shutil.ignore_patterns("sumo", MANIFEST)


@dataclass(frozen=True)
class _LoadedRequest(Request):
    """Its scenario was read and checked where the sweep began."""

    loaded: Scenario = field(kw_only=True)

    def load(self, reader: Reader | None = None) -> Scenario:
        return self.loaded


def score(job: Job, parcel_folders: Mapping[str, Path], workers: Workers, out: Path) -> Results:
    def opened(file: Enclosed) -> Path:
        return parcel_folders[file.parcel] / file.name

    _check_code(job)
    opened(job.working_folder).mkdir(parents=True, exist_ok=True)
    os.chdir(opened(job.working_folder))
    scenario = Scenario.model_validate(replace_all(job.scenario, Enclosed, opened))
    request = _LoadedRequest(**vars(job.request), loaded=scenario)
    if job.traces:
        results = replay(opened(job.traces), request, workers, out if job.with_report else None)
    else:
        results = simulate(request, workers, out if job.with_report else None, closed_loop=job.closed_loop)
    _check_code(job)
    _check_plug_ins(job)
    return results


def _check_code(job: Job) -> None:
    if installed_code(job.request.predictors or ()) != job.code:
        raise InputError(
            "The code here is not the code that began the sweep. Install the same queuecast, SUMO and plug-in packages "
            "on every machine, and leave them unchanged while a sweep runs."
        )


def _check_plug_ins(job: Job) -> None:
    for spec in map(Spec.parse, job.request.predictors or ()):
        if spec.label in job.declared and pin(spec).version != job.declared[spec.label]:
            raise InputError(
                f"What {spec.label} depends on is not as it was where the sweep began. Give every machine the same "
                "files and values, and leave them unchanged while a sweep runs."
            )


def main(folder: Path, parent_id: int) -> None:
    end_with(parent_id)
    job, parcel_folders, count = pickle.loads((folder / ORDER).read_bytes())
    try:
        with Workers(count) if count > 1 else InProcess() as workers:
            results = score(job, parcel_folders, workers, folder / _DRAFT)
        if job.with_report:
            shutil.copytree(folder / _DRAFT, folder / RESULTS, ignore=_NOT_KEPT, dirs_exist_ok=True)
        else:
            results.write(folder / RESULTS)
        failure = "\n".join(results.run["failed_predictors"].values())
    except (InputError, CrashError, PredictorError) as error:
        failure = str(error)
    except Exception:  # noqa: BLE001  (whatever it is, the other cells go on)
        failure = traceback.format_exc().rstrip()
    if "FileNotFoundError" in failure:
        failure += f"\n{BRING_FILES}"
    (folder / FAILURE).write_text(failure, "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
    gc.freeze()  # or the exit would walk all of numba and pandas
