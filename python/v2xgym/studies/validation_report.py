from v2xgym.studies.validation.report import write_validation

__all__ = ["write_validation"]
