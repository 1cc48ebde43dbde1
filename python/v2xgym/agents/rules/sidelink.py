"""Rules for vehicles that choose sidelink resources."""

import itertools
from collections.abc import Sequence

import numpy as np

from v2xgym.agents.policy import Actions, Actor, Observations, Policy, pick, uniform_draws
from v2xgym.agents.rules.sidelink_optimum import OPTIMUM
from v2xgym.bridge.interface import Interface

_MEETING_STEPS = 20
"""`rank` starts at random: vehicles that know too few others choose alike, and hear no more."""


def _sps(interface: Interface, seeds: Sequence[int]) -> Actor:
    ignored = np.zeros((len(seeds), interface.agents), np.int64)
    return lambda observations, info: ignored


def _rank(interface: Interface, seeds: Sequence[int]) -> Actor:
    resources = interface.actions
    bins = int(interface.settings["bins"])
    behind = np.clip(bins / 2 - np.arange(bins), 0, 1)  # a middle bin counts as half
    draws, steps = uniform_draws(seeds, interface.agents), itertools.count()

    def act(observations: Observations, info: object) -> Actions:
        histogram = observations[..., -bins:]
        rank = np.rint(histogram @ behind * (interface.agents - 1)).astype(np.int64)
        informed = histogram.any(axis=-1) & (next(steps) >= _MEETING_STEPS)
        return np.where(informed, rank % resources, pick(next(draws), resources))

    return act


POLICIES = {
    "sps": Policy(
        _sps,
        "Semi-persistent scheduling, which the simulator runs itself",
        settings={"sps_share": 1},
        observes=False,
        baseline=True,
    ),
    "rank": Policy(_rank, "A vehicle's observed rank along the road, modulo the resources"),
    "optimum": OPTIMUM,
}
