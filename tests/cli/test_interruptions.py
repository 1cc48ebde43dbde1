"""Commands keep each other out of their folders, end at Ctrl-C, and report a crash."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest

POLICY = """
import os
print(os.getpid(), flush=True)
def edge(observations):
    return [0] * len(observations)
"""
LONG_STEPS = "--set vehicles=2000 --set tasks=2 --set duration_s=20000"


@pytest.fixture
def in_a_long_step(spawn, workdir):
    """A `run` that counts as brief, and the process that holds its simulator."""
    Path("telling.py").write_text(POLICY)
    line = f"run offloading --policy telling:edge {LONG_STEPS} --packets --out busy"
    command = spawn(sys.executable, "-m", "v2xgym", *line.split())
    pid = next(int(text) for text in command.stdout if text.strip().isdigit())
    while not Path("busy/.packets.csv.partial").exists():
        assert command.poll() is None, command.stdout.read()
        time.sleep(0.02)
    time.sleep(0.3)
    return command, pid


def test_a_folder_in_use_is_refused_and_ctrl_c_ends_a_long_step(in_a_long_step, v2xgym, gone):
    command, pid = in_a_long_step
    Path("s.toml").write_text('scenario = "echo"\npolicies = ["random"]')
    others = ["run echo", "validate random --scenario echo", "train echo", "demo", "sweep s.toml"]
    for other in [*others, "reproduce sidelink", "new-scenario mine"]:
        assert "in use" in v2xgym(f"{other} --out busy", 2), other
    os.killpg(command.pid, signal.SIGINT)
    assert command.wait(2) == 130
    assert gone([pid])
    v2xgym("run echo --out busy")
    assert [path.name for path in Path("busy").iterdir()] == ["results.json"]


def test_a_crash_in_a_brief_run_gets_its_message(in_a_long_step):
    command, pid = in_a_long_step
    os.kill(pid, signal.SIGSEGV)
    output = command.stdout.read()
    assert command.wait() == 1
    assert "Segmentation fault" in output
    assert "To repeat the run: v2xgym run offloading --policy telling:edge" in output


def test_a_command_that_is_killed_leaves_no_process(in_a_long_step, gone):
    command, pid = in_a_long_step
    command.kill()
    assert gone([pid], 5)
