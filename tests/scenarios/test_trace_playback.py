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
    wanted = ["position", "presence", "vehicle_id", "trace_time"]
    _, steps = play(scenario, trace=trace, measurements=wanted, **options)
    for *_, info in steps:
        time = round(float(info["trace_time"]), 6)
        expected = {i: trace.position(name, time) for i, name in enumerate(trace.vehicle_ids)}
        ids, present = info["vehicle_id"].astype(int), info["presence"] == 1
        assert sorted(ids[present]) == [index for index, at in expected.items() if at]
        for index, position in zip(ids, info["position"], strict=True):
            assert position == pytest.approx(expected.get(index, (0, 0)), abs=0.001)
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
    whole = {"trace_start_s": trace.start, "episode_steps": 40}
    steps = check_playback(play, trace, preset="highway", phy=phy, sps_share=int(sps), **whole)
    assert len(steps) - 1 == max(1, int((trace.end - trace.start or 4) * 10 + 1e-6))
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
    env = closing(
        v2xgym.make(
            "sidelink", trace=trace, phy=phy, preset="paper-1", trace_start_s=0, episode_steps=10
        )
    )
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


@pytest.mark.parametrize(
    "scenario", ["sidelink", "channel-allocation", "offloading", "network-selection"]
)
def test_the_settings_in_force_can_be_given_again(parked, scenario):
    trace = parked(*range(0, 9000, 500))
    resolved = v2xgym.describe(scenario, trace=trace, crop_vehicles=15)
    again = v2xgym.describe(scenario, trace=trace, **resolved.settings)
    assert again.settings == resolved.settings
    assert (again.agents, again.observation_size) == (resolved.agents, resolved.observation_size)
