"""The rule-based policies, by scenario."""

from collections.abc import Sequence

from v2xgym.agents.policy import Actor, Policy, pick, uniform_draws
from v2xgym.agents.rules import channel_allocation, network_selection, offloading, sidelink
from v2xgym.bridge.interface import Interface

_BY_SCENARIO = {
    "channel-allocation": channel_allocation.POLICIES,
    "network-selection": network_selection.POLICIES,
    "offloading": offloading.POLICIES,
    "sidelink": sidelink.POLICIES,
}


def rules_for(scenario: str) -> dict[str, Policy]:
    random = Policy(_random, "A uniform choice at every step", observes=False, baseline=True)
    return _BY_SCENARIO.get(scenario, {}) | {"random": random}


def _random(interface: Interface, seeds: Sequence[int]) -> Actor:
    draws = uniform_draws(seeds, interface.agents)
    return lambda observations, info: pick(next(draws), interface.actions)
