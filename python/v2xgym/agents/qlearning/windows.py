"""Each agent's latest observations, as [worlds, agents, history, size], oldest first."""

import numpy as np

from v2xgym.agents.policy import Observations


def first_windows(observations: Observations, history: int) -> Observations:
    """Windows at the start of an episode, before which everything is zero."""
    worlds, agents, size = observations.shape
    windows = np.zeros((worlds, agents, history, size), np.float32)
    windows[:, :, -1] = observations
    return windows


def slide(windows: Observations, observations: Observations) -> Observations:
    return np.concatenate([windows[:, :, 1:], observations[:, :, None]], axis=2)
