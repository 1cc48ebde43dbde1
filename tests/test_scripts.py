"""The scripts refuse a machine that cannot build, before they download anything."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("broken", "advice"), [("PYTHON", "Python 3.11 or later"), ("CXX", "a C++20 compiler")]
)
def test_a_missing_tool_is_named_at_once(tmp_path, broken, advice):
    scripts = shutil.copytree(Path(__file__).parents[1] / "scripts", tmp_path / "my clone/scripts")
    environment = os.environ | {"PYTHON": sys.executable, broken: "false"}
    done = subprocess.run([scripts / "demo"], env=environment, capture_output=True, text=True)
    assert done.returncode == 2
    assert advice in done.stderr
    assert not (scripts.parent / ".venv").exists()
