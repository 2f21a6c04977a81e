"""The processes that do a job's tasks, and the display of how far they are."""

from experiments.workers.pool import InProcess, WorkerLostError, Workers

__all__ = ["InProcess", "WorkerLostError", "Workers"]
