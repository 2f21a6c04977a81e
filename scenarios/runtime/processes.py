"""Ending child processes, so that none outlives its command."""

import os
import threading
import time
from contextlib import suppress

import psutil


def kill_with_children(process_id: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(process_id)
        if process_id != os.getpid():
            process.suspend()  # or TraCI would answer the death of a SUMO that is still starting with a new one
        for member in (*process.children(recursive=True), process):
            with suppress(psutil.NoSuchProcess):
                member.kill()


def end_with(parent_id: int) -> None:
    """End this process and its children when that one ends, however it ends."""

    def follow() -> None:
        # Polled, since on Windows a thread that waits on a pipe blocks the loading of SciPy's libraries.
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        kill_with_children(os.getpid())

    threading.Thread(target=follow, daemon=True).start()
