import os
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.jobs.request import Request
from experiments.jobs.simulation import simulate
from experiments.output.csv_files import read_csv
from experiments.output.results import read_results
from experiments.report.effects_section import HEADLINES
from experiments.sweep import parcels, run
from experiments.sweep.local import do_locally
from experiments.sweep.packing import Packer
from experiments.sweep.sweep_file import read_sweep
from experiments.workers import InProcess
from scenarios.errors import InputError
from tests.support import ROOT
from tests.support.shortcuts import cells_in_this_process, with_blank_figures
from tests.support.small_sweep import (
    FROZEN,
    HEAD,
    assert_same_tables,
    caught_in,
    has_ended,
    lay_out,
    sweep_file,
    wait_for,
)

PLAIN = 'scenario = "scenarios/loop.toml"\npredictors = ["main_road"]\n'


@pytest.fixture
def study(tmp_path):
    return lay_out(tmp_path)


def start(file, out, **environment):
    command = [sys.executable, "-m", "experiments.sweep", file, "--workers", "1", "--out", out]
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, cwd=ROOT, env=os.environ | environment, text=True, **pipes)


def test_cells_equal_single_runs_under_the_frozen_rules(study):
    results = run(sweep_file(study, FROZEN), workers=2, out=(out := study / "out"))
    table = results.sweep
    assert table[["gnss.profile", "predictor", "status"]].to_numpy().tolist() == [
        [profile, predictor, "ok"] for profile in ("perfect", "canyon") for predictor in ("main_road", "mine")
    ]
    tuned = read_results(out / "cells/tuning").rules.query("half == 'both' and lead_s == 60")
    assert table["horizon_s"].tolist() == 2 * tuned["horizon_s"].tolist()
    assert table["threshold"].tolist() == 2 * tuned["threshold"].tolist()

    settings = {"gnss.profile": "canyon", "warning.carry_from": out / "cells/tuning"}
    single = simulate(Request(study / "scenarios/loop.toml", None, ["main_road"], settings), InProcess(), None)
    assert single.scores["correct"].item() > 0
    assert table.loc[2, single.scores.columns].tolist() == pytest.approx(single.scores.iloc[0].tolist(), nan_ok=True)
    pd.testing.assert_frame_equal(read_csv(out / "sweep.csv"), table, check_dtype=False)
    pd.testing.assert_frame_equal(read_csv(out / "paired.csv"), results.paired, check_dtype=False)
    assert results.paired["ratio"].tolist() == pytest.approx(results.comparisons["ratio"].tolist(), nan_ok=True)
    assert (out / "cells/tuning/report.html").exists()
    assert "frozen from cell tuning" in (out / "report.html").read_text()

    again = run(study / "sweep.toml")
    assert len(again.run["reused_cells"]) == 3
    assert_same_tables(again, results)


def test_a_killed_sweep_resumes_and_a_changed_plug_in_does_not(study, tmp_path, monkeypatch):
    (tmp_path / "other/parts").mkdir(parents=True)
    (tmp_path / "other/parts/choice.py").write_text("IS_SILENT = False")
    monkeypatch.syspath_prepend(tmp_path / "other")  # as loading another plug-in leaves it
    file = sweep_file(study, "[grid]\ngnss.sigma_m = [1]")
    first = run(file, workers=1).sweep
    assert first["correct"].min() > 0

    (tmp_path / "set").touch()
    with start(sweep_file(study, "[grid]\ngnss.sigma_m = [1, 2]"), study / "out", SWEEP_TEST_TRAP=tmp_path) as sweep:
        cell = caught_in(tmp_path)
        sweep.kill()
    wait_for(lambda: has_ended(cell))
    resumed = run(file, workers=1)
    assert resumed.run["reused_cells"] == ["cell 1 (gnss.sigma_m=1, seed=0)"]
    assert resumed.sweep["status"].tolist() == ["ok"] * 4

    (tmp_path / "plug_in/parts/choice.py").write_text("IS_SILENT = True")
    silenced = run(sweep_file(study, "[grid]\ngnss.sigma_m = [1]"), workers=1).sweep
    assert silenced["correct"].tolist() == [first["correct"][0], 0]


