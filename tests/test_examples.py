"""Every example runs, and prints its result."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"

# `serve` as an ns3-gym program: $1 is --openGymPort=N and $2 is --simSeed=N.
STOCK_PROGRAM = [
    "sh",
    "-c",
    'exec "$0" -c "from v2xgym.cli import main; main()" serve echo --episodes 1'
    ' --connect "${1#*=}" --seed "${2#*=}"',
    sys.executable,
]


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_example(name, tmp_path):
    arguments = STOCK_PROGRAM if name == "ns3_gym_program.py" else []
    command = [sys.executable, EXAMPLES / name, *arguments]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stderr) == (0, "")
    assert re.fullmatch(r"[\w ]+: -?\d.*\n", run.stdout)
