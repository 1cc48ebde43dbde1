"""Taking up results that are already on disk."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError
from safetensors import SafetensorError

from v2xgym.errors import InputError


@contextlib.contextmanager
def reading(path: Path, advice: str) -> Iterator[Path]:
    """Turns a failure to read or understand the file into one line."""
    try:
        yield path
    except (OSError, ValueError, SafetensorError) as error:
        problem = str(error)
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            problem = " ".join([*map(str, first["loc"]), first["msg"]])
        elif isinstance(error, UnicodeError):
            problem = "it is not UTF-8 text"
        raise InputError(f"Cannot read {path}: {problem.rstrip('.')}. {advice}") from error
