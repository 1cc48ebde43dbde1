"""Against what SUMO really writes."""

import importlib.util
import math
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from v2xgym.errors import TraceError
from v2xgym.traces import load_trace

FILES = {
    "town.nod.xml": """<nodes>
        <node id="a" x="13.400" y="52.500"/><node id="b" x="13.403" y="52.501"/>
        <node id="c" x="13.406" y="52.500"/><node id="d" x="13.409" y="52.500"/>
    </nodes>""",
    "town.edg.xml": """<edges>
        <edge id="ab" from="a" to="b" sidewalkWidth="2"/><edge id="bc" from="b" to="c"/>
        <edge id="cd" from="c" to="d"/>
    </edges>""",
    "town.rou.xml": """<routes>
        <person id="walker" depart="0"><walk edges="ab"/></person>
        <vehicle id="jumper" depart="1"><route edges="ab bc cd"/>
            <stop lane="ab_1" endPos="100" duration="1" jump="10"/></vehicle>
        <vehicle id="parker" depart="5"><route edges="ab bc"/>
            <stop edge="bc" endPos="50" duration="5" parking="true"/></vehicle>
    </routes>""",
    "town.add.xml": """<additional>
        <inductionLoop id="loop" lane="bc_0" pos="5" file="loop.xml"/>
    </additional>""",
    "town.sumocfg": """<configuration>
        <net-file value="town.net.xml"/><route-files value="town.rou.xml"/>
        <additional-files value="town.add.xml"/><end value="60"/>
        <tripinfo-output value="trips.xml"/><log value="run.log"/>
        <fcd-output value="own.xml"/>
    </configuration>""",
}


@pytest.fixture(scope="module")
def home():
    spec = importlib.util.find_spec("sumo")
    if spec is None or spec.origin is None:
        pytest.skip("the sumo extra is not installed")
    return Path(spec.origin).parent


@pytest.fixture(scope="module")
def town(home, tmp_path_factory):
    """A folder with a small scenario, and SUMO's FCD for it in own.xml."""
    folder = tmp_path_factory.mktemp("a town")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    network = "-n town.nod.xml -e town.edg.xml --proj.utm -o town.net.xml"
    run(home, folder, home / "bin" / "netconvert", *network.split())
    run(home, folder, home / "bin" / "sumo", "-c", "town.sumocfg")
    return folder


def run(home, folder, *command):
    environment = {"SUMO_HOME": str(home), "PROJ_LIB": str(home / "data" / "proj")}
    subprocess.run(command, cwd=folder, env=environment, check=True, timeout=60)


def simulate(home, town, name, *options):
    run(home, town, home / "bin" / "sumo", "-c", "town.sumocfg", "--fcd-output", name, *options)
    return load_trace(town / name)


def assert_same(trace, town):
    own = load_trace(town / "own.xml")
    assert trace.vehicle_ids == own.vehicle_ids
    np.testing.assert_allclose(trace.samples, own.samples, rtol=0, atol=0.0051)


def test_xml_holds_the_vehicles_and_their_absence(town):
    trace = load_trace(town / "own.xml")
    assert trace.vehicle_ids == ["jumper", "parker"]
    assert np.isnan(trace.samples[:, 2]).sum() == 1
    for step in ElementTree.parse(town / "own.xml").getroot():
        places = {v.get("id"): (float(v.get("x")), float(v.get("y"))) for v in step}
        for name in trace.vehicle_ids:
            assert trace.position(name, float(step.get("time"))) == places.get(name)


@pytest.mark.parametrize(
    "arguments",
    [
        "f.xml.gz --human-readable-time",
        "f.csv",
        "f.csv.gz --output.column-header plain --output.column-separator ,",
        "f.parquet",
    ],
)
def test_other_outputs_agree_with_xml(home, town, arguments):
    if "parquet" in arguments:
        pytest.importorskip("pyarrow", reason="the parquet extra is not installed")
    assert_same(simulate(home, town, *arguments.split()), town)


@pytest.mark.parametrize("name", ["geo.xml", "geo.csv"])
def test_degrees_give_the_distances_of_the_network(home, town, name):
    projected = simulate(home, town, name, "--fcd-output.geo", "--precision.geo", "9")
    lengths = [
        math.dist(trace.position("parker", 10), trace.position("parker", 25))
        for trace in (projected, load_trace(town / "own.xml"))
    ]
    # The network is in UTM, whose metres are 0.025 % short here.
    assert lengths[0] == pytest.approx(lengths[1] / 0.99975, abs=0.015)


def test_ns2_export_agrees_with_its_fcd(home, town):
    export = "--fcd-input own.xml --ns2mobility-output f.tcl --orig-ids --ignore-gaps"
    run(home, town, sys.executable, home / "tools" / "traceExporter.py", *export.split())
    assert_same(load_trace(town / "f.tcl"), town)


def test_configuration_runs_and_leaves_no_files(town, tmp_path):
    for name in [*FILES, "town.net.xml"]:
        shutil.copy(town / name, tmp_path)
    before = set(tmp_path.iterdir())
    assert_same(load_trace(tmp_path / "town.sumocfg"), town)
    assert set(tmp_path.iterdir()) == before


def test_sumo_errors_are_passed_on(home, refusal):
    config = '<configuration><net-file value="lost.net.xml"/></configuration>'
    assert "lost.net.xml" in refusal(config, "bad.sumocfg")


def test_the_wait_is_bounded(town):
    (town / "long.sumocfg").write_text(FILES["town.sumocfg"].replace('"60"', '"1e12"'))
    with pytest.raises(TraceError, match=r"did not finish in 0\.2 s"):
        load_trace(town / "long.sumocfg", sumo_timeout_s=0.2)


def test_sumo_ends_with_the_process_that_loads_its_trace(town, spawn, gone, tmp_path):
    (town / "endless.sumocfg").write_text(FILES["town.sumocfg"].replace('"60"', '"1e12"'))
    program = "import v2xgym; v2xgym.load_trace('endless.sumocfg')"
    loader = spawn(sys.executable, "-c", program, cwd=town, env=os.environ | {"TMPDIR": tmp_path})
    while not list(tmp_path.glob("*/v2xgym-trace*")):
        assert loader.poll() is None, loader.stdout.read()
        time.sleep(0.02)
    children = Path(f"/proc/{loader.pid}/task/{loader.pid}/children").read_text().split()
    loader.kill()
    assert gone(children, 60)


def test_without_sumo(refusal, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "sumo", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "pip install 'eclipse-sumo==1.28.*'" in refusal("<configuration/>", "town.sumocfg")
