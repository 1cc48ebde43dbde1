"""Each agent's latest observations, as [worlds, agents, history, size], oldest first."""

import numpy as np

from v2xgym.agents.policy import Observations


def first_windows(observations: Observations, history: int) -> Observations:
    """Windows at the start of an episode, before which everything is zero."""
    worlds, agents, size = observations.shape
    windows = np.zeros((worlds, agents, history, size), np.float32)
    windows[:, :, -1] = observations
    return windows


class Windows:
    """Follows one episode in each world."""

    def __init__(self, history: int) -> None:
        self._history = history
        self._latest: Observations | None = None

    def add(self, observations: Observations) -> Observations:
        if self._latest is None:
            self._latest = first_windows(observations, self._history)
        else:
            self._latest = np.concatenate([self._latest[:, :, 1:], observations[:, :, None]], 2)
        return self._latest
