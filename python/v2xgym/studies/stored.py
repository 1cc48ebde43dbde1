"""Taking up results that are already on disk: reading their files, and locking their folder."""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from pydantic import ValidationError
from safetensors import SafetensorError

from v2xgym.errors import InputError


@contextlib.contextmanager
def locked(path: Path) -> Iterator[BinaryIO]:
    """Opens a file for appending, and meanwhile keeps other processes out of its folder."""
    with path.open("a+b") as file:  # NFS locks only a file that is open for writing
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InputError(f"{path.parent} is in use by another process.") from error
        yield file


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
