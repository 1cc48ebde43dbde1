"""The PettingZoo view."""

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

import v2xgym
from v2xgym.bridge.simulation import GONE, PRESENT

WITH_TRACES = [
    name
    for name in v2xgym.scenarios()
    if any(setting.name == "trace" for setting in v2xgym.describe(name).declarations)
]
AGENT_PER_VEHICLE = [n for n in WITH_TRACES if v2xgym.describe(n).agent_name in ("vehicle", "link")]


def test_it_is_the_joined_environment_taken_apart(scenario, episode, closing):
    joined = closing(v2xgym.make(scenario, episode_steps=5, transport="local"))
    env = closing(v2xgym.parallel_env(scenario, episode_steps=5))
    (first, _), *steps = episode(joined, 3)
    joined.action_space.seed(3)
    np.testing.assert_equal(list(env.reset(seed=3)[0].values()), list(first))
    for observation, reward, terminated, truncated, _ in steps:
        result = env.step(dict(zip(env.agents, joined.action_space.sample(), strict=True)))
        np.testing.assert_equal(list(result[0].values()), list(observation))
        np.testing.assert_equal(env.state(), observation)
        assert sum(result[1].values()) == pytest.approx(reward)
        assert (set(result[2].values()), set(result[3].values())) == ({terminated}, {truncated})
    assert env.agents == []
    np.testing.assert_equal(list(result[4].values()), [steps[-1][4]] * len(first))
    assert list(env.action_spaces) == list(env.observation_spaces) == env.possible_agents


@pytest.mark.parametrize("name", sorted({*WITH_TRACES} - {*AGENT_PER_VEHICLE}))
def test_agents_that_are_not_vehicles_play_a_trace_to_its_end(name, phy, traffic, closing):
    env = closing(v2xgym.parallel_env(name, phy=phy, trace=traffic))
    parallel_api_test(env, num_cycles=10_000)
    assert env.agents == []


@pytest.mark.parametrize("name", AGENT_PER_VEHICLE)
def test_vehicles_join_and_leave(name, phy, traffic, closing):
    env = closing(v2xgym.parallel_env(name, phy=phy, trace=traffic, measurements=["presence"]))
    parallel_api_test(env, num_cycles=10_000)

    env.reset(seed=0)
    first, left = set(env.agents), set()
    while env.agents:
        _, _, terminated, _, infos = env.step(dict.fromkeys(env.agents, 0))
        left |= {agent for agent in terminated if terminated[agent]}
        if env.agents:
            presence = dict(zip(env.possible_agents, infos[env.agents[0]]["presence"], strict=True))
            assert set(env.agents) == {a for a in presence if presence[a] == PRESENT}
            assert left == {a for a in presence if presence[a] == GONE}
    assert len(first) == 2
    assert first < left


def test_bad_steps_are_refused(closing):
    env = closing(v2xgym.parallel_env("echo", agents=2, episode_steps=1))
    good = {"agent_0": 0, "agent_1": 1}
    with pytest.raises(v2xgym.StateError, match="reset"):
        env.step(good)
    env.reset()
    for actions, message in [
        ([0, 1], "dict"),
        ({"agent_0": 0}, "no action for agent_1"),
        (good | {"agent_2": 0}, "no agent 'agent_2'"),
        (good | {"agent_1": 2}, "of agent_1 is outside"),
    ]:
        with pytest.raises(v2xgym.ActionError, match=message):
            env.step(actions)
    assert env.step(good)[3] == dict.fromkeys(good, True)
    with pytest.raises(v2xgym.StateError, match="ended"):
        env.step(good)
