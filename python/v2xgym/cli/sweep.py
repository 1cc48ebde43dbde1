"""`v2xgym sweep`."""


def sweep() -> None:
    raise NotImplementedError
