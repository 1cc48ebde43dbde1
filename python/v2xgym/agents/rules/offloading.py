"""Rules for where a task runs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from v2xgym.agents.policy import Actor, Observations, Policy
from v2xgym.agents.rules.offloading_optimum import OPTIMUM
from v2xgym.bridge.interface import Interface

# Seconds for each value of an option, found by a cross-entropy search on `busy-choices` at `fast`.
_WEIGHTS = np.array([0, 0.066, 1, -0.224, 1.77, 0.502, -0.093, 0.51, -0.034, 0.081, 0.028])
_NEVER = 1000


def _always(action: int, help: str) -> Policy:
    def start(interface: Interface, seeds: Sequence[int]) -> Actor:
        actions = np.full((len(seeds), 1), action, np.int64)
        return lambda observations, info: actions

    return Policy(start, help, observes=False, baseline=True)


def _greedy(interface: Interface, seeds: Sequence[int]) -> Actor:
    return lambda observations, info: info["forecast"].argmin(axis=1)[:, None]


def weighted_costs(observations: Observations) -> NDArray[np.float64]:
    """Each action's forecast time, corrected for what it does to later tasks."""
    options = observations.reshape(*observations.shape[:-1], -1, len(_WEIGHTS))
    return np.where(options[..., 0] > 0, options @ _WEIGHTS, _NEVER)


def _weighted(interface: Interface, seeds: Sequence[int]) -> Actor:
    return lambda observations, info: weighted_costs(observations).argmin(axis=-1)


POLICIES = {
    "local": _always(0, "Every task on its vehicle (the study's LTO)"),
    "edge": _always(1, "Every task to the nearest unit (the study's ETO)"),
    "greedy": Policy(
        _greedy,
        "Wherever the formulas say that it will finish first",
        measurements=("forecast",),
        observes=False,
        baseline=True,
    ),
    "weighted": Policy(
        _weighted,
        "Like greedy, but it also weighs the radio's other users and the caches",
        settings={"observation": "options"},
    ),
    "optimum": OPTIMUM,
}
