from v2xgym.studies.training.report import write_training

__all__ = ["write_training"]