def test_the_sweep_goes_on_past_failures_and_names_them(study):
    (study / "frail.py").write_text(
        "import os\nfrom predictors.methods.main_road import MainRoad\n"
        "class Frail(MainRoad):\n"
        "    def fit_fleet(self, roads, trips):\n"
        "        if not trips: raise ValueError('no past')\n"
        "        if trips[-1].departure.day > 7: os.kill(os.getppid(), 9)\n"
        "        os._exit(9)\n"
    )
    head = PLAIN.replace('"main_road"', '"frail.py:Frail", "main_road"')
    file = sweep_file(study, "[grid]\ndays = [{history = 1}, {history = 0, test = 5}, {start = 2025-04-14}]", head)
    with start(file, out := study / "out") as sweep:
        _, errors = sweep.communicate()
    assert sweep.returncode == 1
    assert "error: cell 1 (days={history = 1}, seed=0): Frail crashed" in errors
    assert "Its process ended with status" in errors
    assert "ValueError: no past" in errors
    table = read_csv(out / "sweep.csv")
    assert table["status"].tolist() == ["failed", "ok", "failed", "ok", "failed", "failed"]
    assert table["errors_per_jam_met"].notna().tolist() == [False, True, False, True, False, False]
    assert "3 of 3 cells failed" in (out / "report.html").read_text()


@cells_in_this_process()
@with_blank_figures()
def test_effects_of_a_closed_loop_are_in_the_table_and_the_curves(study):
    file = sweep_file(
        study, "closed_loop = true\n[grid]\nclosed_loop.equipped_share = [0.5]\nclosed_loop.incidents = [1]", PLAIN
    )
    results = run(file, workers=1, out=study / "out")
    effects = read_results(study / "out/cells/1").effects.set_index("effect")
    assert results.sweep["status"].item() == "ok"
    share = effects.at["equipped_share_near_jams", "value"]
    assert results.sweep["equipped_share_near_jams"].item() == pytest.approx(share) == pytest.approx(0.5, abs=0.15)
    curves = results.curves.set_index("measure")
    assert curves.loc["warnings", ["value", "low", "high"]].tolist() == pytest.approx(
        effects.loc["warnings", ["value", "low", "high"]].tolist(), nan_ok=True
    )
    assert all(heading in (study / "out/report.html").read_text() for heading, _ in HEADLINES.values())


def test_other_code_or_a_file_that_changes_midway_gives_no_result(study):
    sweep = read_sweep(sweep_file(study, "", HEAD))
    packer = Packer(sweep)
    job = replace(packer.job(sweep.cells[0]), code="other")
    ((_, answer),) = do_locally(1, [job], packer.parcels)
    assert not answer.files
    assert "not the code that began the sweep" in answer.failure
    (study / "scenarios/lorry.rou.xml").write_text("<routes/>")
    with pytest.raises(InputError, match=r"lorry\.rou\.xml changed during the sweep"):
        list(do_locally(1, [job], packer.parcels))


@given(st.lists(st.binary(max_size=20), max_size=4))
def test_a_parcel_arrives_whole_in_bounded_batches(tmp_path_factory, contents):
    here, there = tmp_path_factory.mktemp("here"), tmp_path_factory.mktemp("there")
    for number, content in enumerate(contents):
        (here / str(number)).write_bytes(content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parcels, "_BATCH_BYTES", 4)
        for batch in parcels.Parcel.of(here, here.iterdir).batches():
            assert sum(len(piece.content) for piece in batch) < 8
            parcels.write_pieces(there, batch)
    assert [file.read_bytes() for file in sorted(there.iterdir())] == contents
