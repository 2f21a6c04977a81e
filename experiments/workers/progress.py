"""The one live display of a job: its stage, the step within that, and the time left."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text


@dataclass
class Step:
    """Tasks of one kind."""

    title: str
    total: int
    began_s: float
    done: int = 0

    def words(self, now_s: float) -> str:
        count = f"{self.title} {self.done:,}/{self.total:,}"
        if not self.done:
            return count
        left_s = (now_s - self.began_s) * (self.total - self.done) / self.done
        return f"{count}, about {_clock(left_s)} left in this step"


class ProgressDisplay:
    """On a terminal it redraws itself and leaves nothing behind. A log gets a line for each expected stage."""

    def __init__(self, *, quiet: bool = False) -> None:
        self._console = Console(stderr=True, quiet=quiet, highlight=False)
        self._began_s = monotonic()
        self._expected: list[str] = []
        self._number = 0
        self._stage = ""
        self._step: Step | None = None
        self._is_shown = False

    def expect(self, stages: Iterable[str]) -> None:
        """The stages to count, in order. Any other is shown as part of the one before it."""
        self._expected, self._number = list(stages), 0

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        is_next = name in self._expected[self._number :]
        if is_next:
            self._number = self._expected.index(name) + 1
        self._stage = f"Stage {self._number} of {len(self._expected)}: {name}" if self._number else name
        if is_next and not self._console.is_interactive:
            self._console.print(Text(self._stage), soft_wrap=True)
        with self._shown():
            yield
        self._stage = ""

    @contextmanager
    def step(self, title: str, total: int) -> Iterator[Step]:
        self._step = Step(title, total, monotonic())
        try:
            with self._shown():
                yield self._step
        finally:
            self._step = None

    @contextmanager
    def _shown(self) -> Iterator[None]:
        if self._is_shown or not self._console.is_interactive:
            yield
            return
        self._is_shown = True
        try:
            with Live(console=self._console, get_renderable=self._draw, transient=True, redirect_stdout=False):
                yield
        finally:
            self._is_shown = False

    def _draw(self) -> Group:
        now_s, step, line = monotonic(), self._step, Table.grid(padding=(0, 1))
        if step:
            line.add_row(ProgressBar(step.total, step.done, width=12), Text(step.words(now_s)))
        return Group(Text(f"{self._stage} ({_clock(now_s - self._began_s)} so far)".lstrip()), line)


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")
