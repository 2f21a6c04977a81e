import errno
import subprocess
import sys

import pytest

from experiments.workers import InProcess
from scenarios.errors import InputError
from scenarios.runtime import cache
from tests.support import ROOT


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("QUEUECAST_CACHE", str(tmp_path / "cache"))


def write_two(text, folder):
    cache.write_record(folder, text)
    cache.write_record(folder / "part", text * 2)


DAMAGE = {
    "halved": lambda file: file.write_bytes(file.read_bytes()[: file.stat().st_size // 2]),
    "zeroed": lambda file: file.write_bytes(bytes(file.stat().st_size)),
    "deleted": lambda file: file.unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("file", ["record.pickle.lz4", "part/record.pickle.lz4", cache.CHECKSUMS])
def test_a_damaged_entry_is_rebuilt(file, damage):
    (entry,) = InProcess().make("stage", write_two, ["ab"], "writing")
    DAMAGE[damage](entry / file)
    assert not cache.is_whole(entry)

    InProcess().make("stage", write_two, ["ab"], "writing")

    assert (cache.read_record(entry), cache.read_record(entry / "part")) == ("ab", "abab")


def test_a_download_without_checksums_is_kept():
    entry = cache.entry("downloads", cache.digest("town"))
    cache.write_record(entry, "old")
    assert cache.cached(entry, lambda: "new") == "old"


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(InputError, match=r"Cannot write to the cache .*QUEUECAST_CACHE"):
        InProcess().make("stage", write_two, ["ab"], "writing")


def test_a_full_disk_is_named_and_the_draft_is_removed():
    def overflow(draft):
        (draft / "large").touch()
        raise OSError(errno.ENOSPC, "write failed")

    entry = cache.entry_for("stage", write_two)
    with pytest.raises(InputError, match="No space left"):
        cache.cached_folder(entry, overflow)
    assert not list(entry.parent.rglob("large"))


def test_a_command_gives_one_line_when_a_library_finds_no_room(tmp_path):
    pytest.importorskip("resource")
    capped = "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); "
    script = f"{capped}runpy.run_module('scenarios', run_name='__main__')"
    done = subprocess.run(
        [sys.executable, "-B", "-c", script, "check", "demo", "--picture", tmp_path / "demo.png"],
        cwd=ROOT, capture_output=True, text=True, check=False,
    )  # fmt: skip
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("error: Cannot write to the cache")
    assert "Traceback" not in done.stderr
