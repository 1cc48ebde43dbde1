"""Rules for where a task runs."""

from collections.abc import Sequence

import numpy as np

from v2xgym.agents.policy import Actor, Policy
from v2xgym.agents.rules.offloading_optimum import OPTIMUM
from v2xgym.bridge.interface import Interface


def _always(action: int, help: str) -> Policy:
    def start(interface: Interface, seeds: Sequence[int]) -> Actor:
        actions = np.full((len(seeds), 1), action, np.int64)
        return lambda observations, info: actions

    return Policy(start, help, observes=False, baseline=True)


def _greedy(interface: Interface, seeds: Sequence[int]) -> Actor:
    return lambda observations, info: info["forecast"].argmin(axis=1)[:, None]


POLICIES = {
    "local": _always(0, "Every task on its vehicle (the study's LTO)"),
    "edge": _always(1, "Every task to the nearest unit (the study's ETO)"),
    "greedy": Policy(
        _greedy,
        "Whichever the formulas say will finish first",
        measurements=("forecast",),
        observes=False,
        baseline=True,
    ),
    "optimum": OPTIMUM,
}
