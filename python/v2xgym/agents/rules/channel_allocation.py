"""Rules for links that share channels. Action 0 is silence, and action c is channel c."""

import itertools
from collections.abc import Sequence

import numpy as np

from v2xgym.agents.policy import Actions, Actor, Observations, Policy, pick, uniform_draws
from v2xgym.bridge.interface import Interface

_RETRY_CHANCE = 0.5


def _round_robin(interface: Interface, seeds: Sequence[int]) -> Actor:
    links, channels = interface.agents, interface.actions - 1
    queue = np.tile(np.arange(links), (len(seeds), 1))
    served = itertools.count(step=channels)

    def act(observations: Observations, info: object) -> Actions:
        place = (queue - next(served)) % links
        return np.where(place < channels, place + 1, 0)

    return act


def _aloha(interface: Interface, seeds: Sequence[int]) -> Actor:
    links, channels = interface.agents, interface.actions - 1
    draws = uniform_draws(seeds, links)

    def act(observations: Observations, info: object) -> Actions:
        # Sending with probability channels / links gives the highest expected throughput.
        choice = pick(next(draws), max(links, channels))
        return np.where(choice < channels, choice + 1, 0)

    return act


def _sticky(interface: Interface, seeds: Sequence[int]) -> Actor:
    draws = uniform_draws(seeds, interface.agents)

    def act(observations: Observations, info: object) -> Actions:
        previous = observations[..., : interface.actions].argmax(axis=-1)
        unused_so_far = (observations[..., interface.actions : -1] > 0).cumsum(axis=-1)
        unused = unused_so_far[..., -1]
        choice = pick(next(draws) / _RETRY_CHANCE, unused)
        channel = 1 + (unused_so_far > choice[..., None]).argmax(axis=-1)
        return np.where(observations[..., -1] > 0, previous, np.where(choice < unused, channel, 0))

    return act


POLICIES = {
    "round-robin": Policy(
        _round_robin, "The links take turns, by a central schedule", observes=False, baseline=True
    ),
    "aloha": Policy(
        _aloha,
        "Slotted ALOHA: send with probability channels / links, on a uniform channel",
        observes=False,
        baseline=True,
    ),
    "sticky": Policy(
        _sticky,
        "Keep a channel after success; otherwise try an unused one or wait, with equal chances",
        baseline=True,
    ),
}
