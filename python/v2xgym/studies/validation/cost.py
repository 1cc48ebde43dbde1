"""Roughly what phy=full costs, so that a validation's defaults can stay within minutes.

It is a formula and not a timing, since the same command must give the same result anywhere.
"""

from v2xgym.studies.setup import Setup

BUDGET_SECONDS = 300
"""Of one core, for each condition."""
LEAST_STEPS = 60
LENGTH_SETTINGS = frozenset({"episode_steps", "warmup_steps", "duration_s", "tasks"})

_SECONDS_FOR_A_PAIR = {"sidelink": 1.5e-6, "channel-allocation": 7e-6}


def step_seconds(setup: Setup) -> float:
    """On one core of a recent server. It is 0 for a scenario of unknown cost."""
    if setup.phy != "full":
        return 0
    agents, settings = setup.interface.agents, setup.settings
    in_reach = 1.0
    if settings.get("road") in ("line", "highway"):
        in_reach = min(1, 2 * float(settings["cutoff_m"]) / float(settings["road_length_m"]))
    return _SECONDS_FOR_A_PAIR.get(setup.scenario, 0) * agents**2 * in_reach
