"""The deep Q-learner: it acts in a batch of worlds, remembers what followed, and updates."""

import copy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from v2xgym.agents.learner import Chance, Flags, Learner, Outcome
from v2xgym.agents.policy import Actions, Observations, explore
from v2xgym.agents.qlearning.adam import Adam
from v2xgym.agents.qlearning.config import Config
from v2xgym.agents.qlearning.experience import ACTED, ACTION, Experience, Steps, row_size
from v2xgym.agents.qlearning.network import QNetwork
from v2xgym.agents.qlearning.replay import Replay
from v2xgym.agents.schedule import EXPLORING, SAMPLING, Shape


class DeepLearner(Learner[Steps]):
    online: QNetwork

    def __init__(
        self, config: Config, shape: Shape, seed: int, device: torch.device | str = "cpu"
    ) -> None:
        super().__init__()
        self.config, self._device = config, device
        seeds = range(seed, seed + config.replicas)
        group = shape.agents if config.replay == "joint" else 1
        size = row_size(config.history, shape.observation_size)
        self.replay = Replay(config.replicas, config.replay_size, group, size)
        self.online = QNetwork(config, shape.observation_size, shape.actions, seeds).to(device)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        trained = [weight for weight in self.online.parameters() if weight.requires_grad]
        self.adam = Adam(trained)
        self._exploring = Chance(seeds, EXPLORING, config.worlds * shape.agents)
        self._sampling = Chance(seeds, SAMPLING, config.batch_size)

    def begin(self, observations: Observations) -> None:
        config = self.config
        self._experience = Experience(observations, config.history, config.mean_reward_weight)

    def restart(self, worlds: Flags, observations: Observations) -> None:
        self._experience.restart(worlds, observations)

    def act(self, step: int) -> tuple[Actions, NDArray[np.floating[Any]]]:
        windows = self._experience.windows
        batch = torch.from_numpy(windows.reshape(self.config.replicas, -1, *windows.shape[2:]))
        with torch.inference_mode():
            highest, best = self.online.forward(batch.to(self._device)).cpu().max(dim=2)
        epsilon, draws = self.config.epsilon_at(step), self._exploring.at(step)
        actions = explore(best.numpy(), draws, epsilon, self.online.actions)
        return actions.reshape(windows.shape[:2]), highest.numpy().reshape(windows.shape[:2])

    def follow(self, step: int, actions: Actions, outcome: Outcome) -> Steps:
        return self._experience.follow(actions, outcome)

    def learn(self, step: int, lesson: Steps) -> list[NDArray[np.floating[Any]]]:
        config, acted = self.config, lesson.rows[..., ACTED] > 0
        replicas, rows = lesson.worlds[acted.nonzero()[0]] // config.worlds, lesson.rows[acted]
        if config.replay == "joint":
            kept = acted.any(axis=1)
            self.replay.add(lesson.worlds[kept] // config.worlds, lesson.rows[kept])
        else:
            self.replay.add(replicas, rows[:, None])
        if step < config.random_steps:
            seen = rows[:, ACTION - self.online.observation_size : ACTION]
            self.online.show(torch.from_numpy(replicas), torch.from_numpy(seen))
        losses = []
        for update in range(config.updates_due(step), config.updates_due(step + 1)):
            if update % config.target_period == 0:
                self.target.load_state_dict(self.online.state_dict())
            batch = torch.from_numpy(self.replay.sample(self._sampling.at(update)))
            loss = self.loss(batch.to(self._device))
            self.adam.descend(loss, config.learning_rate_at(step))
            losses.append(loss.numpy(force=True))
        return losses

    def loss(self, rows: Tensor) -> Tensor:
        """Each replica's mean loss over those of its transitions in which the agent acted."""
        config = self.config
        seen = torch.unflatten(rows[..., :ACTION], 2, (config.history + 1, -1))
        before, after = seen[:, :, :-1], seen[:, :, 1:]
        actions, rewards, continues, acted = rows[..., ACTION:].chunk(4, dim=2)
        wanted = rewards
        if config.discount:
            wanted = torch.addcmul(rewards, continues, self._worth(after), value=config.discount)
        value = self.online.forward(before).gather(2, actions.long())
        if config.loss == "huber":
            errors = nn.functional.huber_loss(value, wanted, "none", config.huber_delta)
        else:
            errors = nn.functional.mse_loss(value, wanted, reduction="none")
        weights = acted / acted.sum(dim=1, keepdim=True).clamp_(min=1)
        return (errors * weights).sum(dim=(1, 2))

    def _worth(self, windows: Tensor) -> Tensor:
        with torch.inference_mode():
            values = self.target.forward(windows)
            if self.config.target == "plain":
                return values.amax(dim=2, keepdim=True)
            return values.gather(2, self.online.forward(windows).max(dim=2, keepdim=True).indices)
