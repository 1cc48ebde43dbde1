"""Compares a policy with baselines, on the same seeds, across fidelities and conditions."""

from v2xgym.studies.validation.plan import Plan
from v2xgym.studies.validation.results import Validation

__all__ = ["Plan", "Validation"]
