"""What holds for every format: opening, limits, and files from other projects."""

import gzip
import re
from pathlib import Path

import pytest

from v2xgym.errors import SettingError, TraceError
from v2xgym.traces import load_trace

REFERENCE = Path(__file__).parents[2] / ".." / "shared" / "reference" / "traces"
needs_reference = pytest.mark.skipif(not REFERENCE.is_dir(), reason="no reference traces here")
MIB = 2**20


@pytest.mark.parametrize("name", ["missing.xml", "missing.sumocfg"])
def test_missing_file(tmp_path, name):
    with pytest.raises(TraceError, match=f"{name}: No such file"):
        load_trace(str(tmp_path / name))


def test_folder(tmp_path):
    with pytest.raises(TraceError, match="Is a directory"):
        load_trace(tmp_path)


def test_unknown_option_value():
    with pytest.raises(SettingError, match="'target', 'reached' or None"):
        load_trace("any.tcl", setdest="sumo")


def test_empty_and_foreign_files(refusal):
    assert refusal("") == "it holds no vehicle positions"
    assert "nor the start of SUMO's FCD" in refusal("Dear diary")
    assert refusal(b"PK\3\4\0\0").startswith("line 1: expected UTF-8 text")


def test_cut_gzip(refusal):
    assert "cut short or damaged" in refusal(gzip.compress(b"<fcd-export/>")[:-12])


def test_gzip_bomb(refusal):
    bomb = gzip.compress(b"<fcd-export>") + gzip.compress(b"<a/>" * MIB) * 2000
    assert "over 250 times its size" in refusal(bomb)


def test_endless_line(refusal):
    assert refusal("\n#" + "x" * MIB).startswith("line 2: expected UTF-8 text with lines under")


def test_endless_xml_token(refusal):
    assert "within 16 MiB" in refusal('<fcd-export><a b="' + "x" * 30 * MIB)


@needs_reference
def test_public_fcd():
    path = REFERENCE / "grid.fcd.xml"
    trace = load_trace(path)
    assert trace.vehicle_ids == [f"{n}.0" for n in range(10)]
    assert trace.position("7.0", 0.5) is None
    steps = path.read_text().split("<timestep ")[1:]
    assert (trace.start, trace.end, len(steps)) == (0, 199, 200)
    for t, step in enumerate(steps):
        for name, x, y in re.findall(r'id="(.*?)" x="(.*?)" y="(.*?)"', step):
            assert trace.position(name, t) == (float(x), float(y))


@needs_reference
def test_public_ns2_export():
    path = REFERENCE / "highway.ns2.tcl"
    trace = load_trace(path)
    records = re.findall(r'at (\S+) "\$node_\((\d+)\) setdest (\S+) (\S+)', path.read_text())
    assert trace.vehicle_ids == [str(n) for n in range(71)]
    assert len(trace.samples) == len(records)
    assert sum(trace.position(name, 0) is None for name in trace.vehicle_ids) == 63
    for t, name, x, y in records:
        assert trace.position(name, float(t)) == (float(x), float(y))
