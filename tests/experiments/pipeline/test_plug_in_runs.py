from dataclasses import replace
from textwrap import dedent

import pytest

from experiments import sweep
from experiments.pipeline.forecasting import forecast
from experiments.pipeline.pinning import pin
from experiments.pipeline.study import DriverTrips, Study
from experiments.scoring.observed import ObservedTrip
from experiments.sweep.packing import Packer
from experiments.sweep.sweep_file import read_sweep
from experiments.workers import InProcess, Workers
from predictors.harness.checking.village import PLACES, household
from predictors.harness.registry import Spec, SpecError
from predictors.harness.running import PredictorError, same_forecasts
from scenarios.errors import InputError
from scenarios.runtime import cache
from tests.support import PLUGINS
from tests.support.shortcuts import in_one_process
from tests.support.small_sweep import REPLAY_HEAD, lay_out, sweep_file

MINE = """
import os, pathlib

from predictors.contract import Dependencies, Forecast
from predictors.methods.main_road import MainRoad

WEIGHTS = pathlib.Path(__file__).parent / "data/weights"
SHARE = float(os.environ.get("MINE_SHARE", 1))


class Undeclared(MainRoad):
    def forecast(self, model, state, now):
        share = SHARE * float(max(WEIGHTS.iterdir()).read_text())
        forecast = super().forecast(model, state, now)
        return Forecast(forecast.paths, [weight * share for weight in forecast.weights])


class Declared(Undeclared):
    def depends_on(self):
        return Dependencies(files=[WEIGHTS], values=[SHARE])


class Heir(Declared):
    pass
"""


@pytest.fixture(scope="module")
def study(town):
    """Three drivers who leave one home for different places."""
    drivers = {}
    for number, name in enumerate(("ann", "bob", "cy")):
        places = (PLACES[0], *(PLACES[1:] * 2)[number : number + 3])
        own = household(town.roads, name, 3, places)
        folder = cache.entry("households", cache.digest(name))
        cache.store(folder, lambda own=own: [ObservedTrip(trip, match, ()) for trip, match in own])
        drivers[name] = DriverTrips(name, folder, own[-3][0].start_s, own[-3][0].start_s)
    return Study("households", town, drivers, tuple(drivers), 0)


def write_mine(folder):
    (folder / "data/weights").mkdir(parents=True)
    (folder / "data/weights/1.txt").write_text("1")
    (folder / "mine.py").write_text(MINE)
    return folder / "mine.py"


def run(study, name):
    return forecast(study, Spec.parse(name), InProcess())


def best_chance(forecasts):
    return max(log.weights.max(initial=0) for log in forecasts.of("ann").logs)


def test_an_undeclared_variable_and_file_are_read_anew(study, tmp_path, monkeypatch):
    name = f"{write_mine(tmp_path)}:Undeclared"
    with in_one_process():
        first = best_chance(run(study, name))
    monkeypatch.setenv("MINE_SHARE", "0.5")
    (tmp_path / "data/weights/2.txt").write_text("0.5")
    assert first == 4 * best_chance(run(study, name)) > 0


def test_another_variable_or_a_newer_file_gives_new_forecasts(study, tmp_path, monkeypatch):
    name = f"{write_mine(tmp_path)}:Declared"
    with in_one_process():
        first = best_chance(run(study, name))
    monkeypatch.setenv("MINE_SHARE", "0.5")
    second = best_chance(run(study, name))
    (tmp_path / "data/weights/2.txt").write_text("0.5")
    assert first == 2 * second == 4 * best_chance(run(study, name)) > 0


def test_declared_forecasts_are_reused_under_any_label_until_the_source_changes(study, tmp_path):
    file = write_mine(tmp_path)
    with in_one_process():
        first = run(study, f"{file}:Declared")
    assert run(study, f"other={file}:Declared").folders == first.folders
    file.write_text(MINE.replace('SHARE", 1', 'SHARE", 0'))
    assert best_chance(run(study, f"{file}:Declared")) == 0


@in_one_process()
def test_a_declaration_is_not_inherited(tmp_path):
    spec = Spec.parse(f"{write_mine(tmp_path)}:Heir")
    assert pin(spec).version != pin(spec).version


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ("['a.txt']", "must return Dependencies"),
        ("Dependencies(files=['gone.txt'])", "Cannot read gone.txt"),
        ("Dependencies(values=[object()])", "cannot spell out"),
    ],
)
@in_one_process()
def test_a_bad_declaration_is_named(tmp_path, declared, message):
    (file := write_mine(tmp_path)).write_text(MINE.replace("Dependencies(files=[WEIGHTS], values=[SHARE])", declared))
    with pytest.raises(SpecError, match=message):
        pin(Spec.parse(f"{file}:Declared"))


