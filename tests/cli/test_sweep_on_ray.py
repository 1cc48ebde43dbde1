"""Sweeps on a real cluster of two nodes. The driver is a process of its own, as a user's is."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

# Ray leaves the files and processes of a stopped node to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")

POLICY = """
import os, pathlib, time
import numpy as np
from helper import SCALE

ANSWER = int(pathlib.Path("data/answer.txt").read_text())

class Gated:
    # Notes its node, and waits for the gate. Those files are the test's, not the sweep's.
    def __call__(self, observations):
        if node := os.environ.get("RAY_RAYLET_PID"):
            pathlib.Path("{gates}", node).touch()
            while not pathlib.Path("{gates}", "open").exists():
                time.sleep(0.05)
        return np.arange(len(observations)) * SCALE % ANSWER
"""
SWEEP = """
scenario = "sidelink"
policies = ["gated:Gated", "runs/trained", "trained.onnx"]
seeds = 3
files = ["data"]
[settings]
trace = "parked.xml"
"""
TINY = "--learner steps=20 --learner random_steps=5 --learner width=8 --learner worlds=2"


def sweep(cluster):
    return sys.executable, "-m", "v2xgym", "sweep", "s.toml", "--json", "--ray", cluster.address


@pytest.fixture
def gates(workdir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gates")
    Path("gated.py").write_text(POLICY.format(gates=folder))
    Path("helper.py").write_text("SCALE = 2")
    Path("data").mkdir()
    Path("data/answer.txt").write_text("3")
    Path("data/.gitignore").write_text("*.txt\n")
    return folder


def test_a_file_that_the_nodes_would_lack_is_refused_before_any_trial(ray_cluster, gates):
    Path("s.toml").write_text('scenario = "sidelink"\npolicies = ["sps", "gated:Gated"]')
    done = subprocess.run(sweep(ray_cluster), capture_output=True, text=True, check=False)
    assert done.returncode == 2, done.stderr
    assert all(words in done.stderr for words in ("Ray node", "data/answer.txt", "under `files`"))
    assert not Path("runs/sweep-s/trials.jsonl").read_text()


def test_nodes_need_no_file_of_the_drivers_and_one_may_be_lost(
    ray_cluster, gates, trace, v2xgym, spawn
):
    v2xgym(f"train sidelink --set episode_steps=20 {TINY} --out runs/trained")
    v2xgym("export runs/trained trained.onnx")
    Path("s.toml").write_text(SWEEP)
    v2xgym("sweep s.toml --jobs 1 --out local")

    driver = spawn(*sweep(ray_cluster))
    deadline = time.monotonic() + 200
    while len(list(gates.iterdir())) < 2:  # until each node is in the middle of a trial
        assert driver.poll() is None, driver.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.05)
    for name in ("gated.py", "helper.py", "data", "parked.xml", "trained.onnx", "runs/trained"):
        Path(name).rename(gates / Path(name).name)
    Path("runs/sweep-s/stage").rename(gates / "stage")
    ray_cluster.remove_node(next(iter(ray_cluster.worker_nodes)), allow_graceful=False)
    (gates / "open").touch()

    output = driver.communicate(timeout=200)[0]
    assert driver.returncode == 0, output
    result = json.loads(output[output.index("{\n") :])
    assert (result["ran"], result["failed"]) == (9, 0)
    assert Path(result["table"]).read_text() == Path("local/results.csv").read_text()
    assert len(Path("runs/sweep-s/trials.jsonl").read_text().splitlines()) == 9
