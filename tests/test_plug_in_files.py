import json

import pytest

from experiments import plug_in_files, replay, sweep
from experiments.plug_in_files import files_around
from predictors.registry import Spec
from scenarios.manifest import MANIFEST
from tests.small_sweep import REPLAY_HEAD, lay_out, sweep_file

READS_AT_IMPORT = """
import pathlib

from predictors.contract import Forecast
from predictors.methods.main_road import MainRoad

SHARE = float(pathlib.Path({weight!r}).read_text())


class Mine(MainRoad):
    def forecast(self, model, state, now):
        forecast = super().forecast(model, state, now)
        return Forecast(forecast.paths, [weight * SHARE for weight in forecast.weights])
"""


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@pytest.fixture
def spec(tmp_path):
    write(tmp_path / "own/mine.py", "from predictors.methods.main_road import MainRoad\nclass Mine(MainRoad): pass")
    (tmp_path / "named").mkdir()
    return Spec.parse(f"{tmp_path}/own/mine.py:Mine(models='{tmp_path}/named', note='{'long' * 99}')")


@pytest.mark.parametrize("name", ["own/weights.bin", "own/data/2025/weights.bin", "named/deep/weights.bin"])
def test_a_file_under_the_plug_in_or_a_named_folder_is_part_of_the_key(spec, tmp_path, name):
    write(tmp_path / name, "1")
    before = files_around(spec)
    write(tmp_path / name, "22")
    assert files_around(spec) != before


def test_output_folders_logs_and_environments_are_not(spec, tmp_path):
    before = files_around(spec)
    for name in (f"results/a/{MANIFEST}", "results/a/sumo/cars.xml", "run.log", "env/pyvenv.cfg", ".git/index"):
        write(tmp_path / "own" / name, "1")
    assert files_around(spec) == before


def test_with_too_many_files_to_watch_nothing_is_reused(spec, monkeypatch):
    monkeypatch.setattr(plug_in_files, "MAX_FILES_AROUND", 0)
    assert files_around(spec) != files_around(spec)


@pytest.fixture
def far_weight(tmp_path):
    """The plug-in in `own` opens this file by a fixed path."""
    write(weight := tmp_path / "far/weight.txt", "1.0")
    write(tmp_path / "own/mine.py", READS_AT_IMPORT.format(weight=str(weight)))
    return weight


def test_forecasts_are_reused_until_a_file_that_was_opened_elsewhere_changes(far_weight, tmp_path):
    study = lay_out(tmp_path)

    def run():
        return replay.run(
            study / "traces", osm=study / "maps/map.osm", predictors=[f"{tmp_path}/own/mine.py:Mine"], workers=1
        )

    first, again = run(), run()
    assert first.costs.equals(again.costs)  # measured times, which no second pass would repeat
    far_weight.write_text("0")
    assert first.scores["correct"].item() > run().scores["correct"].item() == 0


def test_a_sweep_says_how_to_bring_data_that_was_not_copied(tmp_path):
    study = lay_out(tmp_path)
    write(study / "data/weight.txt", "1.0")
    write(study / "mine.py", READS_AT_IMPORT.format(weight="data/weight.txt"))
    (failure,) = sweep.run(sweep_file(study, "", REPLAY_HEAD.replace("markov", "mine.py:Mine"))).failures.values()
    assert "under `files`" in failure


def test_a_sweeps_cell_is_reused_until_such_a_file_changes(far_weight, tmp_path):
    file = sweep_file(lay_out(tmp_path), "", REPLAY_HEAD.replace("markov", "../own/mine.py:Mine"))
    first = sweep.run(file, workers=1, out=tmp_path / "out")
    reads = json.loads((tmp_path / "out/cells/1/run.json").read_text())["plug_in_reads"]
    assert str(far_weight) in dict(reads)
    assert sweep.run(file, workers=1).run["reused_cells"]
    far_weight.write_text("0")
    assert first.sweep["correct"].item() > sweep.run(file, workers=1).sweep["correct"].item() == 0
