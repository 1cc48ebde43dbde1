"""The libraries that only some commands need."""

import importlib
from types import ModuleType

from v2xgym.errors import InputError


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, of the extra `{extra}`. From v2xgym's source folder, run: "
            f"pip install '.[{extra}]'"
        ) from error
