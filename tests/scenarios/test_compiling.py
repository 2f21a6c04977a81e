import shutil
import subprocess
import sys

from tests.support import ROOT

HEAD = "from scenarios.runtime.compiling import compiled\n"


def test_machine_code_is_not_reused_after_a_change_in_a_function_of_another_file(tmp_path):
    package = shutil.copytree(ROOT / "scenarios", tmp_path / "scenarios", ignore=lambda *_: ["__pycache__"])
    (package / "outer.py").write_text(
        HEAD + "from scenarios.inner import one\n@compiled()\ndef two(): return 2 * one()"
    )
    printed = []
    for value in (1, 21):
        (package / "inner.py").write_text(HEAD + f"@compiled()\ndef one(): return {value}")
        command = [sys.executable, "-c", "from scenarios.outer import two; print(two())"]
        printed.append(subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout)
    assert printed == ["2\n", "42\n"]
