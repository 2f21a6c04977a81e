"""How long each stage of a job takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter

from experiments.workers.progress import ProgressDisplay


@dataclass
class Timings:
    """Wall seconds by stage."""

    seconds: dict[str, float] = field(default_factory=dict)
    progress: ProgressDisplay = field(default_factory=lambda: ProgressDisplay(quiet=True))

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        began = perf_counter()
        with self.progress.stage(name):
            yield
        self.seconds[name] = round(self.seconds.get(name, 0) + perf_counter() - began, 2)
