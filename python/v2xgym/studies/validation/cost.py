"""Roughly what phy=full costs, so that a validation's defaults can stay within minutes.

It is a formula and not a timing, since the same command must give the same result anywhere.
"""

from v2xgym.bridge.interface import Value
from v2xgym.studies.setup import Setup

BUDGET_SECONDS = 300
"""Of one core, for each condition."""
LENGTH_SETTINGS = frozenset({"episode_steps", "warmup_steps", "duration_s", "tasks"})

_LEAST_STEPS, _LEAST_DURATION_S = 60, 3
_SECONDS_FOR_A_PAIR = {"sidelink": 1.5e-6, "channel-allocation": 7e-6}
_SECONDS_FOR_A_STEP = {"offloading": 0.003, "network-selection": 0.45}
_SECONDS_FOR_A_VEHICLE_SECOND = 0.07


def episode_seconds(setup: Setup) -> float:
    """On one core of a recent server. It is 0 for a scenario of unknown cost."""
    if setup.phy != "full":
        return 0
    settings = setup.settings
    if _ends_on_time(setup):
        return (
            _SECONDS_FOR_A_VEHICLE_SECOND * int(settings["vehicles"]) * int(settings["duration_s"])
        )
    pairs = float(setup.interface.agents**2)
    if setup.scenario == "sidelink" and settings.get("road") in ("line", "highway"):
        pairs *= min(1, 2 * float(settings["cutoff_m"]) / float(settings["road_length_m"]))
    step = _SECONDS_FOR_A_PAIR.get(setup.scenario, 0) * pairs
    return setup.episode_steps * (step + _SECONDS_FOR_A_STEP.get(setup.scenario, 0))


def shorter(setup: Setup, share: float) -> dict[str, Value]:
    """The settings that keep about that share of an episode; none if it is short already."""
    key, least = (
        ("duration_s", _LEAST_DURATION_S)
        if _ends_on_time(setup)
        else ("episode_steps", _LEAST_STEPS)
    )
    before = int(setup.settings[key])
    if (after := max(least, int(before * share))) >= before:
        return {}
    if "warmup_steps" in setup.given:  # otherwise it follows the length by itself
        return {key: after, "warmup_steps": int(setup.settings["warmup_steps"]) * after // before}
    return {key: after}


def _ends_on_time(setup: Setup) -> bool:
    return setup.scenario == "network-selection" and "episode_steps" not in setup.given
