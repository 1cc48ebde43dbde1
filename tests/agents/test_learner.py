import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from v2xgym import SettingError
from v2xgym.agents.qlearning.adam import Adam
from v2xgym.agents.qlearning.config import PRESETS, Config, preset
from v2xgym.agents.qlearning.learner import Learner, Outcome
from v2xgym.agents.qlearning.network import QNetwork
from v2xgym.agents.qlearning.replay import Replay, Transitions


def answer_always(network, outputs):
    with torch.no_grad():
        network.head.weight.zero_()
        network.head.bias.copy_(torch.tensor(outputs))


def transitions(actions, rewards, continues):
    observations = torch.zeros(len(actions), 2, 1)
    return Transitions(observations, *map(torch.tensor, (actions, rewards, continues)))


@pytest.mark.parametrize(
    ("head", "expected"), [("dueling", [8, 9, 13]), ("dueling-sum", [11, 12, 16])]
)
def test_dueling_heads_match_hand_worked_values(head, expected):
    network = QNetwork(Config(head=head), 1, 3)
    answer_always(network, [10.0, 1.0, 2.0, 6.0])  # V, then advantages with mean 3
    assert network(torch.zeros(1, 1, 1)).tolist() == [expected]


@pytest.mark.parametrize(
    ("changes", "continues", "expected"),
    [
        ({"target": "plain"}, 1.0, (1 + 0.5 * 8 - 1) ** 2),
        ({"target": "double"}, 1.0, (1 + 0.5 * 4 - 1) ** 2),
        ({"target": "double"}, 0.0, 0),
        ({"target": "plain", "loss": "huber", "huber_delta": 1.35}, 1.0, 1.35 * (4 - 1.35 / 2)),
        ({"target": "double", "loss": "huber", "huber_delta": 3}, 1.0, 2**2 / 2),
    ],
)
def test_targets_and_losses_match_hand_worked_values(changes, continues, expected):
    learner = Learner(Config(discount=0.5, **changes), 1, 2, seed=0)
    answer_always(learner.online, [1.0, 2.0])  # prefers action 1
    answer_always(learner.target, [8.0, 4.0])  # prefers action 0
    assert learner.loss(transitions([0], [1.0], [continues])).item() == pytest.approx(expected)


def test_adam_follows_the_optimiser_of_torch():
    ours, theirs = (torch.nn.Parameter(torch.linspace(-1, 2, 7)) for _ in range(2))
    adam, reference = Adam([ours]), torch.optim.Adam([theirs], lr=0.1)
    for _ in range(20):
        adam.descend((ours**4).sum(), 0.1)
        reference.zero_grad()
        (theirs**4).sum().backward()
        reference.step()
    torch.testing.assert_close(ours, theirs)


def test_absent_agents_are_neither_remembered_nor_in_the_mean_reward():
    learner = Learner(Config(mean_reward_weight=1, history=2), 1, 3, seed=0)
    observations = np.array([[[1], [2], [3]], [[4], [5], [6]]], np.float32)
    learner.begin(observations, np.random.default_rng(0))
    acted = np.array([[True, False, True], [False, False, False]])
    rewards = np.array([[1.0, 50, 3], [50, 50, 50]])
    continues = np.array([[True, True, False]] * 2)
    learner.learn(np.array([[0, 1, 2]] * 2), Outcome(observations * 10, rewards, acted, continues))
    assert len(learner.replay) == 2
    assert learner.replay.rewards[:2].tolist() == [1 + 2, 3 + 2]
    assert learner.replay.continues[:2].tolist() == [1, 0]
    assert learner.replay.observations[:2, :, 0].tolist() == [[0, 1, 10], [0, 3, 30]]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(1, 9), st.lists(st.integers(0, 9), min_size=1, max_size=6))
def test_replay_holds_the_latest_transitions(capacity, counts):
    replay, added = Replay(capacity, 1, 1), []
    for count in (min(count, capacity) for count in counts):
        new = list(range(len(added), len(added) + count))
        replay.add(transitions(new, new, new))
        added += new
    assert len(replay) == len(added[-capacity:])
    if added:
        sample = replay.sample(300, np.random.default_rng(0))
        assert set(sample.actions.tolist()) == set(added[-capacity:])
        assert sample.actions.tolist() == sample.rewards.tolist()


@pytest.mark.parametrize("encoder", ["mlp", "rnn", "gru", "lstm", "gru+lstm"])
def test_every_encoder_learns_a_cue_that_it_must_remember(encoder):
    config = Config(encoder=encoder, width=16, history=2, discount=0, steps=150, random_steps=5)
    learner = Learner(config.changed({"learning_rate": 0.02, "batch_size": 64}), 1, 2, seed=0)
    cues = np.random.default_rng(0).integers(2, size=(config.steps + 2, 16, 2))
    shown, everyone = cues[..., None].astype(np.float32), np.ones((16, 2), bool)
    learner.begin(shown[1], np.random.default_rng(1))
    for step in range(1, config.steps + 1):
        actions = learner.act()
        rewards = 1.0 * (actions == cues[step - 1])
        learner.learn(actions, Outcome(shown[step + 1], rewards, everyone, everyone))
    windows = np.array([[[[0], [0]], [[0], [1]], [[1], [0]], [[1], [1]]]], np.float32)
    assert learner.online.best_actions(windows).tolist() == [[0, 0, 1, 1]]


def test_building_a_learner_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    first, again, other = (Learner(Config(), 2, 2, seed).online.head.weight for seed in (1, 1, 2))
    assert torch.equal(before, torch.get_rng_state())
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_diral_differs_from_the_dueling_method_in_its_head_alone():
    assert preset("diral").changed({"head": "dueling"}) == PRESETS["lstm-d3qn"][1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"widht": "3"}, "Did you mean 'width'"),
        ({"discount": "1.5"}, "discount.*less than or equal to 1"),
        ({"huber_delta": "inf"}, "huber_delta.*finite"),
        ({"encoder": "cnn"}, "'gru', 'lstm'"),
        ({"steps": "10"}, "raise steps"),
        ({"encoder": "gru+lstm", "layers": "1"}, "at least 2 layers"),
        ({"replay_size": str(10**11)}, "Lower replay_size"),
    ],
)
def test_bad_settings_are_refused_with_advice(changes, message):
    with pytest.raises(SettingError, match=message):
        Learner(Config().changed(changes), 5, 2, seed=0)
