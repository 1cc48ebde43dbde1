"""Gymnasium, vector and PettingZoo views of a scenario."""

from v2xgym.envs.factory import describe, make, make_vec, parallel_env, scenarios

__all__ = ["describe", "make", "make_vec", "parallel_env", "scenarios"]
