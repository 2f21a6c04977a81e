import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest

from experiments.workers import InProcess
from scenarios import PACKAGES
from scenarios.area import Box
from scenarios.runtime import cache, fingerprints
from scenarios.settings.drivers import DaySettings
from scenarios.settings.maps import MapSettings
from tests.support import ROOT


@dataclass(frozen=True)
class Handle:
    value: object


def work(*arguments, **options):
    pass


def write_square(offset, number, folder):
    cache.write_record(folder, offset + number**2)


def key(*arguments):
    return cache.entry_for("stage", work, *arguments)


def test_values_that_differ_anywhere_have_different_keys():
    long, changed = np.zeros(5000), np.zeros(5000)
    changed[2500] = 1e-300
    values = [
        None, "None", 1, 1.0, True, "1", (1,), [[1], 2], [[1, 2]], range(2), range(3), {1: 2}, {2: 1}, {1, 2},
        long, changed, long.reshape(2, -1), long.view(np.int64), Handle(long), Handle(changed),
        DaySettings(), DaySettings(test=1), Box(0, 0, 1, 1), (0, 0, 1, 1), partial(work, 1), partial(work, a=1), key,
        pd.DataFrame({"a": long}), pd.DataFrame({"a": changed}), pd.DataFrame({"b": long}), pd.Series(["a", None]),
        pd.Series(["a", None], index=[1, 0]),
    ]  # fmt: skip
    assert len({key(value) for value in values}) == len(values)
    assert key(Handle(long)) == key(Handle(long.copy()))


def test_bound_arguments_count_as_given_ones_do():
    assert cache.entry_for("stage", partial(work, 1), 2) == key(1, 2) != cache.entry_for("stage", partial(work, 3), 2)
    assert cache.entry_for("stage", partial(work, a=1)) != cache.entry_for("stage", partial(work, a=2))


@pytest.mark.parametrize("hiding", [object(), lambda: 1, iter([1]), Handle(object()), DaySettings().is_weekend])
def test_what_cannot_be_spelt_out_raises(hiding):
    with pytest.raises(TypeError, match="cache key cannot"):
        key(hiding)


def test_a_file_counts_by_its_content_and_an_entry_by_its_place(tmp_path, monkeypatch):
    monkeypatch.setenv("QUEUECAST_CACHE", str(tmp_path))
    (tmp_path / "maps").mkdir()
    first, second = tmp_path / "maps/first.osm", tmp_path / "second.osm"
    first.write_text("a")
    second.write_text("a")
    assert key(MapSettings(osm=first)) == key(MapSettings(osm=second))
    first.write_text("b")
    assert key(MapSettings(osm=first)) != key(MapSettings(osm=second))

    here = key(key(1)).name
    monkeypatch.setenv("QUEUECAST_CACHE", str(tmp_path / "moved"))
    assert key(key(1)).name == here != key(key(2)).name


@pytest.mark.parametrize(
    "source",
    [
        "def work():\n    from scenarios.settings import (\n        maps,\n    )\n",
        "lazy from scenarios.settings import maps\ndef work(): ...\n",
    ],
)
def test_an_edit_of_imported_code_or_its_data_gives_another_key(source, tmp_path):
    for package in PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / package, ignore=lambda *_: ["__pycache__"])
    (tmp_path / "sim/stage.py").write_text(source)
    script = "from scenarios.runtime import cache; from sim.stage import work; print(cache.entry_for('stage', work))"

    def key_after_editing(file):
        with (tmp_path / file).open("a") as source:
            source.write("\n")
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)

    files = (
        "agents/plans.py",
        "predictors/paths.py",
        "scenarios/settings/maps.py",
        "scenarios/area.py",
        "sim/weights.npz",
    )
    unrelated, *keys = map(key_after_editing, files)
    assert unrelated == keys[0]
    assert len(set(keys)) == 4


def test_another_version_of_a_library_gives_another_key(monkeypatch):
    installed = fingerprints.code_digest.__wrapped__("sim.gnss")
    monkeypatch.setattr(fingerprints, "library_versions", lambda: {"numpy": "0.1"})
    assert fingerprints.code_digest.__wrapped__("sim.gnss") != installed


def test_workers_make_the_entry_of_each_task():
    entries = InProcess().make("squares", partial(write_square, 100), [2, 3, 2], "squaring")
    assert [cache.read_record(entry) for entry in entries] == [104, 109, 104]
    assert entries[1] == cache.entry_for("squares", write_square, 100, 3)
