import re

from experiments.workers import InProcess
from experiments.workers.progress import ProgressDisplay, Step


def go_through(display):
    display.expect(["map", "forecasts: [bold]", "report"])
    for name in ("map", "scoring", "forecasts: [bold]", "scoring", "report"):
        with display.stage(name), display.step("tasks", 4) as step:
            step.done = 4


def test_the_time_left_follows_from_the_pace_so_far():
    assert Step("driving", 40, began_s=100).words(130) == "driving 0/40"
    assert Step("driving", 40, began_s=100, done=10).words(130) == "driving 10/40, about 01:30 left in this step"


def test_a_log_gets_one_line_for_each_stage(capsys):
    go_through(ProgressDisplay())
    go_through(InProcess().progress)
    assert capsys.readouterr() == ("", "Stage 1 of 3: map\nStage 2 of 3: forecasts: [bold]\nStage 3 of 3: report\n")


def test_a_terminal_shows_the_stage_and_is_left_clean(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    go_through(ProgressDisplay())
    written = capsys.readouterr().err
    assert re.search(r"Stage 2 of 3: scoring \(\d\d:\d\d so far\)", written)
    assert written.count("\n") == written.count("\x1b[1A\x1b[2K")  # each line is gone back to and erased
