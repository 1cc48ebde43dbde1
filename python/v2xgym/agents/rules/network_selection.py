"""Rules for which network a vehicle uses.

The groups of a turn decide one after another, and each sees the moves of those before it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from v2xgym.agents.policy import Actions, Actor, Policy
from v2xgym.bridge.interface import Interface
from v2xgym.selection.judgements import Floats
from v2xgym.selection.utility import NETWORKS, Situation, Utility

Merit = Callable[[Utility, Situation], Floats]

_MCAS_MARGIN = 0.07
_EACH = np.eye(len(NETWORKS))


def best_response(merit: Merit, help: str = "", margin: float = 0) -> Policy:
    """Takes the network of most merit, if that beats the present one's by the share `margin`."""

    def start(interface: Interface, seeds: Sequence[int]) -> Actor:
        def act(observations: object, info: Mapping[str, Any]) -> Actions:
            utility = Utility.of(interface.settings, info["subjective_weights"][0])
            return _take_turn(Situation.read(info["candidates"].copy()), merit, utility, margin)

        return act

    needed = ("candidates", "subjective_weights")
    return Policy(start, help, measurements=needed, observes=False, baseline=True)


def _take_turn(situation: Situation, merit: Merit, utility: Utility, margin: float) -> Actions:
    """All groups respond at once to the moves of those before them, until nothing changes.

    Each round settles one more group at least, and two rounds are usually enough.
    """
    before = situation.others.copy()
    here = _EACH[situation.network]
    actions = situation.network
    while True:
        merits = merit(utility, situation)
        stays = merits.max(axis=-1) <= (1 + margin) * (merits * here).sum(axis=-1)
        chosen: Actions = np.where(stays, situation.network, merits.argmax(axis=-1))
        if np.array_equal(chosen, actions):
            return chosen
        actions = chosen
        moves = (_EACH[actions] - here) * situation.in_range
        situation.others[:] = before + np.cumsum(moves, axis=-2) - moves


def _emptiness(utility: Utility, situation: Situation) -> Floats:
    return situation.in_range / (1 + (situation.others + 1) / situation.capacity)


def _mcas(utility: Utility, situation: Situation) -> Floats:
    return utility.score(situation, utility.corrected(situation))


def _all_5g(interface: Interface, seeds: Sequence[int]) -> Actor:
    actions = np.full((len(seeds), interface.agents), NETWORKS.index("5g"))
    return lambda observations, info: actions


POLICIES = {
    "all-5g": Policy(_all_5g, "Every vehicle on 5G", observes=False),
    "least-loaded": best_response(_emptiness, "The network in range that would be least full"),
    "greedy": best_response(Utility.__call__, "The network of highest utility"),
    "mcas": best_response(_mcas, "The best AHP score, if it is a gain of over 7%", _MCAS_MARGIN),
}
