import gzip
from pathlib import Path
from zipfile import ZipFile

import pytest

from scenarios.errors import InputError
from scenarios.runtime.manifest import MANIFEST
from scenarios.traces import files, read_traces, records
from tests.support.trace_files import assert_is_the_trip, gpx, plt, saved, table


def test_every_file_in_a_folder_is_read_or_named(tmp_path):
    for name in ("a.CSV.GZ", "b.txt", "c.csv.bz2", "d.xlsx"):
        saved(tmp_path / name, table().replace("ann", name[0]))
    saved(tmp_path / "README.txt", "Our cars")
    with ZipFile(tmp_path / "z.csv.zip", "w") as archive:
        archive.writestr("z.csv", table().replace("ann", "z"))
    traces = read_traces(tmp_path)
    assert traces.drivers == ["a", "b", "c", "z"]
    assert "skipped, as they are in no format of traces: README.txt, d.xlsx" in traces.notes
    saved(tmp_path / "e.csv.7z", "7z")
    with pytest.raises(InputError, match=r"e\.csv\.7z.*Unpack"):
        read_traces(tmp_path)


@pytest.mark.parametrize("manifest", ['["scores.csv"]', '{"replay": {"scores.csv": "0"}}'])
def test_results_beside_the_traces_are_passed_over(tmp_path, monkeypatch, manifest):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "trips.csv", table())
    saved(tmp_path / "results/run/scores.csv", "predictor,correct\n")
    saved(tmp_path / "results/run" / MANIFEST, manifest)
    assert_is_the_trip(read_traces(Path()))


def test_a_linked_folder_is_read_once(tmp_path):
    saved(tmp_path / "disk/trips.csv", table())
    (tmp_path / "all").mkdir()
    (tmp_path / "all/ann").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/back").symlink_to(tmp_path / "all")
    assert read_traces(tmp_path / "all").dropped == {}


@pytest.mark.parametrize("name", ["a.csv.gz", "a.gpx.gz", "a.plt.gz"])
def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(tmp_path, name):
    text = {"csv": table(), "gpx": gpx(), "plt": plt()}[name[2:5]]
    (tmp_path / name).write_bytes(gzip.compress(text.encode() * 50_000) * 100)
    with pytest.raises(InputError, match="unpacks to over"):
        read_traces(tmp_path / name)


def test_a_long_packed_file_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_CHUNK_BYTES", 1 << 20)
    rows = "".join(f"ann,{1.7e9 + n},53,{13 + n / 9999}\n" for n in range(100_000))
    assert len(read_traces(saved(tmp_path / "a.csv.gz", "driver,time,lat,lon\n" + rows)).lon) == 100_000


def test_a_cut_off_download_is_named(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(table().encode())[:-20])
    with pytest.raises(InputError, match=r"a\.csv\.gz cannot be read"):
        read_traces(tmp_path)


@pytest.mark.parametrize(("module", "limit"), [(records, "MAX_FIXES"), (files, "MAX_BYTES")])
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(InputError, match="limit"):
        read_traces(saved(tmp_path / "trips.csv", table()))
