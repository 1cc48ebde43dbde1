"""`v2xgym new-scenario`."""


def new_scenario() -> None:
    raise NotImplementedError
