"""The Q-learner: it acts in a batch of worlds, remembers what followed, and updates."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from v2xgym.agents.policy import Actions, Observations, explore
from v2xgym.agents.qlearning.adam import Adam
from v2xgym.agents.qlearning.config import Config
from v2xgym.agents.qlearning.network import QNetwork
from v2xgym.agents.qlearning.replay import Replay, Transitions
from v2xgym.agents.qlearning.windows import first_windows, slide


@dataclass(frozen=True)
class Outcome:
    """What followed a step's actions. Each array is [worlds, agents, ...]."""

    observations: Observations
    """Of the same episode as the actions, even if that has ended."""
    rewards: NDArray[np.float64]
    acted: NDArray[np.bool_]
    """False for an agent that was absent."""
    continues: NDArray[np.bool_]
    """False if the agent left or its world terminated. A truncated episode continues."""


class Learner(nn.Module):
    """Its `state_dict` is all that a checkpoint between two rounds needs."""

    steps: Tensor

    def __init__(self, config: Config, observation_size: int, actions: int, seed: int) -> None:
        super().__init__()
        self.config = config
        self.replay = Replay(config.replay_size, config.history, observation_size)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.online = QNetwork(config, observation_size, actions)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.adam = Adam(list(self.online.parameters()))
        self.register_buffer("steps", torch.tensor(0))

    def begin(self, observations: Observations, generator: np.random.Generator) -> None:
        """Starts a round: every world is new, and all chance comes from `generator`."""
        self._windows = first_windows(observations, self.config.history)
        self._generator = generator

    def restart(self, worlds: NDArray[np.bool_], observations: Observations) -> None:
        """The chosen worlds have begun new episodes."""
        self._windows[worlds] = first_windows(observations[worlds], self.config.history)

    def act(self) -> Actions:
        best = self.online.best_actions(self._windows)
        epsilon = self.config.epsilon_at(int(self.steps))
        return explore(best, self._generator.random(best.shape), epsilon, self.online.actions)

    def learn(self, actions: Actions, outcome: Outcome) -> list[float]:
        """Remembers a step and makes the updates that are due. Returns their losses."""
        self._remember(actions, outcome)
        self._windows = slide(self._windows, outcome.observations)
        config, step = self.config, int(self.steps)
        self.steps += 1
        losses = []
        for update in range(config.updates_due(step), config.updates_due(step + 1)):
            if update % config.target_period == 0:
                self.target.load_state_dict(self.online.state_dict())
            if len(self.replay):
                loss = self.loss(self.replay.sample(config.batch_size, self._generator))
                self.adam.descend(loss, config.learning_rate_at(step))
                losses.append(loss.item())
        return losses

    def loss(self, batch: Transitions) -> Tensor:
        before, after = batch.observations[:, :-1], batch.observations[:, 1:]
        with torch.no_grad():
            next_values = self.target(after)
            chooser = self.online(after) if self.config.target == "double" else next_values
            next_value = next_values.gather(1, chooser.argmax(dim=1, keepdim=True))[:, 0]
            wanted = batch.rewards + self.config.discount * batch.continues * next_value
        value = self.online(before).gather(1, batch.actions[:, None])[:, 0]
        if self.config.loss == "huber":
            return nn.functional.huber_loss(value, wanted, delta=self.config.huber_delta)
        return nn.functional.mse_loss(value, wanted)

    def _remember(self, actions: Actions, outcome: Outcome) -> None:
        acted = outcome.acted
        total = outcome.rewards.sum(axis=1, where=acted, keepdims=True)
        mean = total / np.maximum(acted.sum(axis=1, keepdims=True), 1)
        rewards = outcome.rewards + self.config.mean_reward_weight * mean
        observations = np.concatenate([self._windows, outcome.observations[:, :, None]], axis=2)
        columns = (observations, actions, rewards, outcome.continues)
        self.replay.add(Transitions(*(torch.from_numpy(column[acted]) for column in columns)))
