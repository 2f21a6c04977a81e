import os
import subprocess
import sys

from typer.testing import CliRunner

from scenarios.__main__ import app
from scenarios.runtime import cache
from tests.support import ROOT


def test_clearing_the_cache_spares_downloads_and_what_is_not_ours(tmp_path, monkeypatch):
    monkeypatch.setenv("QUEUECAST_CACHE", str(tmp_path))
    key = cache.digest("any")
    for stage in ("runs", "downloads"):
        cache.cached_folder(cache.entry(stage, key), lambda draft: (draft / "file").write_bytes(bytes(300_000)))
    (tmp_path / "runs" / f"{key}.draft").mkdir()
    (tmp_path / "runs" / f"{key}-d000").mkdir()
    (tmp_path / "runs" / "notes.txt").write_text("mine")
    assert "0.6 MB  in" in CliRunner().invoke(app, ["cache"]).output

    assert "0.3 MB  in" in CliRunner().invoke(app, ["cache", "--clear"]).output

    assert [file.name for file in (tmp_path / "runs").iterdir()] == ["notes.txt"]
    assert (tmp_path / "downloads" / key / "file").exists()


def test_a_file_that_hides_one_of_our_packages_is_named(tmp_path):
    (tmp_path / "predictors.py").touch()
    done = subprocess.run(
        [sys.executable, "-m", "experiments.queue_warning", "--predictor", "predictors.py:Mine"], cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True, check=False,
    )  # fmt: skip
    assert done.returncode == 2
    assert "predictors.py in this folder hides" in done.stderr
