"""What a policy can imitate. A teacher serves only training, so it may know everything."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from v2xgym.agents.policy import Observations
from v2xgym.bridge.interface import Value

Costs = NDArray[np.floating[Any]]
"""[worlds, agents, options], all finite. Only the differences between an agent's options count."""


@dataclass(frozen=True)
class Teacher:
    scenarios: Sequence[str]
    costs: Callable[[Mapping[str, Value], Observations, Mapping[str, Any]], Costs]
    """From the scenario's settings, and the observations and `info` that a step gave."""
    measurements: Sequence[str] = ()
    """What it reads from `info`."""
    hindsight: bool = False
    """Whether the costs are those of the decision just made, and not of the coming one."""


TEACHERS: dict[str, Teacher] = {
    "hindsight": Teacher(
        ("sidelink", "channel-allocation"),
        lambda settings, observations, info: info["hindsight"],
        ("hindsight",),
        hindsight=True,
    ),
}
