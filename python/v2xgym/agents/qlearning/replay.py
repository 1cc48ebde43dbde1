"""Replay memory: a ring of transitions, each of one agent, allocated once."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from v2xgym.errors import SettingError

MAX_BYTES = 16 << 30


class Transitions(NamedTuple):
    observations: Tensor
    """[n, history + 1, size]: the window before the action, then the observation after it."""
    actions: Tensor
    rewards: Tensor
    continues: Tensor
    """0 where the agent has no future, and 1 elsewhere, also where time merely ran out."""


class Replay(nn.Module):
    """A module, so that its contents are saved with the learner's weights."""

    added: Tensor

    def __init__(self, capacity: int, history: int, observation_size: int) -> None:
        super().__init__()
        size = capacity * (4 * (history + 1) * observation_size + 16)
        if size > MAX_BYTES:
            raise SettingError(
                f"The replay memory would take {size >> 30} GiB, and the limit is "
                f"{MAX_BYTES >> 30}. Lower replay_size or history."
            )
        self._capacity = capacity
        self._columns = Transitions(
            observations=torch.zeros(capacity, history + 1, observation_size),
            actions=torch.zeros(capacity, dtype=torch.int64),
            rewards=torch.zeros(capacity),
            continues=torch.zeros(capacity),
        )
        for name, column in self._columns._asdict().items():
            self.register_buffer(name, column)
        self.register_buffer("added", torch.tensor(0))

    def __len__(self) -> int:
        return min(int(self.added), self._capacity)

    def add(self, transitions: Transitions) -> None:
        count = min(len(transitions.actions), self._capacity)
        rows = (self.added + torch.arange(count)) % self._capacity
        for column, new in zip(self._columns, transitions, strict=True):
            column.index_copy_(0, rows, new[:count].to(column.dtype))
        self.added += count

    def sample(self, count: int, generator: np.random.Generator) -> Transitions:
        rows = torch.from_numpy(generator.integers(len(self), size=count))
        return Transitions(*(column.index_select(0, rows) for column in self._columns))
