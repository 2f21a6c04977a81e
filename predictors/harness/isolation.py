"""Running a plug-in in a new process, which starts with no state and is stopped if a call does not return."""

import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from mmap import mmap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import cloudpickle

from predictors.harness.running import PredictorError
from predictors.harness.time_limit import STATUS_BYTES, VARIABLE, call_limit_s, current_call, report_calls_to
from scenarios.errors import CrashError, InputError
from scenarios.runtime.processes import end_with, kill_with_children

_TASK, _RESULT, _STATUS = "task.pickle", "result.pickle", "call"
_TICK_S = 0.05
_TIME_TO_EXIT_S = 2


def isolated[Result](label: str, work: Callable[..., Result], *arguments: Any) -> Result:
    """`work(*arguments)`. A crash or an endless call raises `PredictorError` under this label."""
    # Not multiprocessing, which would run the user's script again, and which a Dask worker may not use.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "0"}
    with TemporaryDirectory(prefix="queuecast-plug-in-") as name:
        folder = Path(name)
        (folder / _TASK).write_bytes(cloudpickle.dumps((work, arguments)))
        (folder / _STATUS).write_bytes(bytes(STATUS_BYTES))
        command = [sys.executable, "-P", "-m", __name__, name, str(os.getpid())]
        with (
            _open_status(folder) as status,
            subprocess.Popen(command, stdin=subprocess.DEVNULL, env=environment) as process,
        ):
            try:
                _watch(label, process, status, folder / _RESULT)
            finally:
                if process.poll() is None:
                    kill_with_children(process.pid)
        if not (folder / _RESULT).exists():
            raise PredictorError(f"{label} crashed or ran out of memory: it ended with status {process.returncode}.")
        result, error = pickle.loads((folder / _RESULT).read_bytes())
    if error:
        raise error
    return cast("Result", result)


def _watch(label: str, process: subprocess.Popen[bytes], status: mmap, answer: Path) -> None:
    # Ticks are counted, since the clock also runs while the command is suspended.
    limit_s, latest, ticks = call_limit_s(), current_call(status), 0
    while not answer.exists() and not _ends_within(process, _TICK_S):
        call = current_call(status)
        latest, ticks = call, ticks + 1 if call == latest else 0
        if call.factor and ticks * _TICK_S > call.factor * limit_s:
            raise PredictorError(
                f"{label} was stopped, since {call.name.decode()} took over {call.factor * limit_s:g} s. "
                f"If it is only slow, set the environment variable {VARIABLE} above {limit_s:g}."
            )
    _ends_within(process, _TIME_TO_EXIT_S)  # a thread that the plug-in left running would keep it alive


def _ends_within(process: subprocess.Popen[bytes], wait_s: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(wait_s)
    return process.returncode is not None


def _open_status(folder: Path) -> mmap:
    with (folder / _STATUS).open("r+b") as file:
        return mmap(file.fileno(), STATUS_BYTES)


def _serve(folder: Path, parent_id: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends this process
    end_with(parent_id)
    report_calls_to(_open_status(folder))
    work, arguments = pickle.loads((folder / _TASK).read_bytes())
    gc.freeze()  # or each collection, as at the exit, walks all of numba
    answer: tuple[object, Exception | None]
    try:
        answer = work(*arguments), None
    except (PredictorError, InputError, CrashError, OSError) as error:
        answer = None, error
    sys.stdout.flush()
    (draft := folder / "draft").write_bytes(pickle.dumps(answer))
    draft.rename(folder / _RESULT)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), int(sys.argv[2]))
