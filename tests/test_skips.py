import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("ci", "outcome"), [("", "2 skipped"), ("true", "1 failed, 1 error")])
def test_a_skip_gives_its_reason_and_fails_under_ci(tmp_path, ci, outcome):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "test_one.py").write_text("import pytest\ndef test_it(): pytest.skip('no browser')")
    (tmp_path / "test_module.py").write_text("import pytest\npytest.skip('no font', allow_module_level=True)")
    command = [sys.executable, "-m", "pytest", "-rs", "--continue-on-collection-errors"]
    environment = os.environ | {"CI": ci, "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    assert outcome in printed and "no browser" in printed and "no font" in printed
