import shutil

import pytest

from experiments.sweep import packing, run
from experiments.sweep.packing import Packer
from experiments.sweep.sweep_file import read_sweep
from scenarios.errors import InputError
from tests.support import ROOT
from tests.support.shortcuts import in_one_process
from tests.support.small_maps import grid_map
from tests.support.small_sweep import HEAD, REPLAY_HEAD, lay_out, sweep_file


@pytest.fixture
def study(tmp_path):
    return lay_out(tmp_path)


def test_the_grid_is_every_combination_with_the_seed_changing_fastest(study):
    text = (
        'seeds = [4, 2]\n[set.feed]\ndelay_s = 3\n[grid]\n"gnss.profile" = ["urban"]\nDays = [{test = 1}, {test = 3}]'
    )
    sweep = read_sweep(sweep_file(study, text))
    assert sweep.axes == ["gnss.profile", "days"]
    assert [(cell.scenario.days.test, cell.scenario.seed) for cell in sweep.cells] == [(1, 4), (1, 2), (3, 4), (3, 2)]
    assert {(cell.scenario.feed.delay_s, cell.scenario.days.history) for cell in sweep.cells} == {(3, 1)}


def test_paths_are_relative_to_the_sweep_file(study):
    sweep = read_sweep(sweep_file(study, "[grid]\nmap.osm = ['maps\\map.osm', 'b.osm']"))
    assert [cell.scenario.map.osm for cell in sweep.cells] == [study / "maps/map.osm", study / "b.osm"]


def test_scenarios_can_be_an_axis(study):
    sweep = read_sweep(sweep_file(study, "[grid]\nscenario = ['demo', 'scenarios/loop.toml']", head=""))
    assert [cell.scenario.name for cell in sweep.cells] == ["demo", "loop"]


def test_frozen_rules_are_tuned_on_a_seed_that_is_not_scored(study):
    text = "seeds = [0, 5]\n[grid]\nfeed.delay_s = [0, 60]\n[freeze]\nfeed.delay_s = 20\n"
    tuning = read_sweep(sweep_file(study, text)).tuning.scenario
    assert (tuning.seed, tuning.feed.delay_s) == (6, 20)
    assert read_sweep(sweep_file(study, f"{text}seed = 5")).tuning.scenario.seed == 5


@pytest.mark.parametrize(
    ("head", "text", "message"),
    [
        (HEAD, "seedz = [1]", "no key seedz. Did you mean 'seeds'"),
        (HEAD, "seeds = 3", "seeds = 3 should be a list"),
        (HEAD, "seeds = [1]\n[grid]\nseed = [2]", "seed is given twice"),
        (HEAD, "[grid]\njams.severty = [0.5]", "no key jams.severty. Did you mean 'severity'"),
        (HEAD, "[grid]\njams.severity = [0.5, 0.9, 7]", "jams.severity = 7 should be less than or equal to 1"),
        (HEAD, "[grid]\njams.severity = 0.5", "needs a list of values"),
        (HEAD, "[grid]\njams.severity = []", "needs a list of values"),
        (HEAD, "[grid]\nwarning.lead_s = [15, 90]\nwarning.horizon_s = [100, 80]", "at least lead_s"),
        (HEAD, "[grid]\ndrivers.regularity = [0.5, 'typical']", "are the same"),
        (HEAD, "[grid]\ndays.test = [1]\n[set]\ndays.test = 2", "days.test is given twice"),
        (HEAD, "[grid]\ndays.test = [1]\nseeds = [1, 2]", "seeds belongs at the top"),
        (HEAD, "[set]\ndays.test = 1\ntraces = 'traces'", "traces belongs at the top"),
        (HEAD, f"seeds = {list(range(50))}\n[grid]\ndays.test = {list(range(1, 42))}", "2,050 cells.*limit is 2,000"),
        (HEAD, "[grid]\nmap.osm = ['maps/map.osm', 'none.osm']", "cell 2 .*Cannot read .*none.osm"),
        (HEAD, "[grid]\njams.placed = [[{street = 'Near'}], [{street = 'Neer'}]]\n", "cell . .*jams.placed"),
        (HEAD, "[grid]\nclosed_loop.compliance = [0, 1]", "closed_loop = true"),
        (HEAD, "[grid]\nreplay.history_share = [0.5]", "no effect on a simulation"),
        (HEAD, "[grid]\ndays.test = [1, 2]\n[freeze]", "needs the value of days.test"),
        (HEAD, "[grid]\nwarning.threshold = [0.1]\n[freeze]\nwarning.threshold = 0.1", "fixes the rules"),
        (HEAD, "[grid]\nwarning.lead_s = [15, 40]\n[freeze]\nwarning.lead_s = 60", "only for leads of 15, 60, 120"),
        (HEAD, "[set]\nclosed_loop.compliance = 1", "closed_loop = true"),
        (HEAD, "[grid]\nwarning = [{threshold = 0.1}]\n[freeze]\nwarning.threshold = 0.1", "fixes the rules"),
        (HEAD, "[set.warning]\nthreshold = 0.1\ncarry_from = 'old'", "fixes the rules"),
        (REPLAY_HEAD, "[set]\ndays.test = 1", "no effect on a replay"),
        (HEAD, "files = ['data']", "no file or folder"),
        (REPLAY_HEAD, "[grid]\ngnss.profile = ['urban']", "no effect on a replay"),
        (REPLAY_HEAD, "[grid]\nreplay.cleaning = ['default', 'defalt']", "no cleaning 'defalt'"),
        (REPLAY_HEAD, "closed_loop = true", "cannot answer a warning"),
        ("", "# to do", "is empty"),
        ("", "traces = 'traces'", "need their map"),
        ("", "predictors = ['markof']", "Did you mean 'markov'"),
        ("", "predictors = ['mine.py:Mine']", "no predictor file"),
    ],
)
def test_a_mistake_in_any_cell_is_refused_before_work(study, monkeypatch, head, text, message):
    monkeypatch.setattr("experiments.sweep.sweeping.do_locally", None)
    with pytest.raises(InputError, match=message) as refusal:
        run(sweep_file(study, text, head), out=study / "out")
    assert str(refusal.value).startswith(str(study / "sweep.toml"))
    assert not (study / "out").exists()


