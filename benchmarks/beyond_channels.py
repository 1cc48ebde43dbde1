"""Measures the shipped channel-allocation policies for docs/beyond/channel-allocation.md.

Usage: python benchmarks/beyond_channels.py [fair] [power]
"""

import itertools

import numpy as np
from beyond_common import paired, run, run_parts

from v2xgym.agents.policy import Policy
from v2xgym.report.tables import format_estimate

FIXED_POWERS_DBM = {"margin": (14, 11, 8), "pretrained-fixed-power": (23, 20, 17)}
"""Around the power that gives each the V2I rate of pretrained-power."""


def _central(interface, seeds):
    """The agents take turns to switch to their best action, as true gains show it."""
    channels, turns = int(interface.settings["channels"]), itertools.count()
    actions = np.tile(1 + np.arange(interface.agents) % channels, (len(seeds), 1))

    def act(observations, info):
        agent = next(turns) % interface.agents
        actions[:, agent] = info["hindsight"][:, agent].argmin(axis=1)
        return actions.copy()

    return act


CENTRAL = Policy(_central, measurements=("hindsight",), observes=False)


def fair():
    runs = [("ideal", 16, 5200), ("full", 8, 2200)]
    for (phy, episodes, steps), preset in itertools.product(runs, ["paper", "crowded"]):
        settings = {"preset": preset, "phy": phy, "episode_steps": steps}
        print(f"\n{preset}, {phy}, {episodes} episodes")
        policies = {name: name for name in ("pretrained", "take-turns", "round-robin")}
        for name, policy in (policies | ({"central": CENTRAL} if phy == "full" else {})).items():
            found = run("channel-allocation", policy, episodes, **settings)
            rate, jain = (format_estimate(*found.scalar(m)) for m in ("success_rate", "jain_index"))
            print(f"{name}: reward over channels {rate}, Jain {jain}")


def power(episodes=24, phy="full"):
    settings = {"preset": "power", "phy": phy, "episode_steps": 200, "warmup_steps": 100}

    def play(policy, **changes):
        return run("channel-allocation", policy, episodes, **settings | changes)

    def gain(ours, *fixed):
        """Over the fixed powers' deliveries, interpolated to our V2I rate."""
        rates, deliveries = zip(
            *sorted((m("v2i_rate_mbps"), m("success_rate")) for m in fixed), strict=True
        )
        theirs = np.interp(ours("v2i_rate_mbps"), rates, deliveries)  # flat past the ends
        return 100 * (ours("success_rate") / theirs - 1)

    def show(name, found):
        deliveries = paired(lambda m: 6 * m("success_rate"), found)
        print(f"{name}: {deliveries} a slot, {paired(lambda m: m('v2i_rate_mbps'), found)} Mbit/s")
        return found

    print(f"\npower, {phy}, {episodes} episodes")
    ours = show("pretrained-power", play("pretrained-power"))
    for name, powers in FIXED_POWERS_DBM.items():
        fixed = [
            show(f"{name} at {dbm} dBm", play(name, power_levels=1, tx_power_dbm=dbm))
            for dbm in powers
        ]
        print(f"gain over {name}: {paired(gain, ours, *fixed)}%")
    central = show("central, at fast", play(CENTRAL, phy="fast", v2i_reward=0.015))
    fixed = [
        play(CENTRAL, phy="fast", v2i_reward=0.015, power_levels=1, tx_power_dbm=dbm)
        for dbm in (23, 17, 11)
    ]
    print(f"its gain over itself at a fixed power: {paired(gain, central, *fixed)}%")


if __name__ == "__main__":
    run_parts(fair, power)
