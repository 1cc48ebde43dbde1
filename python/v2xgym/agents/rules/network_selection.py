"""Rules."""

from v2xgym.agents.policy import Policy

POLICIES: dict[str, Policy] = {}
