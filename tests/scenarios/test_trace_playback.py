"""Traces as the simulator plays them."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import v2xgym

SAMPLES = Path(__file__).parents[3] / "shared/reference/traces"


def check_playback(play, trace, scenario="sidelink", **options):
    _, steps = play(scenario, trace=trace, measurements=["position", "presence", "time"], **options)
    for *_, info in steps:
        time = round(trace.start + float(info["time"]), 6)
        for index, name in enumerate(trace.vehicle_ids):
            expected = trace.position(name, time)
            last = trace.samples[trace.samples[:, 0] == index][-1, 1]
            assert info["presence"][index] == (1 if expected else 2 if time > last else 0)
            assert info["position"][index] == pytest.approx(expected or (0, 0), abs=0.001)
    return steps


@st.composite
def traces(draw):
    """Late starts, early ends, jumps and gaps, far from the origin."""
    rows = []
    for vehicle in range(draw(st.integers(1, 4))):
        times = sorted(draw(st.lists(st.integers(0, 60), min_size=1, max_size=6)))
        for before, time in itertools.pairwise([None, *times]):
            if before is not None and before < time and draw(st.booleans()):
                rows.append([vehicle, 100 + (before + time) / 40, np.nan, np.nan])
            x, y = draw(st.floats(-900, 900)), draw(st.floats(-900, 900))
            rows.append([vehicle, round(100 + time / 20, 6), 691_000 + x, 5_334_000 + y])
    return v2xgym.Trace(Path("made"), [f"v{i}" for i in range(vehicle + 1)], np.array(rows))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(trace=traces(), phy=st.sampled_from(["ideal", "fast", "full"]), sps=st.booleans())
def test_the_simulator_puts_vehicles_where_the_trace_does(play, trace, phy, sps):
    steps = check_playback(play, trace, preset="highway", phy=phy, sps_share=int(sps))
    assert len(steps) - 1 == max(1, int((trace.end - trace.start) * 10 + 1e-6))
    for _, observation, _, info in steps:
        assert not observation[info["presence"] != 1].any()


@settings(max_examples=10, derandomize=True, deadline=None)
@given(trace=traces())
def test_channel_allocation_follows_a_trace_too(play, trace):
    check_playback(play, trace, "channel-allocation", episode_steps=600)


@pytest.mark.skipif(not SAMPLES.exists(), reason="no public sample traces here")
@pytest.mark.parametrize("name", ["grid.fcd.xml", "highway.ns2.tcl"])
def test_public_traces_play(play, name):
    trace = v2xgym.load_trace(SAMPLES / name)
    steps = check_playback(play, trace, preset="highway", sps_share=1, episode_steps=70)
    assert steps[-1][3]["metrics"]["prr"] > 0.9


@pytest.mark.parametrize("phy", ["ideal", "fast", "full"])
def test_an_absent_vehicle_neither_sends_nor_hears(phy, closing):
    rows = [[0, 0, 0, 0], [0, 2, 0, 0], [1, 0, 5, 0], [1, 2, 5, 0], [2, 1.5, 9, 0], [2, 2, 9, 0]]
    trace = v2xgym.Trace(Path("made"), ["a", "b", "c"], np.array(rows, float))
    env = closing(v2xgym.make("sidelink", trace=trace, phy=phy, episode_steps=10))
    env.reset(seed=0)
    for _ in range(10):
        observation, reward, *_, info = env.step([0, 1, 1])
    assert (reward, info["metrics"]["prr"]) == (2, 1)
    assert observation[:, 3:].sum(axis=1).tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[0, 1, 0, 0], [0, 0, 0, 0]], "sorted"),
        ([[1, 0, 0, 0]], "sorted"),
        ([[0, np.nan, 0, 0]], "finite"),
        ([[0, 0, -np.inf, 0]], "finite"),
        ([[0, 0, 0, 0], [0, 1, 1e7, 0]], "within 4000 km"),
    ],
)
def test_samples_that_break_the_rules_are_refused(rows, message):
    trace = v2xgym.Trace(Path("made"), ["a"], np.array(rows, float))
    with pytest.raises(v2xgym.InputError, match=message):
        v2xgym.describe("sidelink", trace=trace)


def test_a_trace_fixes_the_roster(parked):
    with pytest.raises(v2xgym.SettingError, match="has 2 vehicles"):
        v2xgym.describe("sidelink", trace=parked(0, 9), vehicles=3)
    with pytest.raises(v2xgym.SettingError, match="too few for 3 links"):
        v2xgym.describe("channel-allocation", trace=parked(0, 9), links=3)
    resolved = v2xgym.describe("sidelink", trace=parked(0, 9)).settings
    assert v2xgym.describe("sidelink", trace=parked(0, 9), **resolved).settings == resolved