def test_a_key_that_only_some_cells_read_is_kept(study):
    text = "[set]\nwarning.false_per_100km = 1\njams.duration_s = 600\n[grid]\njams.per_day = [0, 2]\n"
    sweep = read_sweep(sweep_file(study, f"{text}[freeze]\njams.per_day = 0"))
    assert (sweep.tuning.scenario.warning.false_per_100km, sweep.cells[1].scenario.jams.duration_s) == (1, 600)


def first_key(file):
    sweep = read_sweep(file)
    return Packer(sweep).job(sweep.cells[0]).key


@pytest.mark.parametrize(
    ("head", "name", "old", "new"),
    [
        (HEAD, "scenarios/base.toml", "count = 10", "count = 11"),
        (HEAD, "scenarios/lorry.rou.xml", "12", "13"),
        (HEAD, "maps/map.osm", "Side", "Edge"),
        (HEAD, "weights.json", "6", "7"),
        (HEAD, "../plug_in/mine.py", "900", "901"),
        (HEAD, "../plug_in/parts/choice.py", "False", "False "),
        (f"{HEAD}files = ['traces']", "traces/ann/0.gpx", "Z<", "z<"),
        (REPLAY_HEAD, "traces/ann/0.gpx", "Z<", "z<"),
    ],
)
@in_one_process()
def test_a_changed_input_is_another_cell(study, head, name, old, new):
    before = first_key(file := sweep_file(study, "", head))
    (study / name).write_text((study / name).read_text().replace(old, new))
    assert first_key(file) != before


def test_a_plug_in_gets_its_files_by_relative_paths(study):
    (study / "models").mkdir()
    (study / "models/big.bin").write_text("1")
    (study / "mine.py").write_text(
        "from predictors.methods.main_road import MainRoad\nclass Mine(MainRoad):\n    def __init__(self, a, b): pass"
    )
    file = sweep_file(study, f"""predictors = ['{study}/mine.py:Mine(a="{study}/models", b="/")']""", head="")
    packer = Packer(read_sweep(file))
    assert packer.predictors == ['mine.py:Mine(a="models", b="/")']
    assert [set(parcel.stamps) for parcel in packer.parcels.values()] == [{"mine.py", "models/big.bin", "weights.json"}]


def test_a_trace_that_is_added_midway_is_noticed(study):
    packer = Packer(sweep := read_sweep(sweep_file(study, "", REPLAY_HEAD)))
    (study / "traces/ann/new.gpx").touch()
    with pytest.raises(InputError, match=r"new\.gpx changed during the sweep"):
        packer.parcels[packer.job(sweep.cells[0]).traces.parcel].check_unchanged()


def test_a_changed_package_of_predictors_is_another_cell(study, tmp_path, monkeypatch):
    (package := tmp_path / "site/swept").mkdir(parents=True)
    (package / "__init__.py").write_text(
        "from predictors import contract\nfrom predictors.methods.main_road import MainRoad\n"
        "class Mine(MainRoad):\n    def depends_on(self): return contract.Dependencies()"
    )
    (record := tmp_path / "site/swept-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: swept")
    (record / "entry_points.txt").write_text("[queuecast.predictors]\nswept = swept:Mine")
    monkeypatch.syspath_prepend(tmp_path / "site")
    before = first_key(file := sweep_file(study, "predictors = ['swept']", head=""))
    assert first_key(file) == before
    (package / "weights.bin").write_text("1")
    assert first_key(file) != before


@in_one_process()
def test_a_cell_stays_the_same_when_the_study_moves_or_its_grid_grows(study, tmp_path):
    head = HEAD.replace("../plug_in/", "")
    shutil.copytree(tmp_path / "plug_in", study, dirs_exist_ok=True)
    before = first_key(sweep_file(study, "[grid]\ndays.test = [1]", head))
    (study / "slurm-7.out").write_text("cell 1 finished")
    moved = study.rename(tmp_path / "moved")
    assert first_key(sweep_file(moved, "[grid]\ndays.test = [1, 2]", head)) == before


@pytest.mark.parametrize("file", sorted(ROOT.glob("examples/sweeps/*.toml")), ids=lambda file: file.stem)
def test_the_shipped_studies_are_sound(file, tmp_path, monkeypatch):
    grid_map().write(tmp_path / "map.osm")
    monkeypatch.setattr(packing, "map_file", lambda _: tmp_path / "map.osm")  # in place of a city's download
    sweep = read_sweep(file)
    packer = Packer(sweep)
    assert len({packer.job(cell).key for cell in sweep.cells}) >= 3
