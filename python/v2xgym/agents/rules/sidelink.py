"""Rules for vehicles that choose sidelink resources."""

from collections.abc import Sequence

import numpy as np

from v2xgym.agents.policy import Actions, Actor, Observations, Policy, pick, uniform_draws
from v2xgym.agents.rules.sidelink_optimum import OPTIMUM
from v2xgym.bridge.interface import Interface


def _sps(interface: Interface, seeds: Sequence[int]) -> Actor:
    ignored = np.zeros((len(seeds), interface.agents), np.int64)
    return lambda observations, info: ignored


def _rank(interface: Interface, seeds: Sequence[int]) -> Actor:
    resources = interface.actions
    middle = (resources + interface.observation_size) // 2
    draws = uniform_draws(seeds, interface.agents)

    def act(observations: Observations, info: object) -> Actions:
        share_behind = observations[..., resources:middle].sum(axis=-1)
        rank = np.rint(share_behind * (interface.agents - 1)).astype(np.int64)
        # Vehicles that know of nobody would all take rank 0, and never hear one another.
        informed = observations[..., resources:].any(axis=-1)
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