def test_a_dependency_that_changes_during_the_run_fails_it(study, tmp_path):
    spec = pin(Spec.parse(f"{write_mine(tmp_path)}:Declared"))
    (tmp_path / "data/weights/2.txt").write_text("0.5")
    with pytest.raises(PredictorError, match=r"Declared failed.*changed while it ran"):
        forecast(study, spec, InProcess())


@pytest.mark.parametrize("kind", ["RemembersInClass", "ChangesFleet", "KeepsFleetInClass"])
def test_state_that_passes_between_drivers_fails_the_run(study, kind):
    with pytest.raises(PredictorError, match=f"{kind} gave driver .* other forecasts"):
        run(study, f"{PLUGINS}:{kind}")


def test_the_fleet_is_fitted_once_for_all_batches_and_once_for_the_repeat(study, tmp_path, monkeypatch):
    text = """
        from predictors.methods.main_road import MainRoad

        class NotesFits(MainRoad):
            def fit_fleet(self, roads, trips):
                with open(__file__ + ".fits", "a") as notes:
                    notes.write("x")
                return len(trips)
    """
    (tmp_path / "notes.py").write_text(dedent(text))
    monkeypatch.setattr("experiments.pipeline.forecasting._DRIVERS_PER_BATCH", 2)
    alike = {
        name: replace(own, fleet_until_s=study.drivers["ann"].fleet_until_s) for name, own in study.drivers.items()
    }
    run(replace(study, drivers=alike), f"{tmp_path}/notes.py:NotesFits")
    assert (tmp_path / "notes.py.fits").read_text() == "xx"


def test_a_fleet_model_need_not_pickle_and_workers_change_no_forecast(study):
    spec = Spec.parse(f"{PLUGINS}:LockedFleet")
    with Workers(2) as workers:
        one, two = forecast(study, spec, InProcess()), forecast(study, spec, workers)
    assert one.key != two.key
    assert best_chance(one) > 0
    assert all(same_forecasts(one.of(name).logs, two.of(name).logs) for name in study.tested)


@pytest.mark.parametrize("call", ["__init__", "fit_fleet", "fit", "forecast"])
def test_a_call_that_loops_is_stopped_and_named(study, tmp_path, monkeypatch, call):
    text = f"""
        from predictors.contract import Forecast, Predictor

        class Loops(Predictor):
            fit = lambda *_: None
            forecast = lambda *_: Forecast()

            def {call}(*_):
                sum(range(10**18))  # holds the interpreter's lock, as compiled code does
    """
    (tmp_path / "loops.py").write_text(dedent(text))
    monkeypatch.setenv("QUEUECAST_CALL_LIMIT_S", "0.2" if call == "fit_fleet" else "2")
    spec = Spec.parse(f"{tmp_path}/loops.py:Loops")
    with pytest.raises(PredictorError, match=rf"Loops was stopped, since {call}\(\) took over"):
        forecast(study, spec, InProcess())


def test_a_sweeps_cell_is_reused_only_while_what_is_declared_stays(tmp_path, monkeypatch):
    write_mine(folder := lay_out(tmp_path))

    file = sweep_file(folder, "files = ['data']", REPLAY_HEAD.replace("markov", "mine.py:Declared"))

    first = sweep.run(file, workers=1)
    assert sweep.run(file, workers=1).run["reused_cells"]
    monkeypatch.setenv("MINE_SHARE", "0")
    assert first.sweep["correct"].item() > sweep.run(file, workers=1).sweep["correct"].item() == 0


def test_a_sweeps_cell_is_never_reused_if_nothing_is_declared(tmp_path):
    write_mine(folder := lay_out(tmp_path))
    swept = read_sweep(sweep_file(folder, "files = ['data']", REPLAY_HEAD.replace("markov", "mine.py:Undeclared")))
    assert len({Packer(swept).job(swept.cells[0]).key for _ in range(2)}) == 2


def test_a_sweep_says_how_to_bring_data_that_was_not_copied(tmp_path):
    write_mine(folder := lay_out(tmp_path))
    with pytest.raises(InputError, match="under `files`"):
        sweep.run(sweep_file(folder, "", REPLAY_HEAD.replace("markov", "mine.py:Declared")))
    results = sweep.run(sweep_file(folder, "", REPLAY_HEAD.replace("markov", "mine.py:Undeclared")), workers=1)
    assert "under `files`" in "".join(results.failures.values())
