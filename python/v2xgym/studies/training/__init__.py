"""Trains a learner into a run folder."""

from v2xgym.studies.training.run import Means, plan_run, train
from v2xgym.studies.training.session import Session

__all__ = ["Means", "Session", "plan_run", "train"]
