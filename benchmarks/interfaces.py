"""Times a step of each radio scenario through each view, beside the simulator alone."""

import functools
import time

import numpy as np
from rich.console import Console
from rich.table import Table

import v2xgym

CASES = [
    ("sidelink", {"preset": "paper-1"}, 256),
    ("sidelink", {"preset": "highway"}, 16),
    ("sidelink", {"preset": "urban"}, 2),
    ("channel-allocation", {"links": 3, "channels": 2}, 256),
    ("channel-allocation", {"links": 120, "channels": 60}, 16),
]
SECONDS = 1.0


def microseconds(env, worlds=None, by_agent=False):
    """For one step of one world, with random actions."""
    env.reset(seed=0)
    shape = (50, *([worlds] if worlds else []), env.interface.agents)
    actions = list(np.random.default_rng(0).integers(env.interface.actions, size=shape))
    if by_agent:
        actions = [dict(zip(env.agents, row.tolist(), strict=True)) for row in actions]
    for action in actions[:25]:  # until the neighbour tables are full
        env.step(action)
    started, steps = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < SECONDS:
        env.step(actions[steps % len(actions)])
        steps += 1
    env.close()
    return 1e6 * elapsed / steps / (worlds or 1)


def row(scenario, settings, worlds):
    options = settings | {"episode_steps": 10**9}
    make = functools.partial(v2xgym.make, scenario, **options)
    times = [
        microseconds(make(transport="local")),
        microseconds(make()),
        microseconds(v2xgym.parallel_env(scenario, **options), by_agent=True),
        microseconds(v2xgym.make_vec(scenario, worlds, workers=2, **options), worlds),
        microseconds(make(phy="full")),
    ]
    case = " ".join([scenario, *map(str, settings.values())])
    return [case, *(f"{t:,.0f}" if t > 20 else f"{t:.1f}" for t in times), str(worlds)]


if __name__ == "__main__":
    header = ["Case", "local", "make", "parallel_env", "make_vec", "make, full", "Worlds"]
    table = Table(*header, title="Microseconds for one step of one world")
    for case in CASES:
        table.add_row(*row(*case))
    Console(width=110).print(table)
