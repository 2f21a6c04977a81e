import json

import pytest

from experiments import export, queue_warning, replay, sweep
from experiments.output.folder import check_folder, replacing
from scenarios.errors import InputError
from scenarios.runtime.manifest import MANIFEST


def write(folder, command, files):
    check_folder(folder, command)
    with replacing(folder, command) as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)


def held(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.name != MANIFEST)
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


def test_a_rerun_replaces_its_own_files_and_leaves_the_users(tmp_path):
    write(tmp_path, "replay", {"scores.csv": "1", "jams.csv": "1", "figures/a.png": "1"})
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "jams.csv").unlink()
    write(tmp_path, "replay", {"scores.csv": "2"})
    assert held(tmp_path) == {"scores.csv": "2", "notes.txt": "mine"}


@pytest.mark.parametrize("name", ["scores.csv", "figures/a.png", "effects.csv", "figures/b.png"])
def test_an_edited_file_or_one_in_the_way_is_refused_before_the_work(tmp_path, name):
    write(tmp_path, "replay", {"scores.csv": "1", "figures/a.png": "1"})
    (tmp_path / name).write_text("2")
    with pytest.raises(InputError, match=name.rpartition("/")[2]):
        check_folder(tmp_path, "replay")


def test_an_edit_made_during_the_work_is_kept(tmp_path):
    write(tmp_path, "replay", {"scores.csv": "1"})
    with pytest.raises(InputError, match="was changed"), replacing(tmp_path, "replay"):
        (tmp_path / "scores.csv").write_text("mine")
    assert held(tmp_path) == {"scores.csv": "mine"}


def test_a_failed_run_leaves_the_last(tmp_path):
    write(tmp_path, "replay", {"scores.csv": "1"})
    with pytest.raises(ZeroDivisionError), replacing(tmp_path, "replay") as draft:
        (draft / "scores.csv").write_text(str(1 / 0))
    assert held(tmp_path) == {"scores.csv": "1"}


def test_an_export_is_not_replaced_by_its_replay_or_sweep(tmp_path):
    write(traces := tmp_path / "traces", "export", {"traces.csv": "fixes"})
    (file := tmp_path / "sweep.toml").write_text('traces = "traces"\nscenario = "demo"\n')
    with pytest.raises(InputError, match="output of export"):
        replay.run(traces, "demo", out=traces)
    with pytest.raises(InputError, match="output of export"):
        sweep.run(file, out=traces)
    assert held(traces) == {"traces.csv": "fixes"}


def test_an_export_does_not_replace_results(tmp_path):
    write(tmp_path, "queue_warning", {"scores.csv": "1"})
    with pytest.raises(InputError, match="output of queue_warning"):
        export.run(tmp_path)


@pytest.mark.parametrize(("key", "name"), [("warning.carry_from", ""), ("map.network", "sumo/map.net.xml")])
def test_a_run_does_not_replace_its_input(tmp_path, key, name):
    write(tmp_path, "queue_warning", {"rules.csv": "1", "sumo/map.net.xml": "1"})
    with pytest.raises(InputError, match="is an input"):
        queue_warning.run(settings={key: tmp_path / name}, out=tmp_path)


def test_results_may_lie_below_the_traces(tmp_path):
    write(out := tmp_path / "results", "replay", {"scores.csv": "1"})
    check_folder(out, "replay", tmp_path)
    with pytest.raises(InputError, match="is an input"):
        check_folder(out, "replay", out)


def test_a_folder_without_checksums_is_never_replaced(tmp_path):
    (tmp_path / "scores.csv").write_text("perhaps edited")
    (tmp_path / MANIFEST).write_text(json.dumps(["scores.csv"]))
    with pytest.raises(InputError, match="earlier queuecast"):
        check_folder(tmp_path, "replay")


def test_studies_share_a_folder_with_anything(tmp_path):
    (tmp_path / "paper.tex").write_text("mine")
    for study, text in (("thesis", "1"), ("bilstm", "2"), ("thesis", "3")):
        write(tmp_path, f"reproduce {study}", {f"{study}.md": text})
    assert held(tmp_path) == {"paper.tex": "mine", "thesis.md": "3", "bilstm.md": "2"}
    (tmp_path / "thesis.md").write_text("edited")
    with pytest.raises(InputError, match="was changed"):
        check_folder(tmp_path, "reproduce thesis")
