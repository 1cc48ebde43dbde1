"""Keeps a validation's defaults within minutes where phy=full is slow.

The cost is what the scenario declares and not a timing, since the same command must give the same
result anywhere.
"""

from collections.abc import Set

from v2xgym.bridge.interface import Value
from v2xgym.studies.setup import Setup

BUDGET_SECONDS = 300
"""Of one core, for each condition."""


def episode_seconds(setup: Setup) -> float:
    return setup.seconds_at_full if setup.phy == "full" else 0


def shorter(setup: Setup, share: float, given: Set[str]) -> dict[str, Value]:
    """The settings that keep about that share of an episode; none if it is short or as `given`."""
    cost = setup.interface.cost
    key = cost.lengths[0]
    before = int(setup.settings[key])
    after = max(cost.least, int(before * share))
    if after >= before or given & {"episode_steps", "warmup_steps", *cost.lengths}:
        return {}
    if "warmup_steps" in setup.given:  # otherwise it follows the length by itself
        return {key: after, "warmup_steps": int(setup.settings["warmup_steps"]) * after // before}
    return {key: after}
