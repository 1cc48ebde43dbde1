"""`v2xgym reproduce`."""


def reproduce() -> None:
    raise NotImplementedError
