"""One seed gives one trajectory, however it is run."""

import copy
import pickle

import numpy as np
import pytest

import v2xgym


def everything(scenario, small):
    names = [m.name for m in v2xgym.describe(scenario, **small).measurements]
    return small | {"episode_steps": 12, "measurements": names}


def test_whole_episodes_repeat_over_either_transport(scenario, small, episode):
    options = everything(scenario, small)
    with v2xgym.make(scenario, **options) as env:
        first, other, again = episode(env, 7), episode(env, 8), episode(env, 7)
        assert all(step[0] in env.observation_space for step in first)
    with v2xgym.make(scenario, transport="local", **options) as env:
        local = episode(env, 7)
    np.testing.assert_equal(again, first)
    np.testing.assert_equal(local, first)
    assert first[-1][-1]["seed"] == 7
    with pytest.raises(AssertionError):
        np.testing.assert_equal(other[:-1], first[:-1])


def test_measuring_and_drawing_change_nothing(scenario, small, episode):
    with v2xgym.make(scenario, render_mode="rgb_array", **everything(scenario, small)) as env:
        watched = episode(env, 7)
    with v2xgym.make(scenario, **small, episode_steps=12) as env:
        plain = episode(env, 7)
    np.testing.assert_equal([step[:-1] for step in watched], [step[:-1] for step in plain])


def test_a_world_is_the_same_in_any_batch_on_any_workers(scenario, small, episode, closing):
    alone = episode(closing(v2xgym.make(scenario, **small, episode_steps=6)), 21)
    batches = (
        [(2, {})] if small["phy"] == "full" else [(5, {"workers": 3}), (4, {"transport": "local"})]
    )
    for worlds, options in batches:
        envs = closing(v2xgym.make_vec(scenario, worlds, **small, episode_steps=6, **options))
        envs.single_action_space.seed(21)
        np.testing.assert_equal(envs.reset(seed=22 - worlds)[0][-1], alone[0][0])
        for expected in alone[1:]:
            actions = envs.action_space.sample()
            actions[-1] = envs.single_action_space.sample()
            np.testing.assert_equal([part[-1] for part in envs.step(actions)[:4]], expected[:4])


def test_unseeded_resets_differ_but_follow_from_the_last_seed(closing):
    one, two = (closing(v2xgym.make("echo", transport="local")) for _ in range(2))
    assert len({env.reset()[0].tobytes() for env in [one, two] * 10}) == 20
    one.reset(seed=1)
    two.reset(seed=1)
    np.testing.assert_equal([one.reset(), one.reset()], [two.reset(), two.reset()])


def test_all_64_bits_of_a_seed_count(closing):
    env = closing(v2xgym.make("echo"))
    seeds = [0, 1, 1 << 32, 1 << 63, (1 << 64) - 1]
    assert len({env.reset(seed=seed)[0].tobytes() for seed in seeds}) == len(seeds)


def test_a_copy_is_a_new_environment_with_the_same_settings(closing):
    env = closing(v2xgym.make("echo", agents=3))
    for twin in map(closing, (copy.deepcopy(env), pickle.loads(pickle.dumps(env)))):
        assert twin.worker_pids != env.worker_pids
        np.testing.assert_equal(twin.reset(seed=2), env.reset(seed=2))
