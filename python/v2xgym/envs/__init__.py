"""Gymnasium, vector and PettingZoo views of a scenario."""

from v2xgym.envs.factory import attach, describe, make, make_vec, parallel_env, scenarios

__all__ = ["attach", "describe", "make", "make_vec", "parallel_env", "scenarios"]
