"""Time and memory of every command, on small and large inputs: `python -m benchmarks.wide [PART ...]`.

Each job starts from an empty cache unless its line says otherwise. The machine must be idle.
"""

import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.comparison import data_folder, map_of
from benchmarks.usage import Usage, compile_kernels, empty_workspace, sized
from experiments.output.results import Results
from experiments.report.terminal import print_table
from predictors.harness.registry import BUILT_IN

_EVERY_PREDICTOR = [f"--predictor={name}" for name in BUILT_IN]
_COMMANDS = ("queue_warning", "replay", "export", "sweep", "reproduce", "validate")
_FROM_PYTHON = "from experiments.queue_warning import run\nif __name__ == '__main__':\n    run().scores\n"
_SWEEP = 'predictors = ["habit", "markov"]\ngrid.gnss.profile = ["open_sky", "urban", "canyon"]\nscenario = "demo"\n'


def _show(what: str, usage: Usage, results: Results | None = None) -> None:
    print(f"{usage}  {what}", flush=True)
    if results:
        stages = ", ".join(f"{stage} {spent_s:.0f}" for stage, spent_s in results.run["timings_s"].items())
        print(f"    {results.run['trips']['planned']:,} trips; {stages}", flush=True)


def commands() -> None:
    """On the demo town, one after another with one cache."""
    with empty_workspace(compiled=False) as workspace:
        _show("the demo, for the first time after installing", *workspace.job())
    compile_kernels()
    with empty_workspace() as workspace:
        for name, text in {"bad.toml": "[drivers]\ncuont = 3", "sweep.toml": _SWEEP, "script.py": _FROM_PYTHON}.items():
            (workspace.folder / name).write_text(text)
        helps = [f"experiments.{name} --help" for name in _COMMANDS] + ["scenarios --help", "predictors --help"]
        _show("--help, the slowest", max(workspace.python("-m", *line.split()) for line in helps))
        _show("a misspelt key", workspace.python("-m", "experiments.queue_warning", "--scenario=bad.toml", status=2))
        _show("the demo", *workspace.job())
        _show("the demo from the cache", workspace.job()[0])
        _show("the demo from the cache, in Python", workspace.python("script.py"))
        for line in (
            "scenarios list",
            "scenarios new town.toml --extends demo",
            "scenarios check town.toml",
            "scenarios cache",
            "predictors list",
            "predictors check habit",
            "experiments.queue_warning --set warning.lead_s=30 --out lead",
            "experiments.queue_warning --closed-loop --predictor habit --out loop",
            "experiments.sweep sweep.toml --out sweep",
            *(f"experiments.export --format {kind} --out {kind}" for kind in ("parquet", "csv", "gpx")),
            "experiments.replay parquet --scenario demo --out replay",
            "experiments.validate ranking out replay --out ranking",
        ):
            _show(line, workspace.python("-m", *line.split()))
    with empty_workspace() as workspace:
        (workspace.folder / "script.py").write_text(_FROM_PYTHON)
        _show("the demo, in Python", workspace.python("script.py"))


def cities() -> None:
    for scenario in ("ann_arbor", "beijing"):
        with empty_workspace() as workspace:
            for what in (scenario, f"{scenario} from the cache"):
                _show(what, *workspace.job("--scenario", scenario, "--osm", map_of(scenario)))


def maps() -> None:
    """Each whole map, with a small population."""
    for file in sorted((data_folder() / "maps").glob("*.osm*")):
        with empty_workspace() as workspace:
            _show(file.name, *workspace.job("--osm", file, *sized(30, 7, 5, 5)))


def growth() -> None:
    """Every predictor, with ten times the drivers and with ten times the days."""
    compile_kernels(*_EVERY_PREDICTOR)
    columns = {}
    for what, size in {"small": (8, 7, 7), "10 x drivers": (80, 7, 7), "10 x days": (8, 70, 70)}.items():
        with empty_workspace() as workspace:
            usage, results = workspace.job("--osm", map_of("newport"), *sized(*size, 2), *_EVERY_PREDICTOR)
        _show(what, usage, results)
        columns[what] = [f"{results.run['timings_s'][f'forecasts: {name}']:.1f}" for name in BUILT_IN]
    print_table("Seconds for each predictor", pd.DataFrame({"predictor": list(BUILT_IN)} | columns))


def traces() -> None:
    """VED at its full size, made of the vehicles at hand and copies of them under other ids."""
    with empty_workspace() as workspace:
        (folder := workspace.folder / "ved").mkdir()
        rows = sum(_doubled(file, folder) for file in (data_folder() / "ved" / "weekly").iterdir())
        job = workspace.job(folder, "--osm", map_of("ann_arbor"), "--predictor=markov", module="replay")
        _show(f"a replay of {rows:,} rows with markov", *job)


def _doubled(file: Path, folder: Path) -> int:
    week = pd.read_csv(file, engine="pyarrow")
    # An hour later, since a replay drops a trip that is an exact copy of another driver's.
    both = pd.concat([week, week.assign(VehId=week["VehId"] + 1001, DayNum=week["DayNum"] + 1 / 24)])
    pyarrow.csv.write_csv(pa.Table.from_pandas(both, preserve_index=False), folder / file.stem)
    return len(both)


def crowd() -> None:
    with empty_workspace() as workspace:
        job = workspace.job("--scenario=beijing", "--osm", map_of("beijing"), *sized(1000, 52, 4, 24))
        _show("1,000 drivers for 8 weeks in Beijing", *job)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (commands, cities, maps, growth, traces, crowd)}
    if unknown := set(sys.argv[1:]) - set(parts):
        raise SystemExit(f"There is no part {min(unknown)}. Choose from {', '.join(parts)}.")
    for name in sys.argv[1:] or parts:
        parts[name]()
