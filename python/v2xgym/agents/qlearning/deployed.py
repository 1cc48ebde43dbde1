"""A trained network as a policy."""

from collections.abc import Sequence

from v2xgym.agents.policy import Actions, Actor, Observations, Policy, explore, uniform_draws
from v2xgym.agents.qlearning.network import QNetwork
from v2xgym.agents.qlearning.windows import first_windows, slide
from v2xgym.bridge.interface import Interface
from v2xgym.errors import InputError

EPSILON = 0.01
"""Agents with the same weights and observations choose alike, and without this can stay so."""


def deploy(network: QNetwork, name: str) -> Policy:
    def start(interface: Interface, seeds: Sequence[int]) -> Actor:
        ours = (network.observation_size, network.actions)
        if ours != (interface.observation_size, interface.actions):
            raise InputError(
                f"{name} reads {ours[0]} values and chooses among {ours[1]} actions, but with "
                f"these settings the scenario gives {interface.observation_size} values and has "
                f"{interface.actions} actions. Use the settings that it was trained with, or "
                "train another."
            )
        draws = uniform_draws(seeds, interface.agents)
        windows: Observations | None = None

        def act(observations: Observations, info: object) -> Actions:
            nonlocal windows
            if windows is None:
                windows = first_windows(observations, network.config.history)
            else:
                windows = slide(windows, observations)
            return explore(network.best_actions(windows), next(draws), EPSILON, network.actions)

        return act

    return Policy(start)
